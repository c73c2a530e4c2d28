package gate

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"
)

const (
	endpointVariable = "OTEL_EXPORTER_OTLP_ENDPOINT"
	placeholder      = "{endpoint}"
	// stopGrace lets an interrupted command flush before it is killed.
	stopGrace = 5 * time.Second
)

// These outrank the endpoint, and would send a signal past the collector.
var signalEndpoints = []string{
	"OTEL_EXPORTER_OTLP_LOGS_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "OTEL_EXPORTER_OTLP_METRICS_ENDPOINT",
}

// runCommand wraps the command as env(1) would: it keeps the terminal and its process group.
func (r *run) runCommand(ctx context.Context) error {
	var args []string
	for _, arg := range r.Command[1:] {
		args = append(args, strings.ReplaceAll(arg, placeholder, r.collector.URL()))
	}
	command := exec.CommandContext(ctx, r.Command[0], args...)
	command.Stdin, command.Stdout, command.Stderr = r.Stdin, r.Stdout, r.Stderr
	command.Env = append(slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(signalEndpoints, name)
	}), endpointVariable+"="+r.collector.URL())
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) }
	command.WaitDelay = stopGrace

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
