package supervisor

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
)

func supervise(commandLine) int {
	fmt.Fprintln(os.Stderr, "supervise: Windows has no process groups or SIGTERM; start the program directly")
	return statusUsage
}

func keepLease() {}

// startDetached starts the server itself, and so has nothing to detach.
func startDetached(cmd *exec.Cmd) error {
	err := cmd.Start()
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return newSpawnError(cmd.Args[0], "ENOENT")
	}
	return err
}
