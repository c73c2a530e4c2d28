package execserver

import (
	"context"

	"github.com/peerproof/peerproof/reference/execserver/internal/remote"
)

// Remote says where a server registers.
type Remote struct {
	// Registry is the base URL. Plain http is accepted only on loopback.
	Registry string
	// EnvironmentID is what the server registers under.
	EnvironmentID string
	// APIKey is the bearer token for the registry.
	APIKey string
	// Warn, if set, is told of each failure that will be tried again.
	Warn func(error)
}

// ServeRemote registers, dials the relay and serves the clients that come through it,
// dialling again whenever the relay is lost. It returns nil when the context ends or
// the server closes, and an error if the registry refuses the server.
func (s *Server) ServeRemote(ctx context.Context, where Remote) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.stopping, cancel)()
	if where.Warn == nil {
		where.Warn = func(error) {}
	}
	return remote.Run(ctx, remote.Config{
		Registry: where.Registry, EnvironmentID: where.EnvironmentID, APIKey: where.APIKey, Warn: where.Warn,
		Transport: s.options.HTTPTransport, PingInterval: s.options.PingInterval,
		// The reason that a connection ended would quote the client, so it is not logged.
		Serve: func(ctx context.Context, stream *remote.Stream) { _ = s.serve(ctx, relayLink{stream}) },
	})
}

type relayLink struct{ *remote.Stream }

func (r relayLink) read() ([]byte, error) { return r.Read() }

func (r relayLink) write(message []byte, _ bool) error { return r.Write(message) }

// close leaves it to the stream, which ends when it is no longer served.
func (relayLink) close() {}

func (relayLink) describe() string { return "JSON-RPC message from exec-server relay" }
