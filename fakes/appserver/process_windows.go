package appserver

import (
	"os"
	"os/exec"
	"syscall"
)

func programName() string { return "codex.exe" }

func ownSession(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

func interruptibleStdin() *os.File { return os.Stdin }
