package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/peerproof/peerproof/internal/text"
)

const (
	indent = "      "
	// wireWidth keeps a transcript line on one row of a wide terminal.
	wireWidth = 150
)

var byUrgency = []Verdict{NotApplicable, Known, Warn, Fixed, Fail, Error}

// Label is the verdict as the console shows it: in capitals if it needs a look.
func (v Verdict) Label() string {
	switch v {
	case Pass:
		return string(v)
	case NotApplicable:
		return "n/a"
	default:
		return strings.ToUpper(string(v))
	}
}

func (v Verdict) paint(s string, colour bool) string {
	code, painted := map[Verdict]string{Pass: "32", Warn: "33", Known: "36", Fail: "31", Fixed: "31", Error: "35"}[v]
	if !colour || !painted {
		return s
	}
	return "\x1b[1;" + code + "m" + s + "\x1b[0m"
}

// Finding is the result as the console shows it: the rule, what was seen, the
// wire, and how to run it again.
func (r Result) Finding() string { return r.heading(r.Rule, false) + r.details() }

func (r Result) heading(subject string, colour bool) string {
	return r.Verdict.paint(fmt.Sprintf("%-5s", r.Verdict.Label()), colour) + " " + text.Printable(subject) + "\n"
}

func (r Result) details() string {
	lines := []string{r.Statement, r.Message, text.Field("reason", r.Reason)}
	for _, entry := range r.Excerpt {
		lines = append(lines, text.Clip(entry.String(), wireWidth))
	}
	// A message that holds the stderr already is the diagnosis of a bad target.
	if stderr := text.Field("stderr", r.Stderr); !strings.Contains(r.Message, stderr) {
		lines = append(lines, stderr)
	}
	lines = append(lines, text.Field("rerun", r.Rerun))
	body := strings.Join(slices.DeleteFunc(lines, func(line string) bool { return line == "" }), "\n")
	return indent + strings.ReplaceAll(text.Printable(body), "\n", "\n"+indent) + "\n"
}

// WriteText writes the findings and a summary. Rules that could not be run, or do
// not apply, for one and the same cause are told of once.
func (r Report) WriteText(w io.Writer, colour bool) error {
	var out strings.Builder
	for _, group := range r.byCause() {
		first, subject := leadOf(group)
		if first.Verdict == Known || first.Verdict == NotApplicable {
			first.Statement, first.Evidence, first.Rerun = "", Evidence{}, ""
		}
		out.WriteString("\n" + first.heading(subject, colour) + first.details())
	}
	out.WriteString("\n" + r.summary(colour) + "\n")
	_, err := io.WriteString(w, out.String())
	return err
}

// leadOf is the result that stands for a group, and the group's name.
func leadOf(group []Result) (lead Result, subject string) {
	if lead = group[0]; len(group) == 1 {
		return lead, lead.Rule
	}
	lead.Statement, lead.Basis = "", ""
	return lead, fmt.Sprintf("%d %s rules", len(group), lead.Role)
}

// byCause groups all but the passes, with what needs action last, nearest the prompt.
func (r Report) byCause() [][]Result {
	var groups [][]Result
	for _, verdict := range byUrgency {
		for _, result := range r.Results {
			if result.Verdict != verdict {
				continue
			}
			i := slices.IndexFunc(groups, func(group []Result) bool {
				return group[0].Verdict == verdict && group[0].Role == result.Role && group[0].Message == result.Message
			})
			if i >= 0 && (verdict == Error || verdict == NotApplicable) {
				groups[i] = append(groups[i], result)
			} else {
				groups = append(groups, []Result{result})
			}
		}
	}
	return groups
}

func (r Report) summary(colour bool) string {
	var counts []string
	for _, t := range r.tallies() {
		counts = append(counts, t.Verdict.paint(fmt.Sprintf("%d %s", t.Count, t.Verdict), colour))
	}
	summary := fmt.Sprintf("%s in %.1fs", text.Count(len(r.Results), "rule"), r.Seconds)
	if counts != nil {
		summary += ": " + strings.Join(counts, ", ")
	}
	return strings.Join(append([]string{summary}, r.caveats()...), "\n")
}

// caveats are what the counts alone do not tell.
func (r Report) caveats() (sentences []string) {
	if r.Unfinished {
		sentences = append(sentences, "The run did not finish.")
	}
	if r.Part != nil && r.Part.Count > 1 {
		sentences = append(sentences, fmt.Sprintf("This is shard %v. The verdict on the whole run comes from merging the shards' reports.", r.Part.Shard))
	}
	switch {
	case r.isEmptyRun():
		sentences = append(sentences, "No rule was exercised, so this is not a pass.")
	case r.Strict && r.Count(Warn) > 0:
		sentences = append(sentences, "The run is strict, so a warning fails it.")
	}
	return sentences
}
