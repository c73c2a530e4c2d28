// Package report holds the result of a run. The console text, the JSON, JUnit, HTML
// and Markdown files and the exit status all derive from one [Report].
package report

import (
	"encoding/json"
	"io"
	"slices"
	"time"

	"github.com/peerproof/peerproof/spec"
)

// Version is the version of the JSON format that this package writes.
const Version = 1

// Verdict is what became of one rule.
type Verdict string

// The verdicts.
const (
	Pass          Verdict = "pass"           // exercised, and held
	Warn          Verdict = "warn"           // a should-rule was broken
	Fail          Verdict = "fail"           // a must-rule was broken
	Known         Verdict = "known"          // broken, as the baseline says
	Fixed         Verdict = "fixed"          // held, although the baseline lists it
	NotApplicable Verdict = "not-applicable" // needs a feature, a transport or --slow
	Error         Verdict = "error"          // could not be run
)

var verdicts = []Verdict{Pass, Warn, Fail, Known, Fixed, NotApplicable, Error}

// Broken reports whether the rule was exercised and did not hold.
func (v Verdict) Broken() bool { return v == Warn || v == Fail || v == Known }

// Held reports whether the rule was exercised and held.
func (v Verdict) Held() bool { return v == Pass || v == Fixed }

// Result is the verdict on one rule. Its texts are safe to print.
type Result struct {
	Rule     string        `json:"rule"`
	Role     spec.Role     `json:"role"`
	Contract spec.Contract `json:"contract"`
	Level    spec.Level    `json:"level"`
	Verdict  Verdict       `json:"verdict"`
	Seconds  float64       `json:"seconds"`
	// Message says what was seen. It is empty for a pass.
	Message   string `json:"message"`
	Statement string `json:"statement"`
	// Basis says why the rule is believed.
	Basis string `json:"basis,omitempty"`
	// Reason is the baseline's, for the verdicts known and fixed.
	Reason string `json:"reason,omitempty"`
	// Rerun is a command that runs just this rule.
	Rerun string `json:"rerun,omitempty"`
	Evidence
}

// Report has one result for each selected rule, in the order of the catalogue.
type Report struct {
	Version int `json:"version"`
	// Peerproof is the version that made the report.
	Peerproof string    `json:"peerproof"`
	Started   time.Time `json:"started"`
	Seconds   float64   `json:"seconds"`
	// Strict means that a warning fails the run.
	Strict bool `json:"strict"`
	// Unfinished means that the run was interrupted or killed.
	Unfinished bool `json:"unfinished,omitempty"`
	// RunID is the user's name for the run, such as a commit.
	RunID string `json:"runId,omitempty"`
	// Targets holds each role's command or URL.
	Targets map[spec.Role]string `json:"targets,omitempty"`
	// Part is set if the report covers only one shard of a run.
	Part    *Part    `json:"part,omitempty"`
	Results []Result `json:"results"`
}

// Fails reports whether the result, though its rule was run, fails the run.
func (r Result) Fails(strict bool) bool {
	return r.Verdict == Fail || r.Verdict == Fixed || (r.Verdict == Warn && strict)
}

// Count is the number of results with the verdict.
func (r Report) Count(verdict Verdict) int {
	count := 0
	for _, result := range r.Results {
		if result.Verdict == verdict {
			count++
		}
	}
	return count
}

// isEmptyRun leaves out a shard, since the other shards may have exercised rules.
func (r Report) isEmptyRun() bool {
	return r.Count(NotApplicable) == len(r.Results) && (r.Part == nil || r.Part.Count == 1)
}

// ExitStatus is 2 if a rule could not be run or none applied, 1 if a result fails
// the run, and otherwise 0. One shard of several need not have a rule that applies.
func (r Report) ExitStatus() int {
	switch {
	case r.Count(Error) > 0 || r.Unfinished || r.isEmptyRun():
		return 2
	case slices.ContainsFunc(r.Results, func(result Result) bool { return result.Fails(r.Strict) }):
		return 1
	default:
		return 0
	}
}

// WriteJSON writes the report as indented JSON.
func (r Report) WriteJSON(w io.Writer) error { return writeJSON(w, r) }

func writeJSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}
