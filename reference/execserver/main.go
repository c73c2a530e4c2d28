package execserver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/netip"
	"os"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/peerproof/peerproof/reference/internal/otlp"
	"github.com/peerproof/peerproof/reference/internal/program"
)

type commandLine struct {
	options   Options
	listen    string
	overrides []string
}

// Main is the command line of `codex exec-server`. It uses the process's own
// streams and signals, and returns the exit status.
func Main(args []string) int {
	var line commandLine
	flags := pflag.NewFlagSet("exec-server", pflag.ContinueOnError)
	flags.StringVar(&line.listen, "listen", "ws://127.0.0.1:0", "`URL` to serve: ws://IP:PORT, or stdio")
	flags.StringArrayVarP(&line.overrides, "config", "c", nil, "override a `key=value` of $CODEX_HOME/config.toml")
	flags.IntVar(&line.options.ConcurrentRequests, "concurrent-requests", 1, "how many requests of a connection run at a time")
	flags.DurationVar(&line.options.SessionLifetime, "session-lifetime", defaultLifetime, "how long a detached session can be resumed")
	flags.DurationVar(&line.options.ProcessRetention, "process-retention", defaultLifetime, "how long a closed process stays readable")
	flags.DurationVar(&line.options.PingInterval, "ping-interval", defaultPingInterval, "the time between WebSocket pings")
	return program.Run(flags, args, line.run)
}

func (line *commandLine) run(ctx context.Context) error {
	options := line.options
	if options.ConcurrentRequests < 1 {
		return program.Usage("--concurrent-requests must be at least 1")
	}
	if min(options.SessionLifetime, options.ProcessRetention, options.PingInterval) <= 0 {
		return program.Usage("--session-lifetime, --process-retention and --ping-interval must be more than zero")
	}
	config, err := otlp.LoadConfig(os.Getenv, line.overrides)
	if err != nil {
		return err
	}
	providers, err := otlp.Start(ctx, "codex-exec-server", config, nil)
	if err != nil {
		return err
	}
	defer providers.Shutdown()
	options.TracerProvider, options.LoggerProvider = providers.Traces, providers.Logs
	server := New(options)
	defer server.Close()

	if line.listen == "stdio" || line.listen == "stdio://" {
		return server.ServeStream(ctx, os.Stdin, os.Stdout)
	}
	return listenAndServe(ctx, server, line.listen)
}

func listenAndServe(ctx context.Context, server *Server, url string) error {
	hostPort, isWebSocket := strings.CutPrefix(url, "ws://")
	address, err := netip.ParseAddrPort(strings.TrimSuffix(hostPort, "/"))
	if !isWebSocket || err != nil {
		return fmt.Errorf("unsupported --listen URL %q: expected ws://IP:PORT or stdio", url)
	}
	listener, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(address))
	if err != nil {
		return err
	}
	if !address.Addr().IsLoopback() {
		fmt.Fprintf(os.Stderr, "exec-server: anyone who can reach %s can run commands as this user\n", listener.Addr())
	}
	web := &http.Server{Handler: server, ReadHeaderTimeout: 30 * time.Second, ErrorLog: log.New(io.Discard, "", 0)}
	defer context.AfterFunc(ctx, func() { _ = web.Close() })()
	// This line is the signal that the server is ready.
	fmt.Printf("ws://%s\n", listener.Addr())
	if err := web.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
