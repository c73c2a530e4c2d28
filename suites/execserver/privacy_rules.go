package execserver

import (
	"context"
	"slices"
	"strings"

	"github.com/google/uuid"
	. "github.com/onsi/gomega"

	"github.com/peerproof/peerproof/collector"
	"github.com/peerproof/peerproof/fakes/caller"
	"github.com/peerproof/peerproof/fakes/orchestrator"
	"github.com/peerproof/peerproof/spec"
	"github.com/peerproof/peerproof/spec/execwire"
	"github.com/peerproof/peerproof/spec/jsonrpc"
	"github.com/peerproof/peerproof/suites/internal/harness"
)

var everySignal = []collector.Signal{collector.Logs, collector.Traces, collector.Metrics}

var _ = rule("exec-server/privacy/logs-carry-no-payload", func(ctx context.Context, t *server) {
	t.OnEachTransportWithPayloads(ctx, func(planted *planted) {
		t.Flush(ctx, collector.Logs)

		t.ExpectNoLeaks(slices.Concat(planted.processIDs, planted.payloads), collector.Logs)
	})
})

var _ = rule("exec-server/privacy/logs-have-no-body", func(ctx context.Context, t *server) {
	t.PlantPayloads(ctx)
	c := t.clients[0]
	if t.Program.Has(spec.Sandbox) {
		c.Start(ctx, within(t.ReadOnly(), t.Shell(deniedWrite, "file"))).Finish(ctx)
		t.expected = append(t.expected, deniedEvent)
	}
	if t.HasProxy() {
		p := c.StartProxied(ctx, listing())
		p.DenyOnce(ctx, t.NewSite(nil))
		p.End(ctx)
		t.expected = append(t.expected, policyEvent)
	}
	t.Collect(ctx, collector.Logs)

	for _, event := range append([]string{startEvent, exitEvent, spawnFailedEvent}, t.expected...) {
		t.ExpectNoBody(event)
	}
})

// ExpectNoBody judges every log of an event that the case has provoked.
func (t *server) ExpectNoBody(event string) {
	if len(t.Events(event)) == 0 {
		t.Doubt("the proof of presence is missing: no %s log reached the collector", event)
	}
	for _, record := range t.Events(event) {
		Expect(record.Body().AsString()).To(be(""), "the body of a %s log", event)
	}
}

var _ = rule("exec-server/privacy/spans-carry-no-payload", func(ctx context.Context, t *server) {
	t.OnEachTransportWithPayloads(ctx, func(planted *planted) {
		t.Flush(ctx, collector.Traces, collector.Metrics)

		t.ExpectNoLeaks(slices.Concat(planted.payloads, planted.errorText), collector.Traces, collector.Metrics)
	})
})

var _ = rule("exec-server/privacy/stderr-carries-no-payload", func(ctx context.Context, t *server) {
	t.OnEachTransportWithPayloads(ctx, func(planted *planted) {
		t.Flush(ctx)

		t.process.ExpectNoLeaksOnStderr(slices.Concat(planted.processIDs, planted.payloads))
	})
}, harness.NeedsLaunch)

var _ = rule("exec-server/privacy/spans-carry-no-process-id", func(ctx context.Context, t *server) {
	t.OnEachTransportWithPayloads(ctx, func(planted *planted) {
		t.Flush(ctx, collector.Traces, collector.Metrics)

		t.ExpectNoLeaks(planted.processIDs, collector.Traces, collector.Metrics)
	})
})

var _ = rule("exec-server/privacy/unknown-method-is-not-exported", func(ctx context.Context, t *server) {
	var canaries harness.Canaries
	t.Connect(ctx).Answered(ctx, canaries.New("the method of a request"), nil, orchestrator.Under(caller.New()))
	t.Flush(ctx, everySignal...)

	t.ExpectNoLeaks(canaries)
})

var _ = rule("exec-server/privacy/envelope-is-not-exported", func(ctx context.Context, t *server) {
	var canaries harness.Canaries
	c, traced := t.Dial(ctx), orchestrator.Under(caller.New())
	decode[struct{}](t, c.Call(ctx, execwire.MethodInitialize, execwire.InitializeParams{ClientName: canaries.New("initialize, params.clientName")}, traced))
	c.Initialized()
	started := c.Start(ctx, t.Shell(waitForLine), traced, orchestrator.WithID(jsonrpc.StringID(canaries.New("the id of a request"))))
	input := execwire.WriteParams{ProcessID: started.ID, Data: []byte("\n"), WriteID: canaries.New("process/write, params.writeId")}
	decode[execwire.WriteResult](t, c.Call(ctx, execwire.MethodWrite, input, traced))
	started.Finish(ctx)
	c.Call(ctx, execwire.MethodRead, edited(execwire.ReadParams{}, "afterSeq", quoted(canaries.New("params of the wrong type"))), traced)
	c.SendFrames(false, []byte("{"+canaries.New("a message that is not JSON")))
	c.Barrier(ctx)
	t.Flush(ctx, everySignal...)

	t.ExpectNoLeaks(canaries)
})

var _ = rule("exec-server/privacy/invalid-identity-is-dropped", func(ctx context.Context, t *server) {
	var canaries harness.Canaries
	upper, forbidden := caller.New(), caller.New()
	upper.TraceID = "ABCDEF" + strings.ToUpper(upper.TraceID[6:])
	canaries.Add("a traceparent in upper case", strings.ToLower(upper.TraceID))
	canaries.Add("a traceparent of version ff", forbidden.TraceID)
	c := t.Connect(ctx)
	var threads []string
	for _, traceparent := range []string{
		"", canaries.New("a traceparent that is free text"), upper.Traceparent(), "ff" + forbidden.Traceparent()[2:],
		caller.Span{TraceID: strings.Repeat("0", 32), SpanID: upper.SpanID, Sampled: true}.Traceparent(),
	} {
		id := identity{Thread: uuid.NewString(), ToolCall: canaries.New("a tool call id with a newline") + "\n"}
		var options []orchestrator.Option
		if traceparent != "" {
			options = append(options, orchestrator.WithTrace(jsonrpc.Trace{Parent: traceparent}))
		}
		c.Run(ctx, id.on(t.Shell("true")), options...)
		threads = append(threads, id.Thread)
	}
	t.Flush(ctx, collector.Logs)

	t.ExpectNoLeaks(canaries)
	for _, record := range t.LifecycleOf(threads...) {
		Expect(attributesOf(record).only("launch.trace_id", "launch.span_id", "tool.call_id")).To(be(attributes{}), "the identity on a %s log", record.Event())
	}
})

// LifecycleOf finds the start and exit logs of some conversations, for a case that
// judges what they lack.
func (t *server) LifecycleOf(threads ...string) []collector.Log {
	records := slices.DeleteFunc(slices.Concat(t.Events(startEvent), t.Events(exitEvent)), func(record collector.Log) bool {
		return !slices.Contains(threads, record.Attr("conversation.id"))
	})
	if len(records) < 2*len(threads) {
		t.Doubt("the proof of presence is missing: not every process has a start and an exit log with its conversation.id")
	}
	return records
}

var _ = rule("exec-server/privacy/client-cannot-set-executor", func(ctx context.Context, t *server) {
	var canaries harness.Canaries
	c, id, start := t.Connect(ctx), newIdentity(), t.Shell("true")
	var params any = id.on(start)
	for _, field := range []string{"executorRegistrationId", "environmentId", "metadata.executorRegistrationId", "metadata.environmentId"} {
		params = edited(params, field, quoted(canaries.New("process/start, params."+field)))
	}
	Expect(c.Call(ctx, execwire.MethodStart, params, id.trace())).To(succeed())
	t.started++
	c.Child(start.ProcessID).Finish(ctx)
	t.Flush(ctx, collector.Logs)

	t.ExpectNoLeaks(canaries)
	for _, record := range t.LifecycleOf(id.Thread) {
		Expect(attributesOf(record).only("executor.environment_id", "executor.registration_id")).To(be(attributes{}), "the executor on a %s log", record.Event())
	}
})

var _ = rule("exec-server/privacy/spawn-failure-has-no-text", func(ctx context.Context, t *server) {
	id, planted := newIdentity(), &planted{}
	planted.failToSpawn(ctx, t.Connect(ctx), id)
	t.Collect(ctx, collector.Logs)

	t.ExpectNoLeaks(slices.Concat(planted.payloads, planted.errorText), collector.Logs)
	Expect(attributesOf(t.OneEvent(id, spawnFailedEvent))).To(be(id.eventAttributes(spawnFailedEvent)), "the attributes of the log")
	for _, event := range []string{startEvent, exitEvent} {
		Expect(len(t.EventsOf(id, event))).To(be(0), "how many %s logs the failed spawn has", event)
	}
})
