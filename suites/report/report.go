// Package report holds the result of a run. The console text, the JSON and JUnit
// files and the exit status all derive from one [Report].
package report

import (
	"encoding/json"
	"io"
	"slices"
	"time"

	"github.com/peerproof/peerproof/fakes/transcript"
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
	// Reason is the baseline's, for the verdicts known and fixed.
	Reason string `json:"reason,omitempty"`
	// Rerun is a command that runs just this rule.
	Rerun string `json:"rerun,omitempty"`
	Evidence
}

// Evidence is kept for a rule that was broken or could not be run.
type Evidence struct {
	// Excerpt is the part of the transcript that matters most.
	Excerpt    []transcript.Entry `json:"excerpt,omitempty"`
	Transcript []transcript.Entry `json:"transcript,omitempty"`
	// Stderr is the end of the target's stderr.
	Stderr string `json:"stderr,omitempty"`
}

// Report has one result for each selected rule, in the order of the catalogue.
type Report struct {
	Version int `json:"version"`
	// Peerproof is the version that made the report.
	Peerproof string    `json:"peerproof"`
	Started   time.Time `json:"started"`
	Seconds   float64   `json:"seconds"`
	// Strict means that a warning fails the run.
	Strict  bool     `json:"strict"`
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

// ExitStatus is 2 if a rule could not be run or none applied, 1 if a result fails
// the run, and otherwise 0.
func (r Report) ExitStatus() int {
	switch {
	case r.Count(Error) > 0 || r.Count(NotApplicable) == len(r.Results):
		return 2
	case slices.ContainsFunc(r.Results, func(result Result) bool { return result.Fails(r.Strict) }):
		return 1
	default:
		return 0
	}
}

// WriteJSON writes the report as indented JSON.
func (r Report) WriteJSON(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(r)
}
