package supervisor

import (
	"errors"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/peerproof/peerproof/internal/proc"
)

const pollHangUp = unix.POLLHUP

func serverAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

// groupCheck fires during a stop, because macOS has no event for a group's end.
func groupCheck() <-chan time.Time { return time.After(25 * time.Millisecond) }

func awaitExit(process proc.ID) error {
	queue, err := unix.Kqueue()
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(queue) }()
	events := []unix.Kevent_t{{Ident: uint64(process.PID), Filter: unix.EVFILT_PROC, Flags: unix.EV_ADD, Fflags: unix.NOTE_EXIT}}
	if _, err := unix.Kevent(queue, events, nil, nil); err != nil {
		return err
	}
	// The pid may have changed hands before it was registered.
	for process.Alive() {
		if _, err := unix.Kevent(queue, nil, events, nil); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
	return nil
}

// dieOf returns a shell's status for the signals that Go will not die of quietly.
func dieOf(fatal syscall.Signal) int {
	switch fatal {
	case syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGKILL:
		signal.Reset(fatal)
		_ = syscall.Kill(syscall.Getpid(), fatal)
		<-time.After(time.Second) // Another thread takes the signal.
	}
	return 128 + int(fatal)
}
