package sandbox

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"runtime"
	"sync"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

// The versions of Landlock that brought what is used here. Before the first, any file
// could be truncated.
const (
	abiTruncate = 3
	abiIoctl    = 5
	abiScopes   = 6
)

const (
	readRights = ll.AccessFSExecute | ll.AccessFSReadFile | ll.AccessFSReadDir
	// fileRights are those that a rule on anything but a directory may have.
	fileRights = ll.AccessFSExecute | ll.AccessFSReadFile | ll.AccessFSWriteFile | ll.AccessFSTruncate | ll.AccessFSIoctlDev
	// A device node in a writable tree would be a way to the whole disk.
	deviceRights = ll.AccessFSMakeChar | ll.AccessFSMakeBlock
)

// Programs expect to use these whatever else they may do.
var devices = []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"}

var abi = sync.OnceValue(func() int {
	version, _ := ll.LandlockGetABIVersion() // An error comes with a version below 1.
	return version
})

// Available says why no sandbox can be enforced here, or returns nil.
func Available() error {
	if runtime.GOARCH != "amd64" && runtime.GOARCH != "arm64" {
		return errors.New("it has one only for amd64 and arm64")
	}
	if abi() < abiTruncate {
		return errors.New("it needs Linux 6.2 or later with Landlock turned on")
	}
	return nil
}

func handledRights() uint64 {
	if abi() >= abiIoctl {
		return ll.AccessFSIoctlDev<<1 - 1
	}
	return ll.AccessFSTruncate<<1 - 1
}

// ruleset builds the Landlock rules. With scoped, they also keep signals inside.
func (p *Policy) ruleset(scoped bool) (*os.File, error) {
	attributes := ll.RulesetAttr{HandledAccessFS: handledRights()}
	if scoped && abi() >= abiScopes {
		attributes.Scoped = ll.ScopeSignal
	}
	fd, err := ll.LandlockCreateRuleset(&attributes, 0)
	if err != nil {
		return nil, err
	}
	ruleset, trees := os.NewFile(uintptr(fd), "landlock"), maps.Clone(p.trees)
	for _, device := range devices {
		if _, named := trees[device]; !named {
			trees[device] = writable
		}
	}
	for path, access := range trees {
		if err := allowPath(ruleset, path, access); err != nil {
			_ = ruleset.Close()
			return nil, err
		}
	}
	return ruleset, nil
}

func allowPath(ruleset *os.File, path string, access level) error {
	if access == denied {
		return nil
	}
	// The path was resolved when the policy was checked. A link in it now is a swap.
	fd, err := unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.EACCES) || errors.Is(err, unix.ELOOP) {
		return nil // Nothing is granted.
	}
	if err != nil {
		return err
	}
	tree := os.NewFile(uintptr(fd), path)
	defer tree.Close()
	return allow(ruleset, tree, access)
}

func allow(ruleset, tree *os.File, access level) error {
	info, err := tree.Stat()
	if err != nil {
		return err
	}
	rights := handledRights() &^ deviceRights
	if access == readable {
		rights = readRights
	}
	if !info.IsDir() {
		rights &= fileRights
	}
	return ll.LandlockAddPathBeneathRule(int(ruleset.Fd()), &ll.PathBeneathAttr{AllowedAccess: rights, ParentFd: int(tree.Fd())}, 0)
}

// restrictThread confines the calling thread for good. A nil ruleset only keeps it
// from gaining privileges.
func restrictThread(ruleset *os.File) error {
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil || ruleset == nil {
		return err
	}
	return ll.LandlockRestrictSelf(int(ruleset.Fd()), 0)
}

// Do runs work on a confined thread, which then ends. Goroutines that work starts
// are not confined.
func (p *Policy) Do(work func() error) error {
	if !p.limitsFiles() {
		return work()
	}
	ruleset, err := p.ruleset(false)
	if err != nil {
		return fmt.Errorf("building the sandbox: %w", err)
	}
	defer ruleset.Close()
	return onDisposableThread(func() error {
		if err := restrictThread(ruleset); err != nil {
			return err
		}
		return work()
	})
}

func onDisposableThread(work func() error) error {
	outcome := make(chan error)
	go func() {
		// Go ends a thread whose goroutine exits while locked to it, except for the first.
		runtime.LockOSThread()
		if unix.Gettid() != os.Getpid() {
			outcome <- work()
			return
		}
		defer runtime.UnlockOSThread()
		outcome <- onDisposableThread(work)
	}()
	return <-outcome
}
