package codemode

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"os"
	"strings"

	"github.com/spf13/pflag"

	"github.com/peerproof/peerproof/reference/internal/otlp"
	"github.com/peerproof/peerproof/reference/internal/program"
)

const serviceName = "codex-code-mode-host"

type commandLine struct {
	options          Options
	listen, exporter string
}

// Main is the command line of codex-code-mode-host. It uses the process's own
// streams and signals, and returns the exit status.
func Main(args []string) int {
	var line commandLine
	flags := pflag.NewFlagSet("code-mode-host", pflag.ContinueOnError)
	flags.StringVar(&line.listen, "listen", "stdio", "`URL` to serve: grpc://IP:PORT, or stdio or grpc+stdio:// for gRPC or framed JSON, as the client begins")
	flags.StringVar(&line.exporter, "otel-trace-exporter", "", "post spans to this `URL`, as OTLP/HTTP JSON")
	flags.IntVar(&line.options.MaxCells, "max-cells", defaultMaxCells, "how many cells may be live at a time")
	flags.Uint64Var(&line.options.MaxHeapBytes, "max-heap-bytes", defaultMaxHeap, "the most memory that a cell may use")
	flags.DurationVar(&line.options.DefaultYieldTime, "default-yield-time", defaultYieldTime, "the yield time of an execute that names none")
	return program.Run(flags, args, line.run)
}

func (line *commandLine) run(ctx context.Context) error {
	if line.options.MaxCells < 1 || line.options.MaxHeapBytes < 1 || line.options.DefaultYieldTime <= 0 {
		return program.Usage("--max-cells, --max-heap-bytes and --default-yield-time must be more than zero")
	}
	if line.exporter != "" {
		if err := otlp.CheckEndpoint(line.exporter); err != nil {
			return fmt.Errorf("--otel-trace-exporter: %w", err)
		}
		config := otlp.Config{Environment: "code-mode-host", Traces: otlp.Exporter{Protocol: otlp.JSON, Endpoint: line.exporter}}
		providers, err := otlp.Start(ctx, serviceName, config, nil)
		if err != nil {
			return err
		}
		defer providers.Shutdown()
		line.options.TracerProvider = providers.Traces
	}
	host := New(line.options)
	_, running := host.tracer.Start(ctx, "code_mode_host.run_main")
	defer running.End()
	defer host.Close()

	_, startup := host.tracer.Start(ctx, "code_mode_host.startup")
	listener, err := line.bind()
	startup.End()
	if err != nil {
		return err
	}
	if listener == nil {
		return host.ServeStream(ctx, os.Stdin, os.Stdout)
	}
	// This line is the signal that the host is ready.
	fmt.Printf("http://%s\n", listener.Addr())
	return host.Serve(ctx, listener)
}

// bind returns no listener for stdio.
func (line *commandLine) bind() (net.Listener, error) {
	switch line.listen {
	case "stdio", "stdio://", "grpc+stdio://":
		return nil, nil
	}
	hostPort, isTCP := strings.CutPrefix(line.listen, "grpc://")
	address, err := netip.ParseAddrPort(strings.TrimSuffix(hostPort, "/"))
	if !isTCP || err != nil {
		return nil, fmt.Errorf("unsupported --listen URL `%s`; expected stdio, grpc+stdio:// or grpc://IP:PORT", line.listen)
	}
	if !address.Addr().IsLoopback() {
		fmt.Fprintf(os.Stderr, "code-mode-host: anyone who can reach %s can run cells\n", address)
	}
	return net.Listen("tcp", address.String())
}
