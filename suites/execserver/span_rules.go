package execserver

import (
	"context"
	"slices"

	. "github.com/onsi/gomega"

	"github.com/peerproof/peerproof/collector"
	"github.com/peerproof/peerproof/fakes/caller"
	"github.com/peerproof/peerproof/fakes/orchestrator"
	"github.com/peerproof/peerproof/spec/execwire"
	"github.com/peerproof/peerproof/suites/internal/harness"
)

// ExpectIdentity judges the start and exit logs of a launch, which its exit code tells
// from the others.
func (t *server) ExpectIdentity(id identity, code string) {
	for _, event := range []string{startEvent, exitEvent} {
		Expect(attributesOf(t.OneEvent(id, event)).only(identityAttributes...)).To(be(id.attributes()), "the identity on the %s log", event)
	}
	Expect(t.OneEvent(id, exitEvent).Attr("process.exit_code")).To(be(code), "the exit code on the log with that identity")
}

// later is the trace of a request that comes after the launch.
func later() orchestrator.Option { return orchestrator.Under(caller.New()) }

var _ = rule("exec-server/spans/logs-keep-launch-identity", func(ctx context.Context, t *server) {
	one, two := t.Connect(ctx), t.Connect(ctx)
	a, b, c := newIdentity(), newIdentity(), newIdentity()
	first := one.StartAs(ctx, a, withID("shared", t.Shell(waitForLine+"; exit 1")))
	second := two.StartAs(ctx, b, withID("shared", t.Shell(idle)))
	one.StartAs(ctx, c, t.Shell("exit 3")).Finish(ctx)
	first.Read(ctx, execwire.ReadParams{}, later())
	first.Type(ctx, "\n", later()).Finish(ctx)
	second.Terminate(ctx, later())
	killed := harness.Show(exitCode(second.Finish(ctx)))
	t.Collect(ctx, collector.Logs)

	t.ExpectIdentity(a, "1")
	t.ExpectIdentity(b, killed)
	t.ExpectIdentity(c, "3")
}, overWebSocket)

var _ = rule("exec-server/spans/launch-identity-survives-resume", func(ctx context.Context, t *server) {
	old, before, after := t.Connect(ctx), newIdentity(), newIdentity()
	started := old.StartAs(ctx, before, t.Shell(waitForLine+"; exit 1"))
	old.Drop(ctx)
	c := t.Resume(ctx, old)
	c.StartAs(ctx, after, t.Shell("exit 2")).Finish(ctx)
	c.Child(started.ID).Type(ctx, "\n", later()).AwaitExit(ctx)
	t.Collect(ctx, collector.Logs)

	t.ExpectIdentity(before, "1")
	t.ExpectIdentity(after, "2")
}, overWebSocket)

var _ = rule("exec-server/spans/unsampled-launch-correlates-logs", func(ctx context.Context, t *server) {
	t.Launch(ctx, harness.Launch{LogsOnly: true})
	id := newIdentity()
	id.Sampled = false
	t.Connect(ctx).StartAs(ctx, id, t.Shell("exit 1")).Finish(ctx)
	t.Collect(ctx, collector.Logs)

	t.ExpectIdentity(id, "1")
}, harness.NeedsLaunch)

var _ = rule("exec-server/spans/launch-span-ends-before-exit", func(ctx context.Context, t *server) {
	id := newIdentity()
	started := t.Connect(ctx).StartAs(ctx, id, t.Shell(waitForLine))
	early := t.Collector.Wait(t.Within(ctx, t.Wait.Export), func() bool { return len(t.Spans(id.Span, "process/start")) > 0 }) == nil
	if decode[execwire.ReadResult](t, started.Read(ctx, execwire.ReadParams{})).Exited {
		t.Unmet("the process ended before it was sent its line")
	}
	started.Type(ctx, "\n").Finish(ctx)
	t.Collect(ctx, collector.Traces)

	t.OneSpan(id.Span, "process/start")
	if !early {
		t.Broken(harness.Mismatch("the process/start span while the process runs", "it was exported only after the exit"))
	}
})

// RunTraced runs one process with a launch identity, and collects its logs and spans.
func (t *server) RunTraced(ctx context.Context) identity {
	id := newIdentity()
	t.Connect(ctx).StartAs(ctx, id, t.Shell(waitForLine)).Type(ctx, "\n", later()).Finish(ctx)
	t.Collect(ctx, collector.Logs, collector.Traces)
	return id
}

var _ = rule("exec-server/spans/process-span-is-a-sibling", func(ctx context.Context, t *server) {
	id := t.RunTraced(ctx)
	exit := t.OneEvent(id, exitEvent)
	spans := slices.DeleteFunc(t.Collector.Spans(), func(span collector.Span) bool {
		return span.TraceID() != exit.TraceID() || span.SpanID() != exit.SpanID()
	})

	Expect(len(spans)).To(be(1), "how many exported spans have the exit log's span id %q", exit.SpanID())
	Expect(spans[0].Name()).To(be("codex.exec_server.process"), "the name of the exit log's span")
	Expect(spans[0].TraceID().String()).To(be(id.TraceID), "its trace, which is the caller's")
	Expect(spans[0].ParentSpanID().String()).To(be(id.SpanID), "its parent, which is the caller")
})

var _ = rule("exec-server/spans/logs-belong-to-their-spans", func(ctx context.Context, t *server) {
	id := t.RunTraced(ctx)

	for _, event := range []string{startEvent, exitEvent} {
		record := t.OneEvent(id, event)
		Expect(record.TraceID().String()).To(be(id.TraceID), "the trace of the %s log, which is the caller's", event)
		Expect(record.SpanID().String()).NotTo(be(id.SpanID), "the span of the %s log, against the caller's", event)
		Expect(record.SpanID().String()).NotTo(be(""), "the span of the %s log", event)
	}
	Expect(t.OneEvent(id, startEvent).SpanID().String()).
		To(be(t.OneSpan(id.Span, "process/start").SpanID().String()), "the span of the start log, which is process/start")
})

var _ = rule("exec-server/spans/lifecycle-attributes-are-exact", func(ctx context.Context, t *server) {
	c, ended, killed := t.Connect(ctx), newIdentity(), newIdentity()
	first := c.StartAs(ctx, ended, t.Shell("exit 3"))
	first.Finish(ctx)
	first.Terminate(ctx) // Codex sends this after every command. It must add and change nothing.
	second := c.StartAs(ctx, killed, t.Shell(idle))
	second.Terminate(ctx)
	code := exitCode(second.Finish(ctx))
	t.Collect(ctx, collector.Logs)

	Expect(attributesOf(t.OneEvent(ended, startEvent))).To(be(ended.eventAttributes(startEvent)), "the attributes of a start log")
	Expect(attributesOf(t.OneEvent(ended, exitEvent))).To(be(ended.exitAttributes(3, false)), "the attributes of an exit log")
	Expect(attributesOf(t.OneEvent(killed, startEvent))).To(be(killed.eventAttributes(startEvent)), "the attributes of a start log")
	Expect(attributesOf(t.OneEvent(killed, exitEvent))).To(be(killed.exitAttributes(code, true)), "the attributes of an exit log after process/terminate")
})

var _ = rule("exec-server/spans/requests-have-server-spans", func(ctx context.Context, t *server) {
	c, under := t.Connect(ctx), caller.New()
	c.Barrier(ctx, orchestrator.Under(under))
	c.Child("absent").Read(ctx, execwire.ReadParams{}, orchestrator.Under(under))
	t.Collect(ctx, collector.Traces)

	for _, request := range [][2]string{{"process/terminate", "success"}, {"process/read", "error"}} {
		span := t.OneSpan(under, request[0])
		Expect(span.Kind().String()).To(be("Server"), "the kind of the %s span", request[0])
		Expect(span.Attr("result")).To(be(request[1]), "the result attribute of the %s span", request[0])
	}
})
