//go:build unix

package supervisor

import (
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/peerproof/peerproof/internal/proc"
)

// family is the server, its group and, on Linux, every other descendant. One
// goroutine both reaps and signals, so a pid is never signalled after it was reaped.
type family struct {
	server       int
	serverExited bool
	status       syscall.WaitStatus
	// groupGone is final, since the number is then free for another group.
	groupGone bool
	// changed fires when a child of ours ends.
	changed chan os.Signal
	// inherited are children that this process had before it became the supervisor,
	// such as the tee in a shell's 2> >(tee log). They are not ours to end.
	inherited  []int
	terminated map[int]bool
}

func spawnFamily(argv []string, streams [3]*os.File) (*family, error) {
	f := &family{changed: make(chan os.Signal, 1), inherited: proc.Children(os.Getpid()), terminated: map[int]bool{}}
	signal.Notify(f.changed, syscall.SIGCHLD)
	if err := proc.AdoptOrphans(); err != nil {
		return nil, err
	}
	path, err := exec.LookPath(argv[0])
	if err != nil && !errors.Is(err, exec.ErrDot) { // The owner chose the PATH, as for a shell.
		return nil, err
	}
	f.server, err = syscall.ForkExec(path, argv, &syscall.ProcAttr{
		Env:   os.Environ(),
		Files: []uintptr{streams[0].Fd(), streams[1].Fd(), streams[2].Fd()},
		Sys:   serverAttributes(),
	})
	return f, err
}

func errnoName(err error) string {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return unix.ErrnoName(errno)
	}
	if errors.Is(err, os.ErrPermission) {
		return "EACCES"
	}
	return "ENOENT"
}

// reap collects the children that have ended, and reports whether anyone is left.
func (f *family) reap() bool {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
		switch {
		case errors.Is(err, syscall.EINTR):
			continue
		case err != nil || pid == 0:
			f.signalGroup(0)
			return !f.groupGone || (err == nil && (len(f.inherited) == 0 || len(f.children()) > 0))
		case pid == f.server && !f.serverExited:
			f.serverExited, f.status = true, status
		}
		f.inherited = slices.DeleteFunc(f.inherited, func(other int) bool { return other == pid })
		delete(f.terminated, pid)
	}
}

// children are the server and the orphans that we have adopted.
func (f *family) children() []int {
	return slices.DeleteFunc(proc.Children(os.Getpid()), func(pid int) bool { return slices.Contains(f.inherited, pid) })
}

func (f *family) signalGroup(signal syscall.Signal) {
	if !f.groupGone && errors.Is(syscall.Kill(-f.server, signal), syscall.ESRCH) {
		f.groupGone = f.serverExited
	}
}

// terminateStrays gives one SIGTERM to each orphan that the group's did not reach.
// A stray whose parent still lives is left to that parent.
func (f *family) terminateStrays() {
	for _, pid := range f.children() {
		if info, alive := proc.Find(pid); alive && info.Group != f.server && !f.terminated[pid] {
			f.terminated[pid] = true
			_ = syscall.Kill(pid, syscall.SIGTERM)
		}
	}
}

// kill ends the group and our children. Their own children then become ours, and
// changed fires for the next round.
func (f *family) kill() {
	f.signalGroup(syscall.SIGKILL)
	for _, pid := range f.children() {
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
}
