package codemode

import (
	"context"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/peerproof/peerproof/collector"
	"github.com/peerproof/peerproof/fakes/caller"
	"github.com/peerproof/peerproof/fakes/codeclient"
	"github.com/peerproof/peerproof/fakes/delegate"
	"github.com/peerproof/peerproof/spec"
	"github.com/peerproof/peerproof/spec/codewire"
	"github.com/peerproof/peerproof/spec/codewire/codepb"
	"github.com/peerproof/peerproof/suites/internal/harness"
)

const (
	executeSpan = "code_mode_host.grpc.execute"
	waitSpan    = "code_mode_host.grpc.wait"
	toolSpan    = "code_mode.runtime.invoke_tool"
)

// PlantPayloads puts a canary in everything that a cell handles, and sees each arrive.
func (t *host) PlantPayloads(ctx context.Context) (canaries harness.Canaries) {
	ctx = codeclient.Under(ctx, caller.New())
	s := t.Open(ctx)
	// In a script a canary is split, so that a leak of the source is not taken for one of it.
	split := func(value string) (whole, expression string) {
		return value, quoted(strings.Join(strings.Split(value, ""), "-")) + `.split("-").join("")`
	}
	plant := func(label string) (value, expression string) { return split(canaries.New(label)) }
	plantMedia := func(label, mediaType string) (url, expression string) {
		return split("data:" + mediaType + ";base64," + base64.StdEncoding.EncodeToString([]byte(canaries.New(label))))
	}
	picture, pictureJS := plantMedia("the bytes of an image()", "image/png")
	sound, soundJS := plantMedia("the bytes of an audio()", "audio/mpeg")
	mediaJS := fmt.Sprintf(`image(%s); audio(%s)`, pictureJS, soundJS)
	media := []codewire.Item{{Kind: codewire.Image, Value: picture, Detail: "high"}, {Kind: codewire.Audio, Value: sound}}
	output, outputJS := plant("the output of text()")
	notice, noticeJS := plant("the text of notify()")
	_, keyJS := plant("a stored key")
	stored, storedJS := plant("a stored value")
	input, inputJS := plant("a tool's input")
	thrown, thrownJS := plant("the text of an error")
	answer, refused := canaries.New("a tool's output"), canaries.New("the message of a failed tool call")
	described := func(p *plan) {
		p.request.Tools = delegate.New(p.Options).Tools()
		p.request.Tools[0].Description = canaries.New("a tool's description")
	}

	c := s.Park(ctx, fmt.Sprintf(`// %s
text(%s); notify(%s); store(%s, %s); text(await tools.ask(%s)); text(await tools.fail().catch(String)); %s; throw new Error(%s)`,
		canaries.New("the source of a cell"), outputJS, noticeJS, keyJS, storedJS, inputJS, mediaJS, thrownJS),
		withTool("ask", delegate.Answer(quoted(answer))), withTool("fail", delegate.Fail(refused)), described)
	got := c.Wait(ctx)
	t.Step(got, failWith(thrown), "the cell with the canaries")
	t.Step(got.Items, harness.Be(append(texts(output, answer, refused), media...)), "its output")
	c.NeedEvents(ctx, delegate.Notified, 1)
	t.Step(c.Events(delegate.Notified)[0].Notification.Text, harness.Be(notice), "its notification")
	t.Step(string(c.Events(delegate.ToolCalled)[0].Call.Input), harness.Be(quoted(input)), "its tool's input")

	// A success, and an outcome that answers the execute itself, take other paths through a host.
	t.Step(s.Run(ctx, fmt.Sprintf(`text(%s); text(load(%s)); %s`, outputJS, keyJS, mediaJS)),
		end(codewire.Completed, append(texts(output, stored), media...)), "a cell that prints canaries and succeeds")

	// The ways in which a cell goes wrong are where text is most often logged.
	t.Step(s.Run(ctx, `const = `+canaries.New("the source of a cell with a syntax error")), failWith(), "a cell with a syntax error")
	stopped := s.Park(ctx, fmt.Sprintf(`text(load(%s)); await tools.block(%s)`, keyJS, inputJS))
	stopped.NeedEvents(ctx, delegate.ToolCalled, 1)
	t.Step(stopped.Terminate(ctx), beTerminated(stored), "a cell that loads the stored value and is terminated")
	s.Close(ctx) // Other rules judge how that goes.
	return canaries
}

// Flush gets the spans out of the host. It runs one last cell, waits for a span of
// that and stops the host. If none comes, the case can no longer pass.
func (t *host) Flush(ctx context.Context) {
	s, sentinel, since := t.Open(ctx), caller.New(), time.Now()
	t.Step(s.Run(codeclient.Under(ctx, sentinel), ``), complete(), "a last cell")
	s.Close(ctx)
	awaitSentinel := func() {
		t.AwaitExport(ctx, "a span of the last cell", func() bool {
			return slices.ContainsFunc(t.Collector.Spans(), func(span collector.Span) bool {
				return span.TraceID().String() == sentinel.TraceID || !span.StartTimestamp().AsTime().Before(since)
			})
		})
	}
	// The end of stdin makes a host flush. A signal may not.
	if t.Transport == spec.GRPCTCP {
		awaitSentinel()
	}
	if !t.Attached() {
		t.AskToStop()
		t.process.AwaitFlush(ctx)
	}
	awaitSentinel()
}

// Spans returns those of one name in a trace, which must be so many.
func (t *host) Spans(ctx context.Context, under caller.Span, name string, count int) (spans []collector.Span) {
	find := func() bool {
		spans = slices.DeleteFunc(t.Collector.Spans(), func(span collector.Span) bool {
			return span.TraceID().String() != under.TraceID || span.Name() != name
		})
		return len(spans) >= count
	}
	t.RequireExports()
	if !find() && t.Attached() {
		_ = t.Collector.Wait(t.Within(ctx, t.Wait.Export), find) // It was not stopped, so more may come.
	}
	t.Check(len(spans), harness.Be(count), "how many "+name+" spans are in the caller's trace")
	return spans
}

var _ = rule("code-mode/privacy/exports-carry-no-payload", func(ctx context.Context, t *host) {
	t.Connect(ctx, string(spec.Telemetry))
	canaries := t.PlantPayloads(ctx)
	t.Flush(ctx)

	t.ExpectNoLeaks(canaries)
})

var _ = rule("code-mode/privacy/stderr-carries-no-payload", func(ctx context.Context, t *host) {
	t.OnEachTransport(ctx, func() {
		canaries := t.PlantPayloads(ctx)
		t.AskToStop()
		t.process.AwaitFlush(ctx)

		t.process.ExpectNoLeaksOnStderr(canaries)
	})
}, overAWire, harness.NeedsLaunch)

var _ = rule("code-mode/spans/execute-joins-the-caller", func(ctx context.Context, t *host) {
	t.Connect(ctx, string(spec.Telemetry))
	s, under := t.Open(ctx), caller.New()
	t.Step(s.Run(codeclient.Under(ctx, under), `await tools.echo(1); await tools.echo(2)`), complete(), "a cell with two tool calls")
	t.Flush(ctx)

	execute := t.Spans(ctx, under, executeSpan, 1)[0]
	t.Check(execute.ParentSpanID().String(), harness.Be(under.SpanID), "the parent of the execute span, which is the caller")
	for _, tool := range t.Spans(ctx, under, toolSpan, 2) {
		t.Check(tool.ParentSpanID().String(), harness.Be(execute.SpanID().String()), "the parent of a tool call's span, which is the execute span")
	}
})

var _ = rule("code-mode/spans/wait-joins-the-caller", func(ctx context.Context, t *host) {
	t.Connect(ctx, string(spec.Telemetry))
	c, under := t.Open(ctx).Park(codeclient.Under(ctx, caller.New()), ``), caller.New()
	t.Step(c.Wait(codeclient.Under(ctx, under)), complete(), "the wait")
	t.Flush(ctx)

	t.Check(t.Spans(ctx, under, waitSpan, 1)[0].ParentSpanID().String(), harness.Be(under.SpanID), "the parent of the wait span, which is the caller")
})

var _ = rule("code-mode/spans/tool-call-names-its-span", func(ctx context.Context, t *host) {
	t.Connect(ctx, string(spec.Telemetry))
	r, under := t.OpenRaw(ctx, &codepb.OpenSessionRequest{}), caller.New()
	calls := r.Subscribe(ctx, &codepb.SubscribeToToolCallsRequest{})
	execution := r.Execute(codeclient.Under(ctx, under), r.Request(`await tools.a()`, "a"))
	call := nextCall(ctx, calls)
	t.Step(r.Complete(ctx, call, "null"), succeed(), "CompleteToolCall")
	t.Step(execution.Reply(ctx), complete(), "a cell whose call is answered")
	t.Flush(ctx)

	own := caller.Span{TraceID: under.TraceID, SpanID: t.Spans(ctx, under, toolSpan, 1)[0].SpanID().String(), Sampled: true}
	t.Check(call.GetTraceparent(), harness.Be(own.Traceparent()), "the call's traceparent")
})
