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
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/peerproof/peerproof/reference/internal/otlp"
	"github.com/peerproof/peerproof/reference/internal/program"
)

const apiKeyVariable = "CODEX_API_KEY"

type commandLine struct {
	options          Options
	listen           string
	overrides        []string
	auth             authFlags
	allowOpen        bool
	remote           Remote
	exitOnStdinClose bool
	flags            *pflag.FlagSet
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
	flags.StringVar(&line.auth.mode, "ws-auth", "", "make WebSocket clients authenticate; the one `MODE` is capability-token")
	flags.StringVar(&line.auth.tokenFile, "ws-token-file", "", "the `FILE` that holds the token")
	flags.StringVar(&line.auth.tokenSHA256, "ws-token-sha256", "", "the token's SHA-256, in `HEX`")
	flags.BoolVar(&line.allowOpen, "allow-unauthenticated", false, "listen beyond loopback with no --ws-auth")
	flags.StringVar(&line.remote.Registry, "remote", "", "register at this `URL`, with the key in CODEX_API_KEY, and do not listen")
	flags.StringVar(&line.remote.EnvironmentID, "environment-id", "", "the `ID` to register under")
	flags.BoolVar(&line.exitOnStdinClose, "exit-on-stdin-close", false, "with --remote, stop at the end of stdin")
	line.flags = flags
	return program.Run(flags, args, line.run)
}

func (line *commandLine) isStdio() bool { return line.listen == "stdio" || line.listen == "stdio://" }

func (line *commandLine) check() error {
	options, isRemote := line.options, line.remote.Registry != ""
	switch {
	case options.ConcurrentRequests < 1:
		return program.Usage("--concurrent-requests must be at least 1")
	case min(options.SessionLifetime, options.ProcessRetention, options.PingInterval) <= 0:
		return program.Usage("--session-lifetime, --process-retention and --ping-interval must be more than zero")
	case isRemote != (line.remote.EnvironmentID != ""):
		return program.Usage("--remote and --environment-id go together")
	case isRemote && line.flags.Changed("listen"):
		return program.Usage("give either --remote or --listen, not both")
	case line.exitOnStdinClose && !isRemote:
		return program.Usage("--exit-on-stdin-close needs --remote")
	case line.auth != (authFlags{}) && (isRemote || line.isStdio()):
		return errors.New("--ws-auth and its token are only for a WebSocket listener")
	}
	return nil
}

func (line *commandLine) run(ctx context.Context) error {
	if err := line.check(); err != nil {
		return err
	}
	options := line.options
	token, err := line.auth.digest()
	if err != nil {
		return err
	}
	if line.remote.Registry != "" {
		if line.remote.APIKey = os.Getenv(apiKeyVariable); line.remote.APIKey == "" {
			return errors.New("--remote needs the registry's key in " + apiKeyVariable)
		}
		// No child may inherit it, whatever its env policy.
		options.Environ = slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, apiKeyVariable+"=") })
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
	server.token = token // The flags may give only the digest.

	switch {
	case line.remote.Registry != "":
		return line.serveRemote(ctx, server)
	case line.isStdio():
		return server.ServeStream(ctx, os.Stdin, os.Stdout)
	}
	return line.listenAndServe(ctx, server)
}

func (line *commandLine) serveRemote(ctx context.Context, server *Server) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	if line.exitOnStdinClose {
		go func() {
			_, _ = io.Copy(io.Discard, os.Stdin)
			stop()
		}()
	}
	line.remote.Warn = func(err error) { fmt.Fprintf(os.Stderr, "exec-server: %v; trying again\n", err) }
	return server.ServeRemote(ctx, line.remote)
}

// checkExposure reports whether strangers could use the listener, and refuses that
// unless it was asked for.
func (line *commandLine) checkExposure(address netip.AddrPort, token *tokenDigest) (isOpen bool, _ error) {
	isOpen = !address.Addr().IsLoopback() && token == nil
	if isOpen && !line.allowOpen {
		return true, fmt.Errorf("anyone who can reach %s could run commands as this user: add --ws-auth, or else --allow-unauthenticated", address)
	}
	return isOpen, nil
}

func (line *commandLine) listenAndServe(ctx context.Context, server *Server) error {
	url := line.listen
	hostPort, isWebSocket := strings.CutPrefix(url, "ws://")
	address, err := netip.ParseAddrPort(strings.TrimSuffix(hostPort, "/"))
	if !isWebSocket || err != nil {
		return fmt.Errorf("unsupported --listen URL %q: expected ws://IP:PORT or stdio", url)
	}
	isOpen, err := line.checkExposure(address, server.token)
	if err != nil {
		return err
	}
	listener, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(address))
	if err != nil {
		return err
	}
	if isOpen {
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
