package codemode

import (
	"context"
	"time"

	"github.com/onsi/gomega"

	"github.com/peerproof/peerproof/fakes/delegate"
	"github.com/peerproof/peerproof/spec/codewire"
	"github.com/peerproof/peerproof/suites/internal/harness"
)

// briefYield is long enough to tell from no wait at all.
const briefYield = 200 * time.Millisecond

var _ = rule("code-mode/protocol/cell-completes-with-its-output", func(ctx context.Context, t *host) {
	t.OnEachTransport(ctx, func() {
		s := t.Open(ctx)
		first, second := s.Start(ctx, `text("one"); text("two"); "not output"`), s.Start(ctx, ``)

		t.Check(first.First.Reply(ctx), complete("one", "two"), "a cell that calls text() twice")
		t.Check(second.First.Reply(ctx), complete(), "a cell with no source")
		t.Check(second.ID, gomega.Not(harness.Be(first.ID)), "the second cell's id")
		t.Check(first.First.Reply(ctx).CellID, harness.Be(first.ID), "the cell that the outcome names")
		t.Check(first.ExpectEvents(ctx, delegate.CellClosed, 1)[0].CellID, harness.Be(first.ID), "the cell that is reported closed")
	})
})

var _ = rule("code-mode/protocol/script-error-is-an-outcome", func(ctx context.Context, t *host) {
	s := t.Open(ctx)
	got := s.Run(ctx, `text("before"); throw "boom"`)

	t.Check(got, failWith("boom"), "a cell that throws a string")
	t.Check(got.Items, harness.Be(texts("before")), "its output")
	s.ExpectFailure(ctx, `throw ""`)
	s.ExpectFailure(ctx, `await Promise.reject("later")`, "later")
})

var _ = rule("code-mode/protocol/yield-and-resume", func(ctx context.Context, t *host) {
	t.OnEachTransport(ctx, func() {
		c := t.Open(ctx).Start(ctx, `text("before"); yield_control(); text("after")`)

		t.Check(c.First.Reply(ctx), yield("before"), "the execute")
		t.Check(c.Wait(ctx), complete("after"), "the wait")
	})
})

var _ = rule("code-mode/protocol/yields-while-a-tool-is-pending", func(ctx context.Context, t *host) {
	s := t.Open(ctx)
	// This one needs no clock, and keeps the engine's first start off the next one's.
	patient := s.Start(ctx, `text(await tools.gate())`)
	patient.NeedEvents(ctx, delegate.ToolCalled, 1)
	patient.Release()
	t.Check(patient.First.Reply(ctx), complete("released"), "an execute whose tool answers before the yield time")

	since := time.Now()
	c := s.Start(ctx, `text(await tools.gate())`, yieldingAfter(briefYield))

	t.Check(c.First.Reply(ctx), yield(), "the execute")
	t.ExpectTook(since, briefYield, 2*t.Wait.Courtesy)
	t.Check(c.Finish(ctx), complete("released"), "the wait, once the tool has answered")
})

var _ = rule("code-mode/protocol/zero-yield-time-yields-at-once", func(ctx context.Context, t *host) {
	c := t.Open(ctx).Start(ctx, hang, yieldingAfter(0))

	t.Check(c.First.Reply(ctx), yield(), "the execute")
	t.Check(c.WaitFor(ctx, 0), yield(), "the wait")
})

var _ = rule("code-mode/protocol/default-yield-time", func(ctx context.Context, t *host) {
	const grace = time.Second // Codex adds this to a long yield time.
	t.Connect(ctx, shortTimings)
	s := t.Open(ctx)
	s.Barrier(ctx)
	s.patience += t.Timing(defaultYield)
	since := time.Now()

	t.Check(s.Run(ctx, hang, func(p *plan) { p.request.YieldTime = nil }), yield(), "the execute")
	t.ExpectTook(since, t.Timing(defaultYield), grace+2*t.Wait.Courtesy)
}, harness.WaitsOut(defaultYield), overAWire)

var _ = rule("code-mode/protocol/session-caps-the-yield-time", func(ctx context.Context, t *host) {
	c := t.OpenWith(ctx, codewire.SessionOptions{MaxYieldTime: briefYield / 4}).Start(ctx, hang)

	t.Check(c.First.Reply(ctx), yield(), "an execute that asks for minutes")
	t.Check(c.Wait(ctx), yield(), "a wait that asks for minutes")
})

var _ = rule("code-mode/protocol/client-can-yield-an-observation", func(ctx context.Context, t *host) {
	s, now := t.Open(ctx), make(chan struct{})
	t.NeedYieldCapability()
	c := s.Start(ctx, `text("before"); text(await tools.gate())`, func(p *plan) { p.request.Yield = now })
	c.NeedEvents(ctx, delegate.ToolCalled, 1)
	close(now)

	t.Check(c.First.Reply(ctx), yield("before"), "the execute that was asked to yield")
	t.Check(c.Observe(ctx, codewire.WaitRequest{YieldTime: t.Wait.Case, Yield: now}).Reply(ctx), yield(), "the wait that was asked to yield")
	t.Check(c.Finish(ctx), complete("released"), "the next wait")
})

var _ = rule("code-mode/protocol/result-waits-to-be-collected", func(ctx context.Context, t *host) {
	s := t.Open(ctx)
	c := s.Park(ctx, `await tools.gate(); text("one"); yield_control(); text("two"); store("finished", true)`)
	c.Release()
	s.AwaitCommit(ctx, "finished")
	// On a wire, the closing of a later cell comes behind any of this one.
	s.Start(ctx, ``).NeedEvents(ctx, delegate.CellClosed, 1)

	t.Check(c.Story(delegate.CellClosed), harness.Be([]delegate.Kind{}), "the closing of a cell whose result is not collected")
	t.Check(c.Wait(ctx), complete("one", "two"), "the wait")
	c.ExpectEnding(ctx)
})

var _ = rule("code-mode/protocol/missing-cell-is-an-outcome", func(ctx context.Context, t *host) {
	s := t.Open(ctx)
	collected := s.Start(ctx, ``)
	t.Step(collected.First.Reply(ctx), complete(), "an empty cell")
	collected.NeedEvents(ctx, delegate.CellClosed, 1)

	for _, c := range []*cell{{ID: "99", s: s}, collected} {
		t.Check(c.Wait(ctx), beMissing(c.ID), "a wait for cell "+c.ID)
		t.Check(c.Terminate(ctx), beMissing(c.ID), "a terminate for cell "+c.ID)
	}
})

var _ = rule("code-mode/protocol/second-observer-rejected", func(ctx context.Context, t *host) {
	t.OnEachTransport(ctx, func() {
		c := t.Open(ctx).Park(ctx, hang)
		second, first := c.ObserveTwice(ctx, ctx)

		t.Check(second, t.BeRefused("exec cell "+c.ID+" already has an active observer"), "one of two waits at once")
		t.Check(c.Terminate(ctx), beTerminated(), "the terminate")
		t.Check(first.Reply(ctx), beTerminated(), "the other wait")
	})
})

var _ = rule("code-mode/protocol/cancelled-wait-loses-nothing", func(ctx context.Context, t *host) {
	c := t.Open(ctx).Park(ctx, `text("before"); text(await tools.gate())`)
	c.NeedEvents(ctx, delegate.ToolCalled, 1)
	waitCtx, cancel := context.WithCancel(ctx)
	defer cancel()
	holder := c.Hold(ctx, waitCtx)
	cancel()

	t.Check(holder.Reply(ctx), beAnError(), "the cancelled wait")
	t.Check(c.Finish(ctx), complete("before", "released"), "the next wait")
})

var _ = rule("code-mode/protocol/terminate-returns-the-output", func(ctx context.Context, t *host) {
	c := t.Open(ctx).Start(ctx, `text("delivered"); yield_control(); text("undelivered"); await tools.block()`)
	t.Step(c.First.Reply(ctx), yield("delivered"), "the execute")
	c.NeedEvents(ctx, delegate.ToolCalled, 1)

	t.Check(c.Terminate(ctx), beTerminated("undelivered"), "the terminate")
})

var _ = rule("code-mode/protocol/pending-frontier", func(ctx context.Context, t *host) {
	s := t.Open(ctx)
	c := s.Prepare(`text("before"); text(await tools.gate())`)
	got := s.ask(func() (codewire.Outcome, error) { return s.ExecuteToPending(ctx, c.request, c.Delegate) }).Reply(ctx)
	t.Check(got, end(codewire.Pending, texts("before")), "execute-to-pending")
	t.Check(got.PendingCalls, harness.Be([]string{"tool-1"}), "the pending calls")

	cellID := got.CellID
	c.Release()
	// Until the answer has reached the cell, it is still pending.
	t.Poll(ctx, t.Wait.Reply, func() bool {
		got = s.ask(func() (codewire.Outcome, error) { return s.WaitToPending(ctx, cellID) }).Reply(ctx)
		return got.State != codewire.Pending || len(got.Items) > 0
	})
	t.Check(got, complete("released"), "wait-to-pending, once the tool has answered")
})
