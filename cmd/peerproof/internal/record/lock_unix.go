//go:build unix

package record

import (
	"os"
	"syscall"
)

// lock keeps other recorders out of a folder. The system releases it if we are killed.
func lock(folder string) (unlock func(), err error) {
	dir, err := os.Open(folder)
	if err != nil {
		return nil, err
	}
	for err = syscall.EINTR; err == syscall.EINTR; { //nolint:errorlint // It is a bare errno.
		err = syscall.Flock(int(dir.Fd()), syscall.LOCK_EX)
	}
	if err != nil {
		dir.Close()
		return nil, os.NewSyscallError("flock", err)
	}
	return func() { dir.Close() }, nil
}
