//go:build selfcheck

package suites

import (
	"cmp"
	"os"
	"testing"

	"github.com/peerproof/peerproof/spec"
	"github.com/peerproof/peerproof/suites/internal/faults"
	"github.com/peerproof/peerproof/suites/internal/harness"
	"github.com/peerproof/peerproof/suites/internal/runner"
)

// TestSelfCheck shows that every rule can fail: it passes through the faults' wrapper
// with nothing wrong, and each fault breaks the rule's own check. RULES, a glob,
// narrows it.
func TestSelfCheck(t *testing.T) {
	TestEveryRuleHasACaseAndAFault(t)
	rules, err := spec.Matching(cmp.Or(os.Getenv("RULES"), "*"))
	if err != nil {
		t.Fatal(err)
	}
	type trial struct {
		rule spec.Rule
		// fault is empty for the control.
		fault string
	}
	var trials []trial
	var jobs []harness.Job
	add := func(rule spec.Rule, fault string, wrap faults.Wrap) {
		job := jobFor(referenceTarget(), rule.Role(), rule.ID)
		job.Program = wrap(job.Program)
		trials, jobs = append(trials, trial{rule, fault}), append(jobs, job)
	}
	for _, set := range faultSets {
		for _, rule := range rules {
			if rule.Role() == set.Role {
				add(rule, "", set.Control)
			}
			for _, fault := range set.Faults {
				if fault.Rule == rule.ID {
					add(rule, fault.Name, fault.Wrap)
				}
			}
		}
	}

	for i, outcome := range (runner.Pool{Deadline: deadlineOf}).Run(t.Context(), jobs) {
		fault, finding := trials[i].fault, judge(trials[i].rule, outcome, nil).Finding()
		switch {
		case fault == "" && outcome.Status != harness.Held:
			t.Errorf("the rule does not hold with no fault:\n%s", finding)
		case fault != "" && outcome.Status != harness.Broken:
			t.Errorf("a peer that %s was not caught:\n%s", fault, finding)
		case fault != "" && outcome.Unmet:
			t.Errorf("a peer that %s was stopped before the rule's own check:\n%s", fault, finding)
		case fault != "" && testing.Verbose():
			t.Logf("a peer that %s:\n%s", fault, finding)
		}
	}
}
