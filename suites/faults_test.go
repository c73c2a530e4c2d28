package suites

import (
	"slices"
	"testing"

	"github.com/peerproof/peerproof/internal/selfexec"
	"github.com/peerproof/peerproof/reference"
	refcodemode "github.com/peerproof/peerproof/reference/codemode"
	"github.com/peerproof/peerproof/spec"
	"github.com/peerproof/peerproof/suites/codemode"
	"github.com/peerproof/peerproof/suites/internal/faults"
	"github.com/peerproof/peerproof/suites/internal/faults/clientfaults"
	"github.com/peerproof/peerproof/suites/internal/faults/codefaults"
	"github.com/peerproof/peerproof/suites/internal/faults/execfaults"
	"github.com/peerproof/peerproof/suites/internal/faults/supervisorfaults"
	"github.com/peerproof/peerproof/suites/internal/harness"
	"github.com/peerproof/peerproof/suites/target"
)

var faultSets = []faults.Set{
	execfaults.Set(),
	codefaults.Set(),
	supervisorfaults.Set(),
	clientfaults.Set(),
}

func TestMain(m *testing.M) {
	selfexec.Register("reference", reference.Main)
	codemode.Register(codemode.ReferenceName, refcodemode.Start)
	ServeWorker()
	m.Run()
}

func referenceTarget() target.Target { return Reference(selfexec.Argv("reference")...) }

func TestEveryRuleHasACaseAndAFault(t *testing.T) {
	var all []faults.Fault
	for _, set := range faultSets {
		all = append(all, set.Faults...)
	}
	for _, rule := range spec.Rules() {
		if !harness.SuiteOf(rule.Role()).Covers(rule.ID) {
			t.Errorf("%s has no case", rule.ID)
		}
		if !slices.ContainsFunc(all, func(f faults.Fault) bool { return f.Rule == rule.ID }) {
			t.Errorf("%s has no fault", rule.ID)
		}
	}
	for _, fault := range all {
		if _, known := spec.Lookup(fault.Rule); !known {
			t.Errorf("the fault %q is for %s, which is no rule", fault.Name, fault.Rule)
		}
	}
}
