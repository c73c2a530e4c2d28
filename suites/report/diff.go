package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/peerproof/peerproof/internal/text"
)

// Trend says what a change of verdict means.
type Trend string

// The trends.
const (
	Worse     Trend = "worse"     // broken, or an error, and was not before
	Unchecked Trend = "unchecked" // was exercised, and now does not apply or is not selected
	Better    Trend = "better"    // holds, and was broken or an error
	Other     Trend = "other"     // a new rule that holds, a changed baseline, and the like
)

var trends = []Trend{Worse, Unchecked, Better, Other}

// Change is a rule whose verdict differs. A verdict is empty if that report lacks the rule.
type Change struct {
	Rule   string  `json:"rule"`
	Trend  Trend   `json:"trend"`
	Before Verdict `json:"before,omitempty"`
	After  Verdict `json:"after,omitempty"`
	// Message is that of the later result.
	Message string `json:"message,omitempty"`
}

// Diff is what changed between two reports, the worse first.
type Diff struct {
	Version   int      `json:"version"`
	Changes   []Change `json:"changes"`
	Unchanged int      `json:"unchanged"`
}

// Compare goes by verdicts alone, since messages hold pids, times and random canaries.
func Compare(before, after Report) Diff {
	diff, earlier := Diff{Version: Version, Changes: []Change{}}, map[string]Verdict{}
	for _, result := range before.Results {
		earlier[result.Rule] = result.Verdict
	}
	for _, result := range after.Results {
		diff.add(Change{Rule: result.Rule, Before: earlier[result.Rule], After: result.Verdict, Message: result.Message})
		delete(earlier, result.Rule)
	}
	for _, result := range before.Results {
		if verdict, gone := earlier[result.Rule]; gone {
			diff.add(Change{Rule: result.Rule, Before: verdict})
		}
	}
	slices.SortStableFunc(diff.Changes, func(a, b Change) int { return slices.Index(trends, a.Trend) - slices.Index(trends, b.Trend) })
	return diff
}

func (d *Diff) add(change Change) {
	switch before, after := change.Before, change.After; {
	case before == after:
		d.Unchanged++
		return
	case after == Error, after.Broken() && !before.Broken():
		change.Trend = Worse
	case after.Held() && (before.Broken() || before == Error):
		change.Trend = Better
	case (before.Held() || before.Broken()) && (after == "" || after == NotApplicable):
		change.Trend = Unchecked
	default:
		change.Trend = Other
	}
	d.Changes = append(d.Changes, change)
}

// ExitStatus is 1 if a rule got worse, and otherwise 0.
func (d Diff) ExitStatus() int {
	if slices.ContainsFunc(d.Changes, func(change Change) bool { return change.Trend == Worse }) {
		return 1
	}
	return 0
}

func (d Diff) summary() string {
	counts, parts := map[Trend]int{}, []string{}
	for _, change := range d.Changes {
		counts[change.Trend]++
	}
	for _, trend := range trends {
		if counts[trend] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[trend], trend))
		}
	}
	if len(parts) == 0 {
		return fmt.Sprintf("No verdict changed in %s.", text.Count(d.Unchanged, "rule"))
	}
	return fmt.Sprintf("%s changed: %s; %d did not.", text.Count(len(d.Changes), "verdict"), strings.Join(parts, ", "), d.Unchanged)
}

func orAbsent(verdict Verdict) Verdict { return cmp.Or(verdict, "absent") }

// WriteText writes a line for each change, with what was seen for those that got worse.
func (d Diff) WriteText(w io.Writer, colour bool) error {
	var out strings.Builder
	for _, change := range d.Changes {
		shade := map[Trend]Verdict{Worse: Fail, Unchecked: Warn, Better: Pass}[change.Trend]
		fmt.Fprintf(&out, "%s %s: %s -> %s\n", shade.paint(fmt.Sprintf("%-9s", change.Trend), colour),
			text.Printable(change.Rule), orAbsent(change.Before), orAbsent(change.After))
		if change.Trend == Worse && change.Message != "" {
			out.WriteString(text.Field("", text.Printable(change.Message)) + "\n")
		}
	}
	_, err := io.WriteString(w, out.String()+d.summary()+"\n")
	return err
}

// WriteMarkdown writes the changes as a table.
func (d Diff) WriteMarkdown(w io.Writer) error {
	var out strings.Builder
	fmt.Fprintf(&out, "## Peerproof: changes\n\n%s\n", d.summary())
	if len(d.Changes) > 0 {
		out.WriteString("\n| Change | Rule | Before | After |\n|---|---|---|---|\n")
	}
	for _, change := range d.Changes {
		fmt.Fprintf(&out, "| %s | %s | %s | %s |\n", change.Trend, codeSpan(change.Rule), orAbsent(change.Before), orAbsent(change.After))
	}
	_, err := io.WriteString(w, out.String())
	return err
}

// WriteJSON writes the diff as indented JSON.
func (d Diff) WriteJSON(w io.Writer) error { return writeJSON(w, d) }
