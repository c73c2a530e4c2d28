// Package supervisor holds the cases of the supervisor role. Run them through
// package suites, or with `go test`.
package supervisor

import (
	"context"
	"time"

	"github.com/peerproof/peerproof/spec"
	"github.com/peerproof/peerproof/suites/internal/harness"
	"github.com/peerproof/peerproof/suites/target"
)

// Names in the role's profile.
const (
	drain     = "drain"
	termGrace = "term-grace"
	reapGrace = "reap-grace"
	oneShot   = "one-shot"
	ownerPID  = "owner"
)

var suite = harness.Define(harness.Suite{
	Role: spec.Supervisor,
	Reference: target.Program{
		Command: []string{"supervise", "--owner={owner}", "--term-grace=1s", "--"},
		Args:    map[string][]string{oneShot: {"--lifetime=one-shot"}},
		Timings: map[string]time.Duration{termGrace: time.Second},
	},
	Probe: func(ctx context.Context, c *harness.Case) { stage{c}.Supervise(ctx) },
})

var (
	waitsOutDrain = harness.WaitsOut(drain)
	waitsOutGrace = harness.WaitsOut(termGrace)
)

func rule(id string, body func(context.Context, stage), options ...harness.Option) bool {
	return suite.Add(id, func(ctx context.Context, c *harness.Case) { body(ctx, stage{c}) }, options...)
}
