package supervisor

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/peerproof/peerproof/internal/proc"
	"github.com/peerproof/peerproof/internal/selfexec"
)

// flushTime is how long a stop waits for the owner to take the last output.
const flushTime = time.Second

// ErrSurvived means that a stop could not end all of the server's processes.
var ErrSurvived = errors.New("some of the server's processes could not be stopped")

// Command is a server to start.
type Command struct {
	// Argv[0] is looked up in the PATH of Env (on Windows, in this process's).
	Argv []string
	// Env is the whole environment. Nil means that of this process.
	Env []string
	Dir string
	// Stderr, if set, gets a copy of the server's. It must not block.
	Stderr io.Writer
	// Lease, if set, stays open in the supervisor until that exits, and the server does not
	// get it. With a pipe or a lock, another process can so wait for the end of a stop.
	Lease *os.File
	Options
}

// Process is a server under a supervisor, with this process as its owner.
type Process struct {
	// Our ends of the server's streams. Stop closes them.
	Stdin, Stdout *os.File

	exited chan struct{}
	exit   Exit
	stop   func() error
}

// Start launches the server under a supervisor. The caller must call Stop.
//
// A program that cannot be run shows in [Exit.SpawnError]. On Windows, where there
// is no supervisor, Start returns the [SpawnError] itself.
func Start(command Command) (*Process, error) {
	options := command.withDefaults()
	if err := options.validate(); err != nil {
		return nil, err
	}
	if len(command.Argv) == 0 {
		return nil, errors.New("no program to run: Argv is empty")
	}
	launch := plan(host{system: runtime.GOOS, owner: os.Getpid(), supervisor: selfexec.Argv(helper)}, command.Argv, options)
	stderr := &tail{copyTo: command.Stderr}
	cmd := exec.Command(launch.argv[0], launch.argv[1:]...)
	cmd.Env, cmd.Dir, cmd.Stderr, cmd.WaitDelay = command.Env, command.Dir, stderr, flushTime
	if launch.supervised {
		cmd.ExtraFiles = []*os.File{command.Lease}
	}

	p := &Process{exited: make(chan struct{})}
	if err := p.start(cmd); err != nil {
		return nil, err
	}
	go func() {
		_ = cmd.Wait() // The status is read below.
		exit := proc.ExitOf(cmd.ProcessState)
		p.exit = Exit{Code: exit.Code, Signal: exit.Signal, Stderr: stderr.String()}
		close(p.exited)
	}()
	// SIGKILL to a supervisor that is still at work would orphan the server.
	patience := options.Graces.LongestStop() + flushTime
	if !launch.supervised {
		patience = options.Graces.Term
	}
	p.stop = sync.OnceValue(func() error {
		defer p.Stdout.Close()
		_ = p.Stdin.Close()
		_ = cmd.Process.Signal(syscall.SIGTERM) // It has ended, or this is Windows.
		if !p.exitsWithin(patience) {
			_ = cmd.Process.Kill()
			if !p.exitsWithin(options.Graces.Reap+flushTime) || launch.supervised {
				return ErrSurvived
			}
		}
		if p.exit.Code == statusFailed && strings.HasSuffix(p.exit.Stderr, survivorsLine) {
			return ErrSurvived
		}
		return nil
	})
	return p, nil
}

// start makes the pipes itself: those of exec.Cmd close at exit, with output unread.
func (p *Process) start(cmd *exec.Cmd) error {
	theirStdin, stdin, err := os.Pipe()
	if err != nil {
		return err
	}
	defer theirStdin.Close()
	stdout, theirStdout, err := os.Pipe()
	if err != nil {
		return errors.Join(err, stdin.Close())
	}
	defer theirStdout.Close()
	cmd.Stdin, cmd.Stdout = theirStdin, theirStdout
	if err := startDetached(cmd); err != nil {
		return errors.Join(err, stdin.Close(), stdout.Close())
	}
	p.Stdin, p.Stdout = stdin, stdout
	return nil
}

// Exited is closed once the server and its descendants are gone.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// Exit waits for that, and says how the server ended.
func (p *Process) Exit() Exit {
	<-p.exited
	return p.exit
}

// Stop closes stdin, asks for SIGTERM at once and SIGKILL after the grace, and
// returns when all is gone. Its only error is [ErrSurvived]. It may be called again.
func (p *Process) Stop() error { return p.stop() }

func (p *Process) exitsWithin(limit time.Duration) bool {
	select {
	case <-p.exited:
		return true
	case <-time.After(limit):
		return false
	}
}

// tail keeps the end of a stream.
type tail struct {
	copyTo io.Writer
	kept   []byte
}

const tailBytes = 64 << 10

func (t *tail) Write(data []byte) (int, error) {
	if t.copyTo != nil {
		_, _ = t.copyTo.Write(data) // A broken log must not stall the server.
	}
	if t.kept = append(t.kept, data...); len(t.kept) > 2*tailBytes {
		t.kept = append(t.kept[:0], t.kept[len(t.kept)-tailBytes:]...)
	}
	return len(data), nil
}

func (t *tail) String() string { return string(t.kept[max(0, len(t.kept)-tailBytes):]) }
