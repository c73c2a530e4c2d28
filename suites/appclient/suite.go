// Package appclient holds the cases of the app-client role. Run them through package
// suites, or with `go test`.
package appclient

import (
	"context"
	"errors"

	"github.com/peerproof/peerproof/fakes/appserver"
	"github.com/peerproof/peerproof/spec"
	"github.com/peerproof/peerproof/suites/internal/harness"
	"github.com/peerproof/peerproof/suites/target"
)

// Names in the role's profile.
const (
	drain       = "drain"
	longestStop = "longest-stop"
)

var suite = harness.Define(harness.Suite{
	Role:      spec.AppClient,
	Reference: target.Program{Command: []string{"app-client"}},
	Probe:     probe,
})

func rule(id string, body func(context.Context, *client), options ...harness.Option) bool {
	return suite.Add(id, func(ctx context.Context, c *harness.Case) { body(ctx, newClient(c)) }, options...)
}

// probe wants a hello, and the fake started. What comes of that is for the rules to judge.
func probe(ctx context.Context, c *harness.Case) {
	call := newClient(c).Call(ctx, appserver.Script{})
	if !call.until(ctx, c.Wait.Start, call.started) {
		cause := "it did not start the program that run names"
		if done, returned := call.adapter.done(); returned {
			cause += "; the call ended with " + harness.Show(done)
		}
		call.adapter.Unusable(ctx, errors.New(cause))
	}
}
