package proc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

// Foreground is a user's command that we wrap as env(1) would. Unlike a [Tree], it
// keeps the terminal and our process group, and what it leaves running is its own.
type Foreground struct {
	Argv []string
	// Endpoint replaces {endpoint} in the arguments.
	Endpoint string
	// Env is the whole environment.
	Env            []string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// Run returns nil if the command exits with 0. When the context ends, the command
// gets SIGTERM and five seconds to flush.
func (f Foreground) Run(ctx context.Context) error {
	var args []string
	for _, arg := range f.Argv[1:] {
		args = append(args, strings.ReplaceAll(arg, "{endpoint}", f.Endpoint))
	}
	command := exec.CommandContext(ctx, f.Argv[0], args...)
	command.Env, command.Stdin, command.Stdout, command.Stderr = f.Env, f.Stdin, f.Stdout, f.Stderr
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) }
	command.WaitDelay = 5 * time.Second

	if err := command.Start(); err != nil {
		return fmt.Errorf("cannot run the command: %w", err)
	}
	switch err := command.Wait(); {
	case ctx.Err() != nil:
		return errors.New("the command was interrupted")
	case err != nil:
		return fmt.Errorf("the command failed: %w", err)
	default:
		return nil
	}
}
