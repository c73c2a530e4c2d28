package collector

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/peerproof/peerproof/internal/text"
)

// Watch writes log events, span trees, metric names, refused requests and leaks to
// w as they come, from the first request on. It returns once the collector is
// closed and all is written. A value that holds a secret is shown as "[withheld]".
// A slow writer does not delay exporters.
func (c *Collector) Watch(w io.Writer, secrets ...Secret) error {
	search, err := newLeakSearch(secrets)
	if err != nil {
		return err
	}
	v := liveView{search: search, names: map[spanID]string{}, children: map[spanID][]Span{}}
	for shown, toldOfLoss := 0, false; ; {
		var requests []Request
		var lost error
		var stopped bool
		_ = c.mu.Until(context.Background(), func() bool { // It fails only if the context ends.
			requests, lost, stopped = c.requests, c.lost, c.stopped
			return len(requests) > shown || stopped || (lost != nil && !toldOfLoss)
		})
		for ; shown < len(requests) && err == nil; shown++ {
			_, err = w.Write(v.request(shown, &requests[shown]))
		}
		if lost != nil && !toldOfLoss && err == nil {
			toldOfLoss = true
			_, err = fmt.Fprintln(w, "LOST ", lost)
		}
		if stopped || err != nil {
			return err
		}
	}
}

// liveView turns requests into lines.
type liveView struct {
	search *leakSearch
	out    bytes.Buffer
	// Spans end before their parents, so a tree often comes in several exports.
	names    map[spanID]string
	children map[spanID][]Span
}

func (v *liveView) request(index int, request *Request) []byte {
	v.out.Reset()
	switch {
	case request.Problem != "":
		v.line("refused a request with %d: %s", request.Status, request.Problem)
	case request.counts && request.recordCount > 0:
		v.records(request)
	}
	if before := len(v.search.leaks); v.search.matcher.suspects(request) {
		v.search.request(index, request)
		for _, leak := range v.search.leaks[before:] {
			v.line("LEAK  %s", leak)
		}
	}
	return v.out.Bytes()
}

// line checks the whole, since harmless pieces could add up to a secret.
func (v *liveView) line(format string, args ...any) {
	line := (&Locator{v.search.matcher}).Withhold(fmt.Sprintf(format, args...))
	v.out.WriteString(strings.ReplaceAll(text.Printable(line), "\n", `\n`) + "\n")
}

func (v *liveView) records(request *Request) {
	_, records, clean := v.search.matcher.redact(request)
	if !clean {
		v.line("an export was %v", ErrLeftOut)
	}
	for _, record := range records.logs {
		v.log(record)
	}
	v.spans(records.spans)
	for _, metric := range records.metrics {
		v.line("metric %s (%s)", shorten(metric.Name()), strings.ToLower(metric.Type().String()))
	}
}

func (v *liveView) log(record Log) {
	when := cmp.Or(record.Timestamp(), record.ObservedTimestamp())
	words := []string{shorten(record.SeverityText()), shorten(record.Event())}
	if when != 0 {
		words = slices.Insert(words, 0, when.AsTime().Local().Format("15:04:05.000"))
	}
	if body := record.Body().AsString(); body != "" {
		words = append(words, strconv.Quote(shorten(body)))
	}
	words = slices.DeleteFunc(words, func(word string) bool { return word == "" })
	v.line("log   %s%s", strings.Join(words, " "), describe(record.Attributes(), "event.name"))
}

// spans draws the new spans, with those that came earlier below them by name only.
func (v *liveView) spans(arrived []Span) {
	// Redrawing without bound would make a long chain cost its square.
	const mostRedrawn = 200
	drawn, isNew := slices.Clone(arrived), map[spanID]bool{}
	for _, span := range arrived {
		isNew[span.id()] = true
	}
	for i := 0; i < len(drawn) && len(drawn) < len(arrived)+mostRedrawn; i++ {
		earlier := v.children[drawn[i].id()]
		for _, child := range earlier[:min(len(earlier), mostRedrawn)] {
			if _, listed := isNew[child.id()]; !listed {
				drawn, isNew[child.id()] = append(drawn, child), false
			}
		}
	}
	for _, span := range arrived {
		if v.names[span.id()] = shorten(span.Name()); !span.ParentSpanID().IsEmpty() {
			v.children[span.parent()] = append(v.children[span.parent()], outline(span))
		}
	}
	for _, tree := range link(drawn, nil) {
		v.heading(tree.Span)
		tree.walk(1, func(node *Tree, indent string) {
			if span := node.Span; isNew[span.id()] {
				v.span(span, indent)
			} else {
				v.line("%s%s (shown above)", indent, span.Name())
			}
		})
	}
}

// outline is what redrawing needs. Keeping the span would keep its whole export.
func outline(span Span) Span {
	small := ptrace.NewSpan()
	small.SetName(strings.Clone(shorten(span.Name())))
	small.SetTraceID(span.TraceID())
	small.SetSpanID(span.SpanID())
	small.SetParentSpanID(span.ParentSpanID())
	small.SetStartTimestamp(span.StartTimestamp())
	return Span{Span: small}
}

func (v *liveView) heading(root Span) {
	switch parent, seen := v.names[root.parent()]; {
	case root.ParentSpanID().IsEmpty():
		v.line("trace %s", root.TraceID())
	case seen:
		v.line("trace %s, under %s", root.TraceID(), parent)
	default:
		v.line("trace %s, under a span that has not come (%s)", root.TraceID(), root.ParentSpanID())
	}
}

func (v *liveView) span(span Span, indent string) {
	took := span.EndTimestamp().AsTime().Sub(span.StartTimestamp().AsTime()).Round(time.Microsecond)
	failure := ""
	if span.Status().Code() == ptrace.StatusCodeError {
		failure = " ERROR " + strconv.Quote(shorten(span.Status().Message()))
	}
	v.line("%s%s %v%s%s", indent, shorten(span.Name()), took, failure, describe(span.Attributes(), ""))
	for _, event := range span.Events().All() {
		v.line("%s  event %s%s", indent, shorten(event.Name()), describe(event.Attributes(), ""))
	}
}

func describe(attributes pcommon.Map, except string) string {
	var out strings.Builder
	for key, value := range attributes.All() {
		shown := shorten(value.AsString())
		if value.Type() == pcommon.ValueTypeStr && (shown == "" || strings.ContainsAny(shown, " \t\n\"=")) {
			shown = strconv.Quote(shown)
		}
		if key != except {
			fmt.Fprintf(&out, " %s=%s", shorten(key), shown)
		}
	}
	return out.String()
}

func shorten(value string) string { return text.Clip(value, 120) }
