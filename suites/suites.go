// Package suites checks programs against the rules. [Run] does it in parallel, for
// the command line; [Register] adds the same cases to a Ginkgo suite.
//
// Importing it lets the executable start copies of itself as helpers.
package suites

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/peerproof/peerproof/spec"
	"github.com/peerproof/peerproof/suites/internal/harness"
	"github.com/peerproof/peerproof/suites/internal/runner"
	"github.com/peerproof/peerproof/suites/target"

	// Each defines the suite of its role.
	_ "github.com/peerproof/peerproof/suites/appclient"
	_ "github.com/peerproof/peerproof/suites/codemode"
	_ "github.com/peerproof/peerproof/suites/execserver"
	_ "github.com/peerproof/peerproof/suites/supervisor"
)

var servesWorkers atomic.Bool

// ServeWorker must be called at the start of main, or of TestMain, by a program that
// calls [Run]. In a copy started as a worker it does the work and exits; otherwise it
// returns at once.
func ServeWorker() {
	servesWorkers.Store(true)
	runner.ServeIfWorker(func(ctx context.Context, job harness.Job) harness.Outcome {
		return harness.SuiteOf(job.Role).Execute(ctx, job)
	})
}

// Reference is the built-in reference of every role. The arguments are the command
// that stands for `peerproof reference`.
func Reference(command ...string) target.Target {
	reference := target.Target{Roles: map[spec.Role]target.Program{}}
	for _, role := range spec.Roles() {
		program := harness.SuiteOf(role).Reference
		program.Command = slices.Concat(command, program.Command)
		reference.Roles[role] = program
	}
	return reference
}

func jobFor(t target.Target, role spec.Role, rule string) harness.Job {
	return harness.Job{Role: role, Rule: rule, Program: t.Roles[role], TimeScale: t.TimeScale, Slow: t.Slow}
}
