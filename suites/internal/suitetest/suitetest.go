// Package suitetest is the `go test` entry of a role's package. The test file must
// also register the reference programs, which this package may not import:
//
//	func init() { selfexec.Register(suitetest.ReferenceHelper, reference.Main) }
package suitetest

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/ginkgo/v2/types"

	"github.com/peerproof/peerproof/internal/selfexec"
	"github.com/peerproof/peerproof/spec"
	"github.com/peerproof/peerproof/suites"
	"github.com/peerproof/peerproof/suites/internal/harness"
	"github.com/peerproof/peerproof/suites/target"
)

// ReferenceHelper names the helper that stands for `peerproof reference`.
const ReferenceHelper = "reference"

// Reference is the built-in reference, served by the test binary.
func Reference() target.Target {
	reference := suites.Reference(selfexec.Argv(ReferenceHelper)...)
	reference.Strict = true
	for role, program := range reference.Roles {
		// Under -race, a race in the reference must fail a rule, and exits must not sleep.
		program.Env = map[string]*string{"GORACE": new("halt_on_error=1 atexit_sleep_ms=0")}
		reference.Roles[role] = program
	}
	return reference
}

// Run checks one role of the target file that PEERPROOF_TARGET names, or else of
// the reference.
func Run(t *testing.T, role spec.Role) {
	t.Helper()
	chosen := choose(t)
	if _, hasRole := chosen.Roles[role]; !hasRole {
		t.Skipf("the target has no program for the role %s", role)
	}
	suites.Register(chosen, suites.Filter{Roles: []spec.Role{role}})
	ginkgo.ReportAfterSuite("some rule was exercised", func(run ginkgo.Report) {
		passed := func(s types.SpecReport) bool {
			return s.LeafNodeType == types.NodeTypeIt && s.State == types.SpecStatePassed
		}
		if run.SuiteSucceeded && !slices.ContainsFunc(run.SpecReports, passed) {
			ginkgo.Fail("no rule was exercised, so this is not a pass")
		}
	})
	config, reporter := ginkgo.GinkgoConfiguration()
	config.FailOnEmpty = true
	ginkgo.RunSpecs(t, string(role), config, reporter)
}

// choose reads the variable inside the test, where `go test` sees it as an input.
func choose(t *testing.T) target.Target {
	t.Helper()
	path := os.Getenv("PEERPROOF_TARGET")
	if path == "" {
		return Reference()
	}
	if !filepath.IsAbs(path) {
		t.Fatalf("PEERPROOF_TARGET must be an absolute path, since each package is tested in its own folder; it is %q", path)
	}
	chosen, err := target.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	// Even the skip of an absent role must not be cached: the file may gain it.
	if err := harness.PreventCaching(); err != nil {
		t.Fatal(err)
	}
	return chosen
}
