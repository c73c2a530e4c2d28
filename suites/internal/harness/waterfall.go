package harness

import (
	"cmp"
	"regexp"
	"slices"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/peerproof/peerproof/collector"
	"github.com/peerproof/peerproof/fakes/transcript"
	"github.com/peerproof/peerproof/internal/text"
	"github.com/peerproof/peerproof/suites/report"
)

// The evidence keeps this much of the telemetry.
const (
	maxRecords        = 200
	maxTelemetryBytes = 128 << 10
	maxAttributes     = 32
)

// relevance decides which records are kept when not all fit.
type relevance int

const (
	leaking relevance = iota
	// ofOurTrace is a record whose trace id is in the transcript.
	ofOurTrace
	unrelated
)

// record is a span or an event, as a candidate for the evidence.
type record struct {
	relevance relevance
	bytes     int
	kept      bool
	// parent is the span above, if that has arrived.
	parent *record
	// Either span or event is set.
	span  *report.Span
	event report.Event
}

// recordList holds each record after its parent.
type recordList struct {
	c *Case
	// ours holds the trace ids that the transcript names.
	ours    map[string]bool
	records []*record
}

var traceID = regexp.MustCompile(`\b[0-9a-f]{32}\b`)

func (c *Case) telemetry(entries []transcript.Entry) report.Telemetry {
	list := &recordList{c: c, ours: map[string]bool{}}
	for _, entry := range entries {
		for _, id := range traceID.FindAllString(entry.Text, -1) {
			list.ours[id] = true
		}
	}
	logs, placed := c.Collector.Logs(), map[collector.Log]bool{}
	for _, root := range c.Collector.Trees() {
		list.addTree(root, nil, placed)
	}
	for _, log := range logs {
		if !placed[log] {
			list.addLog(log, nil)
		}
	}
	list.choose()
	return list.assemble()
}

func (l *recordList) addTree(tree *collector.Tree, parent *record, placed map[collector.Log]bool) {
	span := tree.Span
	added, name, attributes := l.add(parent, span.TraceID(), span.Name(), span.Attributes(),
		report.Attribute{Key: "(status)", Value: span.Status().Message()}, report.Attribute{Key: "(trace state)", Value: span.TraceState().AsRaw()})
	added.span = &report.Span{
		Name: name, Trace: span.TraceID().String(), ID: span.SpanID().String(), Parent: span.ParentSpanID().String(),
		Start: l.seconds(span.StartTimestamp(), span.EndTimestamp()), End: l.seconds(span.EndTimestamp(), span.StartTimestamp()),
		Failed: span.Status().Code() == ptrace.StatusCodeError, Attributes: attributes,
	}
	for _, log := range tree.Logs {
		placed[log] = true
		l.addLog(log, added)
	}
	for _, event := range span.Events().All() {
		inner, name, attributes := l.add(added, span.TraceID(), event.Name(), event.Attributes())
		inner.event = report.Event{Name: name, Seconds: l.seconds(event.Timestamp(), span.StartTimestamp()), Attributes: attributes}
	}
	for _, child := range tree.Children {
		l.addTree(child, added, placed)
	}
}

func (l *recordList) addLog(log collector.Log, parent *record) {
	fields := []report.Attribute{{Key: "(body)", Value: log.Body().AsString()}}
	if parent == nil {
		fields = append(fields, report.Attribute{Key: "(trace)", Value: log.TraceID().String()}, report.Attribute{Key: "(span)", Value: log.SpanID().String()})
	}
	added, name, attributes := l.add(parent, log.TraceID(), log.Event(), log.Attributes(), fields...)
	added.event = report.Event{Name: name, Seconds: l.seconds(log.Timestamp(), log.ObservedTimestamp()), IsLog: true, Attributes: attributes}
}

// seconds takes the first of the times that is set.
func (l *recordList) seconds(times ...pcommon.Timestamp) float64 {
	if cmp.Or(times...) == 0 {
		return 0
	}
	return l.c.Transcript.Seconds(cmp.Or(times...).AsTime())
}

// add lists a record, and returns its name and attributes as the evidence shows them.
func (l *recordList) add(parent *record, trace pcommon.TraceID, name string, attributes pcommon.Map, fields ...report.Attribute) (*record, string, []report.Attribute) {
	added := &record{parent: parent, relevance: unrelated}
	l.records = append(l.records, added)
	name, leaks := l.c.show(name)
	fields = slices.DeleteFunc(fields, func(field report.Attribute) bool { return field.Value == "" })
	for key, value := range attributes.All() {
		fields = append(fields, report.Attribute{Key: key, Value: value.AsString()})
	}
	var shown []report.Attribute
	for _, field := range fields {
		key, inKey := l.c.show(field.Key)
		value, inValue := l.c.show(field.Value)
		// The first leak is shown wherever it stands.
		if len(shown) < maxAttributes || (!leaks && (inKey || inValue)) {
			shown, added.bytes = append(shown, report.Attribute{Key: key, Value: value}), added.bytes+len(key)+len(value)
		}
		leaks = leaks || inKey || inValue
	}
	if more := len(fields) - len(shown); more > 0 {
		shown = append(shown, report.Attribute{Key: "(left out)", Value: text.Count(more, "attribute")})
	}
	if added.bytes += len(name); leaks {
		added.relevance = leaking
	} else if l.ours[trace.String()] {
		added.relevance = ofOurTrace
	}
	return added, name, shown
}

// choose keeps the most relevant records that fit. A span is as relevant as what is below it.
func (l *recordList) choose() {
	for _, r := range slices.Backward(l.records) {
		if r.parent != nil {
			r.parent.relevance = min(r.parent.relevance, r.relevance)
		}
	}
	ranked := slices.SortedStableFunc(slices.Values(l.records), func(a, b *record) int { return cmp.Compare(a.relevance, b.relevance) })
	bytes := 0
	for _, r := range ranked[:min(len(ranked), maxRecords)] {
		bytes += r.bytes
		r.kept = bytes <= maxTelemetryBytes
	}
}

func (l *recordList) assemble() (telemetry report.Telemetry) {
	var spans []*report.Span
	for _, r := range l.records {
		switch {
		case !r.kept:
			telemetry.LeftOut++
		case r.span != nil:
			if spans = append(spans, r.span); r.parent != nil {
				r.span.Depth = r.parent.span.Depth + 1
			}
		case r.parent != nil:
			r.parent.span.Events = append(r.parent.span.Events, r.event)
		default:
			telemetry.Logs = append(telemetry.Logs, r.event)
		}
	}
	byTime := func(a, b report.Event) int { return cmp.Compare(a.Seconds, b.Seconds) }
	for _, span := range spans {
		slices.SortStableFunc(span.Events, byTime)
		telemetry.Spans = append(telemetry.Spans, *span)
	}
	slices.SortStableFunc(telemetry.Logs, byTime)
	return telemetry
}
