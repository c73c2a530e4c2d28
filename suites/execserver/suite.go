// Package execserver holds the cases of the exec-server role. Run them through
// package suites, or with `go test`.
package execserver

import (
	"context"
	"time"

	"github.com/peerproof/peerproof/spec"
	"github.com/peerproof/peerproof/spec/execwire"
	"github.com/peerproof/peerproof/suites/internal/harness"
	"github.com/peerproof/peerproof/suites/target"
)

// Names in the role's profile.
const (
	shortTimings    = "short-timings"
	detachedSession = "detached-session"
	closedProcess   = "closed-process"
	pingInterval    = "ping-interval"
)

var suite = harness.Define(harness.Suite{
	Role: spec.ExecServer,
	Reference: target.Program{
		Command: []string{"exec-server"},
		Args: map[string][]string{
			shortTimings: {"--session-lifetime=300ms", "--process-retention=300ms", "--ping-interval=150ms"},
		},
		Timings: map[string]time.Duration{
			detachedSession: 300 * time.Millisecond, closedProcess: 300 * time.Millisecond, pingInterval: 150 * time.Millisecond,
		},
	},
	Probe: probe,
})

var overWebSocket = harness.Over(spec.WebSocket)

func rule(id string, body func(context.Context, *server), options ...harness.Option) bool {
	return suite.Add(id, func(ctx context.Context, c *harness.Case) { body(ctx, newServer(ctx, c)) }, options...)
}

// probe wants a handshake and any answer to a start. What the answer says is for
// the rules to judge.
func probe(ctx context.Context, c *harness.Case) {
	t := newServer(ctx, c)
	if got := t.Connect(ctx).Call(ctx, execwire.MethodStart, t.Shell("true")); got.err != nil {
		t.Unusable(ctx, got.failure())
	}
}
