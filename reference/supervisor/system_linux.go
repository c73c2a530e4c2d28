package supervisor

import (
	"errors"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/peerproof/peerproof/internal/proc"
)

// pollHangUp also covers a socket that was shut down, which is how Node ends stdin.
const pollHangUp = unix.POLLRDHUP

// The signal is a last resort, for a supervisor that is itself killed.
func serverAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGTERM}
}

// groupCheck never fires: the last descendant to end is always our child by then.
func groupCheck() <-chan time.Time { return nil }

func awaitExit(process proc.ID) error {
	fd, err := unix.PidfdOpen(process.PID, 0)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(fd) }()
	// The pid may have changed hands before it was opened.
	for process.Alive() {
		if _, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, -1); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
	return nil
}

// dieOf returns a shell's status for the signal only if it cannot kill us, as in pid 1.
func dieOf(signal syscall.Signal) int {
	// A core file of ours would replace the server's.
	_ = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0)
	// os/signal cannot restore the default action, which is all zeros. Go's own handler
	// would ignore SIGUSR2 and print a stack trace for SIGSEGV.
	var action [4]uint64
	const signalSetBytes = 8
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(signal), uintptr(unsafe.Pointer(&action)), 0, signalSetBytes, 0, 0)
	_ = unix.Tgkill(unix.Getpid(), unix.Gettid(), signal)
	return 128 + int(signal)
}
