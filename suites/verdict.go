package suites

import (
	"fmt"
	"math"

	"github.com/peerproof/peerproof/internal/text"
	"github.com/peerproof/peerproof/spec"
	"github.com/peerproof/peerproof/suites/internal/harness"
	"github.com/peerproof/peerproof/suites/internal/redact"
	"github.com/peerproof/peerproof/suites/report"
	"github.com/peerproof/peerproof/suites/target"
)

// bench turns outcomes into results. Every result of [Run] and of [Register] comes from
// it, so it is the one place where the user's credentials are taken out.
type bench struct {
	baseline    target.Baseline
	credentials *redact.Redactor
	// rerun may be nil.
	rerun func(spec.Rule) string
}

func newBench(t target.Target, rerun func(spec.Rule) string) bench {
	return bench{baseline: t.Baseline, credentials: redact.For(t), rerun: rerun}
}

func (b bench) result(rule spec.Rule, outcome harness.Outcome) report.Result {
	result := judge(rule, outcome, b.baseline)
	b.credentials.Within(&result.Message, &result.Reason, &result.Evidence)
	if b.rerun != nil && result.Verdict != report.Pass {
		result.Rerun = b.credentials.Command(b.rerun(rule))
	}
	return result
}

// judge applies the rule's level and the baseline.
func judge(rule spec.Rule, outcome harness.Outcome, baseline target.Baseline) report.Result {
	result := report.Result{
		Rule: rule.ID, Role: rule.Role(), Contract: rule.Contract(), Level: rule.Level, Statement: rule.Statement, Basis: rule.Basis,
		Seconds: roundToMillis(outcome.Seconds), Message: outcome.Message, Evidence: outcome.Evidence,
	}
	reason, listed := baseline[rule.ID]
	switch {
	case outcome.Status == harness.Errored:
		result.Verdict = report.Error
	case outcome.Status == harness.Inapplicable:
		result.Verdict = report.NotApplicable
	case outcome.Status == harness.Held && listed:
		result.Verdict, result.Reason = report.Fixed, text.Printable(reason)
		result.Message = "The rule holds now; remove it from the baseline."
	case outcome.Status == harness.Held:
		result.Verdict = report.Pass
	case listed:
		result.Verdict, result.Reason = report.Known, text.Printable(reason)
	case rule.Level == spec.Must:
		result.Verdict = report.Fail
	default:
		result.Verdict = report.Warn
	}
	return result
}

// worstOf joins the repeats of one rule, and says so if they disagree.
func worstOf(repeats []harness.Outcome) harness.Outcome {
	worst, alike, seconds := repeats[0], 0, 0.0
	for _, outcome := range repeats {
		if seconds += outcome.Seconds; outcome.Status < worst.Status {
			worst, alike = outcome, 0
		}
		if outcome.Status == worst.Status {
			alike++
		}
	}
	if worst.Seconds = seconds / float64(len(repeats)); alike < len(repeats) {
		worst.Message += "\n" + text.Field("unsteady", fmt.Sprintf("this was the outcome of %d of %d runs", alike, len(repeats)))
	}
	return worst
}

func roundToMillis(seconds float64) float64 { return math.Round(seconds*1000) / 1000 }
