package sandbox

import (
	"encoding/gob"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"syscall"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"

	"github.com/peerproof/peerproof/internal/selfexec"
)

// A helper, which is this executable again, confines itself and then becomes the
// program. A confined thread of the server could fork instead, but the child would
// share its Landlock domain and could read the server's memory.
const helperName = "sandbox"

// The helper's descriptors, after the standard three.
const (
	channelFD = 3
	rulesetFD = 4
)

// plan reaches the helper over the channel, so that none of the child's variables can
// affect the helper before it is confined.
type plan struct {
	Path      string
	Argv, Env []string
	Filter    []bpf.RawInstruction
	// LimitsFiles means that there is a ruleset, and Brokered that the filter needs a listener.
	LimitsFiles, Brokered, Terminal bool
}

func init() { selfexec.Register(helperName, runHelper) }

// StartProcess is [os.StartProcess] under the policy. A program that cannot be run
// is an error here, not an exit code later.
func (p *Policy) StartProcess(path string, argv []string, attributes *os.ProcAttr) (*os.Process, error) {
	if !p.limitsFiles() && !p.offline {
		return os.StartProcess(path, argv, attributes)
	}
	// With nothing writable, the answer is always no.
	onMetadata := refuse
	if p.limitsFiles() && slices.Contains(slices.Collect(maps.Values(p.trees)), writable) {
		onMetadata = askBroker
	}
	filter, err := p.filter(onMetadata)
	if err != nil {
		return nil, err
	}
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	ours, theirs := os.NewFile(uintptr(pair[0]), "channel"), os.NewFile(uintptr(pair[1]), "channel")
	defer ours.Close()
	process, err := p.startHelper(*attributes, theirs)
	if err != nil {
		return nil, err
	}
	err = gob.NewEncoder(ours).Encode(plan{
		Path: path, Argv: argv, Env: attributes.Env, Filter: filter,
		LimitsFiles: p.limitsFiles(), Brokered: onMetadata == askBroker, Terminal: attributes.Sys != nil && attributes.Sys.Setctty,
	})
	if err == nil {
		err = p.awaitExec(pair[0])
	}
	if err != nil {
		_ = process.Kill()
		_, _ = process.Wait()
		return nil, err
	}
	return process, nil
}

func (p *Policy) startHelper(attributes os.ProcAttr, channel *os.File) (*os.Process, error) {
	defer channel.Close()
	attributes.Env, attributes.Files = []string{}, append(slices.Clone(attributes.Files), channel)
	if p.limitsFiles() {
		ruleset, err := p.ruleset(true)
		if err != nil {
			return nil, err
		}
		defer ruleset.Close()
		attributes.Files = append(attributes.Files, ruleset)
	}
	// Not by its path, where an earlier child may have put another program.
	return os.StartProcess("/proc/self/exe", selfexec.Argv(helperName), &attributes)
}

// awaitExec waits for the channel to close, which a successful exec does in silence. On
// the way it may bring the listener for the broker.
func (p *Policy) awaitExec(channel int) error {
	report, control := make([]byte, 4096), make([]byte, unix.CmsgSpace(4))
	for {
		n, controlBytes, _, _, err := unix.Recvmsg(channel, report, control, unix.MSG_CMSG_CLOEXEC)
		messages, _ := unix.ParseSocketControlMessage(control[:controlBytes])
		switch {
		case errors.Is(err, unix.EINTR):
		case err != nil || n == 0:
			return err
		case len(messages) > 0:
			listeners, err := unix.ParseUnixRights(&messages[0])
			if err != nil || len(listeners) != 1 {
				return errors.New("the sandbox could not be set up: its listener was lost")
			}
			go p.broker(listeners[0])
		default:
			if errno, err := strconv.Atoi(string(report[:n])); err == nil {
				return syscall.Errno(errno)
			}
			return errors.New(string(report[:n]))
		}
	}
}

// runHelper runs during init, and so on the first thread, which the exec keeps.
func runHelper([]string) int {
	channel := os.NewFile(channelFD, "channel")
	syscall.CloseOnExec(channelFD)
	var todo plan
	err := gob.NewDecoder(channel).Decode(&todo)
	if err == nil {
		err = todo.confine()
	}
	if err != nil {
		fmt.Fprintf(channel, "the sandbox could not be set up: %v", err)
	} else if errno, ok := errors.AsType[syscall.Errno](syscall.Exec(todo.Path, todo.Argv, todo.Env)); ok {
		fmt.Fprint(channel, int(errno))
	}
	return 1
}

func (todo plan) confine() error {
	var ruleset *os.File
	if todo.LimitsFiles {
		ruleset = os.NewFile(rulesetFD, "landlock")
		defer ruleset.Close()
		// /dev/stdout and its like open the terminal by name.
		if todo.Terminal {
			if err := allow(ruleset, os.Stdin, writable); err != nil {
				return err
			}
		}
	}
	if err := errors.Join(restrictThread(ruleset), dropCapabilities()); err != nil {
		return err
	}
	if !todo.Brokered {
		_, err := installFilter(todo.Filter, 0)
		return err
	}
	listener, err := installFilter(todo.Filter, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER|unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
	if err != nil {
		return fmt.Errorf("a writable tree needs a seccomp listener, and a process can have only one: %w", err)
	}
	return unix.Sendmsg(channelFD, []byte{0}, unix.UnixRights(listener), nil, 0)
}

// dropCapabilities leaves root only its rights over files, which Landlock bounds.
func dropCapabilities() error {
	const kept = 1<<unix.CAP_DAC_OVERRIDE | 1<<unix.CAP_FOWNER | 1<<unix.CAP_CHOWN
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var sets [2]unix.CapUserData
	if err := unix.Capget(&header, &sets[0]); err != nil {
		return err
	}
	sets = [2]unix.CapUserData{{Effective: sets[0].Effective & kept, Permitted: sets[0].Permitted & kept}}
	return unix.Capset(&header, &sets[0])
}
