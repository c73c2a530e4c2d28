package report

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/peerproof/peerproof/fakes/transcript"
	"github.com/peerproof/peerproof/internal/text"
	"github.com/peerproof/peerproof/spec"
)

var (
	//go:embed page/page.html
	pageHTML string
	//go:embed page/page.css
	pageCSS string
	//go:embed page/page.js
	pageJS string
)

var pageTemplate = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("page").Funcs(template.FuncMap{
		"count": text.Count, "printable": text.Printable, "duration": duration, "moment": moment,
	}).Parse(pageHTML))
})

type page struct {
	Report
	Style      template.CSS
	Script     template.JS
	ScriptHash string

	Headline  string
	Shade     Verdict
	Caveats   []string
	Tallies   []tally
	Contracts []spec.Contract
	Roles     []roleRow
	Findings  []card
	Others    []card
}

// roleRow has the tallies of each of the page's contracts.
type roleRow struct {
	Role   spec.Role
	Target string
	Cells  [][]tally
}

// card is a result, or several that have one cause.
type card struct {
	Result
	Group []Result
	// Prefix and Name make up the title.
	Prefix, Name string
	Open         bool

	Seen       []field
	Leaked     []leakView
	Teardown   *chart
	Traces     []chart
	Wire       []wireRow
	StderrText marked
}

// field is a labelled line of a message.
type field struct {
	Label string
	Text  marked
}

type leakView struct {
	Leak
	Sample marked
}

type wireRow struct {
	transcript.Entry
	Text      marked
	Direction string
	Matters   bool
}

// WriteHTML writes one page that needs no network, and no script to be read. All that
// a target wrote is text in it, and its policy lets no script run but its own.
func (r Report) WriteHTML(w io.Writer) error {
	// A browser hashes the script with its line ends made plain.
	script := strings.ReplaceAll(pageJS, "\r\n", "\n")
	hash := sha256.Sum256([]byte(script))
	p := page{
		Report: r, Style: template.CSS(pageCSS), Script: template.JS(script), ScriptHash: base64.StdEncoding.EncodeToString(hash[:]),
		Caveats: r.caveats(), Tallies: r.tallies(),
	}
	p.Headline, p.Shade = r.headline()
	p.layOutMatrix()
	for i, group := range r.findings() {
		p.Findings = append(p.Findings, newCard(group))
		p.Findings[i].Open = i == 0
	}
	for _, result := range r.Results {
		if result.Verdict == Pass || result.Verdict == NotApplicable {
			p.Others = append(p.Others, newCard([]Result{result}))
		}
	}
	return pageTemplate().Execute(w, p)
}

func (p *page) layOutMatrix() {
	cells := p.cells()
	for _, c := range cells {
		if !slices.Contains(p.Contracts, c.Contract) {
			p.Contracts = append(p.Contracts, c.Contract)
		}
	}
	slices.SortStableFunc(p.Contracts, func(a, b spec.Contract) int {
		return slices.Index(spec.Contracts(), a) - slices.Index(spec.Contracts(), b)
	})
	for _, c := range cells {
		i := slices.IndexFunc(p.Roles, func(row roleRow) bool { return row.Role == c.Role })
		if i < 0 {
			i, p.Roles = len(p.Roles), append(p.Roles, roleRow{Role: c.Role, Target: p.Targets[c.Role], Cells: make([][]tally, len(p.Contracts))})
		}
		p.Roles[i].Cells[slices.Index(p.Contracts, c.Contract)] = c.tallies()
	}
}

func newCard(group []Result) card {
	lead, subject := leadOf(group)
	cut := strings.LastIndexByte(subject, '/') + 1
	c := card{Result: lead, Group: group, Prefix: subject[:cut], Name: subject[cut:]}
	m := newMarker(lead.Leaks)
	c.Teardown, c.Traces, c.StderrText = teardownChart(lead.Timeline, m), traceCharts(lead.Telemetry, m), m.mark(lead.Stderr)
	// A program that was only started has no teardown to show.
	if processes := lead.Timeline.Processes; len(processes) == 1 && processes[0].Fate == Running && c.Teardown.Lines == nil && lead.Contract != spec.Teardown {
		c.Teardown = nil
	}
	c.Seen = fieldsOf(lead.Message, m)
	// The leaks say the same and more, unless some did not fit.
	if len(lead.Leaks) >= strings.Count("\n"+lead.Message, "\nplanted ") && lead.Leaks != nil {
		c.Seen = slices.DeleteFunc(c.Seen, func(f field) bool { return f.Label == "planted" || f.Label == "found" })
	}
	for _, leak := range lead.Leaks {
		c.Leaked = append(c.Leaked, leakView{leak, m.mark(leak.Sample)})
	}
	entries := lead.Transcript
	if entries == nil {
		entries = lead.Excerpt
	}
	for _, entry := range entries {
		c.Wire = append(c.Wire, wireRow{
			Entry: entry, Text: m.mark(entry.Text), Matters: len(lead.Excerpt) < len(entries) && slices.Contains(lead.Excerpt, entry),
			Direction: map[transcript.Kind]string{transcript.Sent: "sent", transcript.Received: "received", transcript.Event: "event"}[entry.Kind],
		})
	}
	return c
}

// fieldsOf undoes [text.Field]. Any other line is a field with no label.
func fieldsOf(message string, m marker) (fields []field) {
	column := len(text.Field("label", "x")) - 1
	var labels, values []string
	for line := range strings.Lines(message) {
		label, value := "", strings.TrimSuffix(line, "\n")
		if len(value) > column {
			if word := strings.TrimSpace(value[:column]); text.Field(word, value[column:]) == value && !strings.Contains(word, " ") {
				label, value = word, value[column:]
			}
		}
		if label == "" && values != nil && (labels[len(labels)-1] == "" || strings.HasPrefix(line, " ")) {
			values[len(values)-1] += "\n" + value
		} else {
			labels, values = append(labels, label), append(values, value)
		}
	}
	for i, label := range labels {
		fields = append(fields, field{label, m.mark(values[i])})
	}
	return fields
}

// Cause says in one line why a rule was not judged, or is empty if it was.
func (c card) Cause() string {
	if c.Verdict != Error && c.Verdict != NotApplicable {
		return ""
	}
	line, _, _ := strings.Cut(c.Message, "\n")
	return line
}

// Opens tells which section shows best what the rule is about.
func (c card) Opens() string {
	switch {
	case c.Verdict == Error && c.Stderr != "", c.StderrText.HasMark():
		return "stderr"
	case c.Contract == spec.Teardown && c.Teardown != nil:
		return "teardown"
	case (c.Contract == spec.Spans || c.Contract == spec.Privacy) && c.Traces != nil:
		return "traces"
	default:
		return "wire"
	}
}

func moment(seconds float64) string { return fmt.Sprintf("%+.3fs", seconds) }

func duration(seconds float64) string {
	switch size := max(seconds, -seconds); {
	case size == 0:
		return "0"
	case size < 0.0009995:
		return fmt.Sprintf("%.3g µs", seconds*1e6)
	case size < 0.9995:
		return fmt.Sprintf("%.3g ms", seconds*1e3)
	default:
		return fmt.Sprintf("%.2f s", seconds)
	}
}
