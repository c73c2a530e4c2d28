//go:build unix

package appserver

import (
	"os"
	"os/exec"
	"syscall"
)

func programName() string { return "codex" }

func ownSession(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} }

// interruptibleStdin can be closed during a read. A blocking read would keep the pipe open.
func interruptibleStdin() *os.File {
	if syscall.SetNonblock(syscall.Stdin, true) != nil {
		return os.Stdin
	}
	return os.NewFile(uintptr(syscall.Stdin), "stdin")
}
