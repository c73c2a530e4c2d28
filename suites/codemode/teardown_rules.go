package codemode

import (
	"context"

	"google.golang.org/grpc/codes"

	"github.com/peerproof/peerproof/fakes/delegate"
	"github.com/peerproof/peerproof/internal/proc"
	"github.com/peerproof/peerproof/spec"
	"github.com/peerproof/peerproof/spec/codewire"
	"github.com/peerproof/peerproof/spec/codewire/codepb"
	"github.com/peerproof/peerproof/suites/internal/harness"
)

// Descendants are the live processes below one.
func (t *host) Descendants(parent int) (members []harness.Member) {
	for _, pid := range proc.Children(parent) {
		if info, alive := t.process.Watch(pid); alive && pid != t.process.PID() {
			members = append(members, harness.Member{Name: "a process that the host started", Info: info})
		}
		members = append(members, t.Descendants(pid)...)
	}
	return members
}

var _ = rule("code-mode/teardown/host-exits-with-stdin", func(ctx context.Context, t *host) {
	t.OnEachTransport(ctx, func() {
		t.Step(t.Open(ctx).Park(ctx, `for (;;) {}`).WaitFor(ctx, briefYield/10), yield(), "a wait while the cell spins")
		itself := t.process.Member("the host", t.process.PID())
		// The host's parent is our keeper, which adopts its orphans too.
		family := append(t.Descendants(itself.Parent), itself)
		t.AskToStop()

		t.ExpectGone(ctx, t.Wait.Stop, "the end of stdin", family...)
		t.ExpectGone(ctx, t.Wait.Stop, "the host's exit", t.Descendants(itself.Parent)...)
	})
}, harness.Over(spec.GRPC, spec.Framed), harness.NeedsLaunch)

var _ = rule("code-mode/teardown/closing-a-session-closes-its-cells", func(ctx context.Context, t *host) {
	t.OnEachTransport(ctx, func() {
		s := t.Open(ctx)
		cells := []*cell{s.Park(ctx, hang), s.Park(ctx, hang)}
		t.Step(s.Close(ctx), succeed(), "closing the session")

		for _, c := range cells {
			// Over gRPC the session's streams have ended, so there is nothing to wait for.
			if t.grpc == nil {
				c.ExpectEvents(ctx, delegate.CellClosed, 1)
			}
			t.Check(c.Story(), harness.Be([]delegate.Kind{delegate.CellClosed}), "the events of cell "+c.ID+", which was live")
		}
	})
})

var _ = rule("code-mode/teardown/closing-a-session-ends-its-observers", func(ctx context.Context, t *host) {
	s, bystander := t.Open(ctx), t.Open(ctx).Park(ctx, `text(await tools.gate())`)
	execute, wait := s.Start(ctx, hang).First, s.Park(ctx, hang).Hold(ctx, ctx)
	ended := replying("any outcome or error", func(got reply) bool { return !isSilent(got) })

	t.Check(s.Close(ctx), succeed(), "closing the session")
	t.Check(execute.Reply(ctx), ended, "the pending execute")
	t.Check(wait.Reply(ctx), ended, "the pending wait")
	t.Check(bystander.Finish(ctx), complete("released"), "a cell of another session")
})

var _ = rule("code-mode/teardown/dropped-execute-terminates-the-cell", func(ctx context.Context, t *host) {
	s := t.Open(ctx)
	executeCtx, drop := context.WithCancel(ctx)
	defer drop()
	c := s.Start(executeCtx, `await tools.block()`)
	c.NeedEvents(ctx, delegate.ToolCalled, 1)
	drop()

	c.ExpectEnding(ctx, delegate.ToolCancelled)
}, overGRPC)

// ExpectEnded demands that the session comes to be unknown.
func (r *rawSession) ExpectEnded(ctx context.Context, after string) {
	var got reply
	r.t.Poll(ctx, r.t.Wait.Reply, func() bool {
		got = r.Run(ctx, r.Request(``))
		unknown, _ := haveStatus(codes.NotFound).Match(got)
		return unknown
	})
	r.t.Check(got, haveStatus(codes.NotFound), "an Execute in the session, after "+after)
}

var _ = rule("code-mode/teardown/dropped-stream-ends-the-session", func(ctx context.Context, t *host) {
	r := t.OpenRaw(ctx, &codepb.OpenSessionRequest{})
	r.Park(ctx)
	r.Events.Drop()
	r.ExpectEnded(ctx, "its event stream was cancelled")

	r = t.OpenRaw(ctx, &codepb.OpenSessionRequest{})
	calls := r.Subscribe(ctx, &codepb.SubscribeToToolCallsRequest{})
	r.Execute(ctx, r.Request(`await tools.a()`, "a"))
	nextCall(ctx, calls)
	calls.Drop()
	r.ExpectEnded(ctx, "a subscription with an unanswered call was cancelled")
}, overGRPC)

var _ = rule("code-mode/teardown/heap-limit-fails-one-cell", func(ctx context.Context, t *host) {
	// Bounded, so that a host with no limit survives: 8 bytes a number make 96 MiB.
	const greedy = `const all = []; for (let i = 0; i < 96; i++) all.push(new Array(131072).fill(i + 0.5)); text(all.length)`
	s := t.OpenWith(ctx, codewire.SessionOptions{MaxHeapBytes: 16 << 20})
	s.patience = t.Wait.Bulk
	bystander := s.Park(ctx, `text(await tools.gate())`)

	t.Check(s.Run(ctx, greedy), failWith(), "a cell that holds 96 MiB in a session that allows 16")
	t.Check(bystander.Finish(ctx), complete("released"), "a cell that was running beside it")
	s.ExpectOutput(ctx, `text("alive")`, "alive")
})
