package execserver

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	. "github.com/onsi/gomega"

	"github.com/peerproof/peerproof/collector"
	"github.com/peerproof/peerproof/fakes/caller"
	"github.com/peerproof/peerproof/fakes/orchestrator"
	"github.com/peerproof/peerproof/spec"
	"github.com/peerproof/peerproof/spec/execwire"
)

// The names are written out, so that a mistake in the constants that the reference
// uses cannot hide behind itself.
const (
	startEvent       = "codex.exec_server.process_start"
	exitEvent        = "codex.exec_server.process_exit"
	spawnFailedEvent = "codex.exec_server.process_spawn_failed"
	deniedEvent      = "codex.exec_server.sandbox_denied"
	policyEvent      = "codex.network_proxy.policy_decision"
)

// attributes maps a name to its type and value, as in: int 3
type attributes map[string]string

func str(value string) string { return "string " + value }

func attributesOf(record collector.Log) attributes {
	all := attributes{}
	for name, value := range record.Attributes().All() {
		all[name] = strings.Replace(strings.ToLower(value.Type().String()), "str", "string", 1) + " " + value.AsString()
	}
	return all
}

func (a attributes) only(names ...string) attributes {
	some := attributes{}
	for _, name := range names {
		if value, present := a[name]; present {
			some[name] = value
		}
	}
	return some
}

// identity is all that a request can say about who sent it.
type identity struct {
	caller.Span
	Thread, ToolCall string
}

var identityAttributes = []string{"launch.trace_id", "launch.span_id", "conversation.id", "tool.call_id"}

func newIdentity() identity {
	return identity{Span: caller.New(), Thread: uuid.NewString(), ToolCall: "call_" + shortID()}
}

func (id identity) on(params execwire.StartParams) execwire.StartParams {
	params.Metadata = &execwire.Metadata{ThreadID: &id.Thread, ToolCallID: &id.ToolCall}
	return params
}

func (id identity) trace() orchestrator.Option { return orchestrator.Under(id.Span) }

func (id identity) attributes() attributes {
	return attributes{
		"launch.trace_id": str(id.TraceID), "launch.span_id": str(id.SpanID), "conversation.id": str(id.Thread), "tool.call_id": str(id.ToolCall),
	}
}

// eventAttributes is all that a process event has when there is no sandbox.
func (id identity) eventAttributes(event string) attributes {
	all := id.attributes()
	all["event.name"], all["sandbox.type"] = str(event), str("None")
	return all
}

func (id identity) exitAttributes(code int, terminationRequested bool) attributes {
	all := id.eventAttributes(exitEvent)
	all["process.exit_code"], all["process.termination_requested"] = fmt.Sprint("int ", code), fmt.Sprint("bool ", terminationRequested)
	return all
}

// owns goes by any part of the identity, so that a log with one wrong part is still found.
func (id identity) owns(record collector.Log) bool {
	return record.Attr("launch.trace_id") == id.TraceID || record.Attr("conversation.id") == id.Thread || record.Attr("tool.call_id") == id.ToolCall
}

// StartAs starts a process with a launch identity.
func (c *client) StartAs(ctx context.Context, id identity, params execwire.StartParams) *child {
	return c.Start(ctx, id.on(params), id.trace())
}

// Events returns the logs of one event.
func (t *server) Events(event string) []collector.Log {
	return slices.DeleteFunc(t.Collector.Logs(), func(record collector.Log) bool { return record.Event() != event })
}

// EventsOf returns the logs of one event for one launch.
func (t *server) EventsOf(id identity, event string) []collector.Log {
	return slices.DeleteFunc(t.Events(event), func(record collector.Log) bool { return !id.owns(record) })
}

// OneEvent breaks the rule unless the launch has exactly one such log.
func (t *server) OneEvent(id identity, event string) collector.Log {
	records := t.EventsOf(id, event)
	Expect(len(records)).To(be(1), "how many %s logs name the launch's trace, conversation or tool call", event)
	return records[0]
}

// Spans returns the spans of one name in the caller's trace.
func (t *server) Spans(under caller.Span, name string) []collector.Span {
	return slices.DeleteFunc(t.Collector.Spans(), func(span collector.Span) bool {
		return span.TraceID().String() != under.TraceID || span.Name() != name
	})
}

// OneSpan breaks the rule unless the caller has exactly one such span, as its child.
func (t *server) OneSpan(under caller.Span, name string) collector.Span {
	spans := t.Spans(under, name)
	Expect(len(spans)).To(be(1), "how many %s spans are in the caller's trace", name)
	Expect(spans[0].ParentSpanID().String()).To(be(under.SpanID), "the parent of the %s span, which is the caller", name)
	return spans[0]
}

// Flush is Drain for a case that starts no other server: the collector takes no more.
func (t *server) Flush(ctx context.Context, signals ...collector.Signal) {
	t.Drain(ctx, signals...)
	t.Collector.Close()
}

// Drain gets everything out of the server, once the case's processes have all ended.
// It ends the connections, runs one last process and waits for that one's records
// of the given signals, and stops the server if it is ours. If a record does not
// come, the case can no longer pass.
func (t *server) Drain(ctx context.Context, signals ...collector.Signal) {
	last := t.clients[0]
	if t.Transport != spec.Stdio {
		for _, c := range t.clients {
			c.Drop(ctx)
		}
		last = t.Connect(ctx)
	}
	sentinel, since := newIdentity(), time.Now()
	last.StartAs(ctx, sentinel, t.Shell("true")).Finish(ctx)

	// An attached server also exports the records of others, so only ids count there.
	for _, signal := range signals {
		switch signal {
		case collector.Logs:
			t.awaitLogs(ctx, sentinel)
		case collector.Traces:
			t.AwaitExport(ctx, "a span of the last process/start", func() bool {
				return slices.ContainsFunc(t.Collector.Spans(), func(span collector.Span) bool {
					return span.TraceID().String() == sentinel.TraceID || (!t.Attached() && !span.StartTimestamp().AsTime().Before(since))
				})
			})
		case collector.Metrics:
			t.AwaitLaterMetrics(ctx, since)
		}
	}
	if !t.Attached() {
		t.AskToStop(ctx)
		t.process.AwaitFlush(ctx)
	}
}

func (t *server) awaitLogs(ctx context.Context, sentinel identity) {
	t.AwaitExport(ctx, fmt.Sprintf("a %s log for each process", exitEvent), func() bool {
		return len(t.Events(exitEvent)) >= t.started && (!t.Attached() || len(t.EventsOf(sentinel, exitEvent)) > 0)
	})
	for _, event := range t.expected {
		t.AwaitExport(ctx, fmt.Sprintf("a %s log", event), func() bool { return len(t.Events(event)) > 0 })
	}
}

// Collect is Flush for a case that judges the records, not their absence.
func (t *server) Collect(ctx context.Context, signals ...collector.Signal) {
	t.Flush(ctx, signals...)
	t.RequireExports()
}
