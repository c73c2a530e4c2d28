// Package codemode holds the cases of the code-mode role. Run them through package
// suites, or with `go test`. [Register] lets them check a Go host with no wire.
package codemode

import (
	"context"
	"time"

	"github.com/peerproof/peerproof/spec"
	"github.com/peerproof/peerproof/spec/codewire"
	"github.com/peerproof/peerproof/suites/internal/harness"
	"github.com/peerproof/peerproof/suites/internal/inprocess"
	"github.com/peerproof/peerproof/suites/target"
)

// Names in the role's profile.
const (
	shortTimings = "short-timings"
	defaultYield = "default-yield"
)

// ReferenceName is the name to [Register] the reference host under, in an executable
// that checks the built-in reference.
const ReferenceName = "reference"

var suite = harness.Define(harness.Suite{
	Role: spec.CodeMode,
	Reference: target.Program{
		Command:    []string{"code-mode-host"},
		InProcess:  ReferenceName,
		Transports: []spec.Transport{spec.GRPC, spec.GRPCTCP, spec.Framed, spec.Direct},
		Args:       map[string][]string{shortTimings: {"--default-yield-time=300ms"}},
		Timings:    map[string]time.Duration{defaultYield: 300 * time.Millisecond},
	},
	Probe: probe,
})

// Register names a Go implementation, and returns the program that checks it in
// process. Each case calls start for a fresh host, and calls stop, unless that is nil,
// after its verdict.
//
// Call it from a package-level variable or an init function: suites.Run gives cases
// to copies of the executable, which must know the name too.
func Register(name string, start func() (host codewire.Host, stop func())) target.Program {
	inprocess.Register(name, start)
	return target.Program{InProcess: name, Transports: []spec.Transport{spec.Direct}}
}

var (
	overGRPC  = harness.Over(spec.GRPC, spec.GRPCTCP)
	overAWire = harness.Over(spec.GRPC, spec.GRPCTCP, spec.Framed)
	// Framed JSON has no field for what these rules ask of a session.
	notFramed = harness.Over(spec.GRPC, spec.GRPCTCP, spec.Direct)
)

func rule(id string, body func(context.Context, *host), options ...harness.Option) bool {
	return suite.Add(id, func(ctx context.Context, c *harness.Case) { body(ctx, &host{Case: c}) }, options...)
}

// probe wants a session and any outcome of a cell. What the outcome says is for the
// rules to judge.
func probe(ctx context.Context, c *harness.Case) {
	t := &host{Case: c}
	if got := t.Open(ctx).Run(ctx, `text("probe")`); got.err != nil {
		t.unusable(ctx, got.err)
	}
}
