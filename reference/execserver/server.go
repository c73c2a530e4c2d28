// Package execserver is a correct exec server: it runs processes, file operations and
// HTTP requests for clients over WebSocket, stdio or a relay, and exports telemetry
// that holds none of their payloads.
package execserver

import (
	"cmp"
	"context"
	"net/http"
	"os"
	"sync"
	"time"

	"go.opentelemetry.io/otel/log"
	"go.opentelemetry.io/otel/trace"

	"github.com/peerproof/peerproof/reference/execserver/internal/child"
	"github.com/peerproof/peerproof/spec/execwire"
)

// The defaults, which are those of Codex 0.177.3.
const (
	defaultLifetime     = 80 * time.Second
	defaultPingInterval = 30 * time.Second
)

// Options configure a [Server]. The zero value behaves as Codex does and exports nothing.
type Options struct {
	// ConcurrentRequests is how many requests of a connection run at a time. The default is 1.
	ConcurrentRequests int
	// SessionLifetime is how long a detached session can be resumed. The default is 80 s.
	SessionLifetime time.Duration
	// ProcessRetention is how long a closed process stays readable. The default is 80 s.
	ProcessRetention time.Duration
	// PingInterval is the time between WebSocket pings. The default is 30 s.
	PingInterval time.Duration
	// Environ is what an env policy inherits from. The default is this process's environment.
	Environ []string
	// Token, if set, is what a WebSocket upgrade must bear.
	Token string
	// HTTPTransport carries http/request and remote mode. The default heeds the usual
	// proxy variables, and leaves bodies as they are sent.
	HTTPTransport http.RoundTripper
	// TracerProvider and LoggerProvider take the spans and logs. Nil turns a signal off.
	TracerProvider trace.TracerProvider
	LoggerProvider log.LoggerProvider
}

// Server holds sessions and their processes. It serves WebSockets as an
// [net/http.Handler], streams through [Server.ServeStream], and a relay through
// [Server.ServeRemote].
type Server struct {
	options   Options
	token     *tokenDigest
	info      execwire.EnvironmentInfo
	telemetry telemetry
	spawner   *child.Spawner

	// stopping is cancelled by Close.
	stopping context.Context
	stop     context.CancelFunc
	// running counts connections and processes.
	running sync.WaitGroup
	closing sync.Once

	mu       sync.Mutex
	sessions map[string]*session
}

// New makes a server. The caller must Close it.
func New(options Options) *Server {
	options.ConcurrentRequests = max(options.ConcurrentRequests, 1)
	options.SessionLifetime = cmp.Or(options.SessionLifetime, defaultLifetime)
	options.ProcessRetention = cmp.Or(options.ProcessRetention, defaultLifetime)
	options.PingInterval = cmp.Or(options.PingInterval, defaultPingInterval)
	if options.Environ == nil {
		options.Environ = os.Environ()
	}
	server := &Server{
		options:   options,
		info:      describeEnvironment(options.Environ),
		telemetry: newTelemetry(options.TracerProvider, options.LoggerProvider),
		spawner:   child.NewSpawner(),
		sessions:  map[string]*session{},
	}
	server.stopping, server.stop = context.WithCancel(context.Background())
	if options.Token != "" {
		server.token = digestOf(options.Token)
	}
	if options.HTTPTransport == nil {
		transport := &http.Transport{
			Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, DisableCompression: true,
			TLSHandshakeTimeout: 10 * time.Second, IdleConnTimeout: 90 * time.Second,
		}
		server.options.HTTPTransport = transport
		context.AfterFunc(server.stopping, transport.CloseIdleConnections)
	}
	return server
}

// Close ends every connection, kills every process group, and returns once the
// children have been reaped. It leaves the telemetry providers to the caller.
func (s *Server) Close() {
	s.closing.Do(func() {
		s.mu.Lock()
		s.stop()
		sessions := s.sessions
		s.sessions = nil
		s.mu.Unlock()
		for _, session := range sessions {
			session.end()
		}
		s.running.Wait()
		s.spawner.Close()
	})
}

// admit counts a new connection, unless the server is closing.
func (s *Server) admit() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stopping.Err() != nil {
		return false
	}
	s.running.Add(1)
	return true
}
