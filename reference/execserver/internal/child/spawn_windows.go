package child

import (
	"errors"
	"os"
	"syscall"
)

// A process is refused here, rather than run without a group that can be ended.
func spawn(Command) (*Child, *Failure) {
	return nil, failf("this server cannot start processes on Windows")
}

func signalGroup(int, syscall.Signal) error { return errors.ErrUnsupported }

func readNow(*os.File, []byte) int { return 0 }
