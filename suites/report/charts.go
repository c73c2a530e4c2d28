package report

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/peerproof/peerproof/fakes/transcript"
	"github.com/peerproof/peerproof/internal/text"
)

// chart is rows on one axis of time: a trace's waterfall, or the teardown.
type chart struct {
	Title    string
	From, To float64
	Rows     []row
	// Lines are drawn across all the rows.
	Lines []row
	// moments, if set, are all the rows' times in order, and the axis is then not linear.
	moments []float64
}

// row is a bar or, if Point is set, an instant.
type row struct {
	Name       marked
	Depth      int
	Start, End float64
	Point      bool
	// Class gives the colour, and Tag is a word before the name.
	Class, Tag string
	// Note stands at the end of the row.
	Note       string
	Attributes []markedAttribute
}

type markedAttribute struct{ Key, Value marked }

// Leaks reports whether a leak is marked in the attribute.
func (a markedAttribute) Leaks() bool { return a.Key.HasMark() || a.Value.HasMark() }

// Leaks reports whether a leak is marked in the row.
func (r row) Leaks() bool {
	return r.Name.HasMark() || slices.ContainsFunc(r.Attributes, markedAttribute.Leaks)
}

// Leaks reports whether a leak is marked in the chart.
func (c chart) Leaks() bool { return slices.ContainsFunc(c.Rows, row.Leaks) }

// Length is the time that the axis covers.
func (c chart) Length() float64 { return c.To - c.From }

// At places a time on the axis, in percent.
func (c chart) At(seconds float64) string {
	share := (seconds - c.From) / c.Length()
	if c.moments != nil {
		share = c.stretched(seconds) / c.stretched(c.To)
	}
	if math.IsNaN(share) {
		share = 0
	}
	return fmt.Sprintf("%.2f", 100*min(max(share, 0), 1))
}

// stretched draws each gap by the cube root of its length. A teardown is a few events
// within milliseconds and then a wait of seconds, and their order is what must show.
func (c chart) stretched(seconds float64) (distance float64) {
	for i := 1; i < len(c.moments) && c.moments[i] <= seconds; i++ {
		distance += math.Cbrt(c.moments[i] - c.moments[i-1])
	}
	return distance
}

func (c *chart) add(r row) {
	if c.Rows == nil {
		c.From, c.To = r.Start, r.Start
	}
	c.Rows, c.From, c.To = append(c.Rows, r), min(c.From, r.Start, r.End), max(c.To, r.Start, r.End)
}

// traceCharts gives each trace its own axis, since a span may be a millionth as long as
// its case. Those with a leak come first.
func traceCharts(telemetry Telemetry, m marker) []chart {
	const deepest = 12
	var charts []chart
	byTrace := map[string]int{}
	for _, span := range telemetry.Spans {
		if _, begun := byTrace[span.Trace]; !begun {
			byTrace[span.Trace], charts = len(charts), append(charts, chart{Title: "trace " + text.Printable(span.Trace)})
		}
		c, depth := &charts[byTrace[span.Trace]], min(max(span.Depth, 0), deepest)
		bar := row{Name: m.mark(span.Name), Depth: depth, Start: span.Start, End: span.End, Class: "span", Note: duration(span.End - span.Start)}
		if span.Failed {
			bar.Class, bar.Tag = "failed", "error"
		}
		bar.Attributes = m.attributes(slices.Concat(span.Attributes, []Attribute{{"(span)", span.ID}, {"(parent)", cmp.Or(span.Parent, "none")}}))
		c.add(bar)
		for _, event := range span.Events {
			c.add(eventRow(event, depth+1, m))
		}
	}
	if len(telemetry.Logs) > 0 {
		loose := chart{Title: "logs outside these spans"}
		for _, event := range telemetry.Logs {
			loose.add(eventRow(event, 0, m))
		}
		charts = append(charts, loose)
	}
	return leaksFirst(charts)
}

func eventRow(event Event, depth int, m marker) row {
	kind := "event"
	if event.IsLog {
		kind = "log"
	}
	return row{
		Name: m.mark(cmp.Or(event.Name, "(no name)")), Depth: depth, Start: event.Seconds, End: event.Seconds, Point: true,
		Class: kind, Tag: kind, Note: moment(event.Seconds), Attributes: m.attributes(event.Attributes),
	}
}

// attributes puts those with a leak first.
func (m marker) attributes(attributes []Attribute) []markedAttribute {
	var shown []markedAttribute
	for _, attribute := range attributes {
		shown = append(shown, markedAttribute{m.mark(attribute.Key), m.mark(attribute.Value)})
	}
	return leaksFirst(shown)
}

func leaksFirst[T interface{ Leaks() bool }](items []T) []T {
	var leaking, others []T
	for _, item := range items {
		if item.Leaks() {
			leaking = append(leaking, item)
		} else {
			others = append(others, item)
		}
	}
	return append(leaking, others...)
}

var (
	stopEvent = regexp.MustCompile(`\b(SIG[A-Z]+\d?|stdin)\b`)
	exitEvent = regexp.MustCompile(`exited with status|was killed by signal`)
)

// teardownChart has a bar for each process, and below them the events in order of time.
func teardownChart(timeline Timeline, m marker) *chart {
	if len(timeline.Processes) == 0 {
		return nil
	}
	c := &chart{Title: "not to scale: long waits are drawn shorter"}
	var points []row
	point := func(seconds float64, class, name string) {
		points = append(points, row{Name: m.mark(name), Start: seconds, End: seconds, Point: true, Class: class, Note: moment(seconds)})
	}
	for _, event := range timeline.Events {
		point(event.Seconds, classOf(event), strings.TrimPrefix(event.Peer+": "+event.Text, ": "))
	}
	for _, process := range timeline.Processes {
		name, fate := fmt.Sprintf("%s (pid %d)", process.Name, process.PID), text.Printable(string(process.Fate))
		c.add(row{Name: m.mark(name), Start: process.From, End: process.Until, Class: fate, Note: fate})
		// The exit of a launched program is among the events already.
		if process.Fate == Ended && process.Exit == "" {
			point(process.Until, "death", name+" is gone")
		} else if process.Fate == Survived {
			point(process.Until, "overdue", name+" is still running")
		}
	}
	slices.SortStableFunc(points, func(a, b row) int { return cmp.Compare(a.Start, b.Start) })
	for _, p := range points {
		if c.add(p); p.Class == "stop" || p.Class == "kill" {
			c.Lines = append(c.Lines, p)
		}
	}
	for _, r := range c.Rows {
		c.moments = append(c.moments, r.Start, r.End)
	}
	slices.Sort(c.moments)
	return c
}

// classOf goes by the words, since a role describes its events freely. Only a colour depends on it.
func classOf(event transcript.Entry) string {
	switch word := stopEvent.FindString(event.Text); {
	case strings.Contains(event.Text, "started "):
		return "event"
	case exitEvent.MatchString(event.Text):
		return "death"
	case strings.HasPrefix(event.Text, "due to end "):
		return "stop"
	case word == "SIGKILL":
		return "kill"
	case word != "":
		return "stop"
	default:
		return "event"
	}
}
