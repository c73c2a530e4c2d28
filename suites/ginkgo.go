package suites

import (
	"github.com/onsi/ginkgo/v2"

	"github.com/peerproof/peerproof/spec"
	"github.com/peerproof/peerproof/suites/internal/harness"
	"github.com/peerproof/peerproof/suites/report"
	"github.com/peerproof/peerproof/suites/target"
)

// Register adds a Ginkgo spec for each selected rule, named by its id and labelled
// with its role, contract and level. Call it at the top level or in a container.
//
// The verdicts are those of [Run]. A spec fails where the verdict would fail a run
// and is skipped where the rule does not apply; any other finding is attached as a
// report entry. `go test` never caches the result.
func Register(t target.Target, filter Filter) bool {
	rules, err := filter.rules(t)
	if err != nil {
		return ginkgo.It("has a valid Peerproof target", func() { ginkgo.Fail(err.Error()) })
	}
	probes, bench := map[spec.Role]harness.Outcome{}, newBench(t, nil)
	for _, rule := range rules {
		labels := ginkgo.Label(string(rule.Role()), string(rule.Contract()), string(rule.Level))
		ginkgo.It(rule.ID, labels, func(ctx ginkgo.SpecContext) {
			if err := harness.PreventCaching(); err != nil {
				ginkgo.Fail(err.Error())
			}
			suite, job := harness.SuiteOf(rule.Role()), jobFor(t, rule.Role(), rule.ID)
			if why := suite.Inapplicable(job); why != "" {
				ginkgo.Skip(why)
			}
			probe, probed := probes[job.Role]
			if !probed {
				probe = suite.Execute(ctx, jobFor(t, job.Role, ""))
				probes[job.Role] = probe
			}
			switch {
			case probe.Status == harness.Held:
				conclude(bench.result(rule, suite.Execute(ctx, job)), t.Strict)
			case probed:
				ginkgo.Skip("the target is not usable, as the first spec of this role has reported")
			default:
				conclude(bench.result(rule, diagnosis(probe)), t.Strict)
			}
		})
	}
	return true
}

func conclude(result report.Result, strict bool) {
	switch {
	case result.Verdict == report.Error || result.Fails(strict):
		ginkgo.Fail(result.Finding())
	case result.Verdict == report.NotApplicable:
		ginkgo.Skip(result.Message)
	case result.Verdict != report.Pass:
		ginkgo.AddReportEntry(string(result.Verdict), result.Finding())
	}
}
