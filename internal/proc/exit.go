package proc

import (
	"os"
	"syscall"
)

// ExitOf says how a process that has been waited for ended.
func ExitOf(state *os.ProcessState) Exit {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return Exit{Signal: status.Signal()}
	}
	return Exit{Code: state.ExitCode()}
}
