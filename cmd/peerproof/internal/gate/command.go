package gate

import (
	"context"
	"os"
	"slices"
	"strings"

	"github.com/peerproof/peerproof/internal/proc"
)

const endpointVariable = "OTEL_EXPORTER_OTLP_ENDPOINT"

// These outrank the endpoint, and would send a signal past the collector.
var signalEndpoints = []string{
	"OTEL_EXPORTER_OTLP_LOGS_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "OTEL_EXPORTER_OTLP_METRICS_ENDPOINT",
}

func (r *run) runCommand(ctx context.Context) error {
	env := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(signalEndpoints, name)
	})
	return proc.Foreground{
		Argv: r.Command, Endpoint: r.collector.URL(), Env: append(env, endpointVariable+"="+r.collector.URL()),
		Stdin: r.Stdin, Stdout: r.Stdout, Stderr: r.Stderr,
	}.Run(ctx)
}
