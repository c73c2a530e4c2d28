package codemode

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"weak"

	"github.com/tidwall/gjson"

	"github.com/peerproof/peerproof/fakes/delegate"
	"github.com/peerproof/peerproof/fakes/transcript"
	"github.com/peerproof/peerproof/spec"
	"github.com/peerproof/peerproof/spec/codewire"
	"github.com/peerproof/peerproof/spec/codewire/framed"
	"github.com/peerproof/peerproof/suites/internal/harness"
)

var _ = rule("code-mode/teardown/completion-beats-termination", func(ctx context.Context, t *host) {
	t.OnEachTransport(ctx, func() {
		s := t.Open(ctx)
		c := s.Park(ctx, `store("finished", true); text("done")`)
		s.AwaitCommit(ctx, "finished")

		t.Check(c.Terminate(ctx), complete("done"), "a terminate for a cell that has finished")
		c.ExpectEnding(ctx)
	})
})

var _ = rule("code-mode/teardown/termination-cancels-tool-calls", func(ctx context.Context, t *host) {
	t.OnEachTransport(ctx, func() {
		c := t.Open(ctx).Park(ctx, `await Promise.all([tools.block(), tools.block()])`)
		c.NeedEvents(ctx, delegate.ToolCalled, 2)

		t.Check(c.Terminate(ctx), beTerminated(), "the terminate")
		c.ExpectEnding(ctx, delegate.ToolCancelled, delegate.ToolCancelled)
	})
})

var _ = rule("code-mode/teardown/completion-cancels-unawaited-calls", func(ctx context.Context, t *host) {
	t.OnEachTransport(ctx, func() {
		s := t.Open(ctx)
		// On a wire, a call may never be sent unless the cell outlasts it.
		c := s.Start(ctx, `tools.block(); await tools.gate(); text("done")`)
		c.NeedEvents(ctx, delegate.ToolCalled, 2)
		c.Release()
		t.Check(c.First.Reply(ctx), complete("done"), "a cell that leaves a call unanswered")
		c.ExpectEnding(ctx, delegate.ToolCancelled)

		if t.Transport == spec.Direct {
			c = s.Start(ctx, `tools.hold(); text("done")`)
			c.ExpectHeld(ctx, c.First, delegate.ToolCancelled)
			t.Check(c.First.Reply(ctx), complete("done"), "a cell that ends straight after a call")
			c.ExpectEnding(ctx, delegate.ToolCancelled)
		}
	})
})

var _ = rule("code-mode/teardown/termination-cancels-notifications", func(ctx context.Context, t *host) {
	t.OnEachTransport(ctx, func() {
		c := t.Open(ctx).Park(ctx, `notify("pending"); `+hang, slowToEnd)
		c.NeedEvents(ctx, delegate.Notified, 1)
		terminate := c.BeginTerminate(ctx)
		if t.Transport == spec.Direct {
			c.ExpectHeld(ctx, terminate, delegate.NotificationCancelled)
		}
		c.Release()

		t.Check(terminate.Reply(ctx), beTerminated(), "the terminate")
		if t.Transport == spec.Framed {
			t.ExpectCancelBeforeLastResponse()
		}
		c.ExpectEnding(ctx, delegate.NotificationCancelled)
	})
})

// ExpectCancelBeforeLastResponse reads the order of frames, which the delegate cannot see.
func (t *host) ExpectCancelBeforeLastResponse() {
	frames := slices.DeleteFunc(t.Transcript.Entries(), func(entry transcript.Entry) bool { return entry.Kind != transcript.Received })
	answered := false
	for _, frame := range slices.Backward(frames) {
		kind := gjson.Get(frame.Text, "type").Str
		if answered && kind == framed.TypeDelegateCancel {
			return
		}
		answered = answered || kind == framed.TypeResponse
	}
	t.Broken(harness.Mismatch("delegate/cancel, and then the answer to the terminate", "the answer came with no delegate/cancel before it"))
}

var _ = rule("code-mode/teardown/shutdown-cancels-draining-notifications", func(ctx context.Context, t *host) {
	t.OnEachTransport(ctx, func() {
		s := t.Open(ctx)
		c := s.Start(ctx, `notify("pending")`, unanswered)
		c.NeedEvents(ctx, delegate.Notified, 1)
		s.Barrier(ctx)

		t.Check(s.Close(ctx), succeed(), "the shutdown")
		c.ExpectEnding(ctx, delegate.NotificationCancelled)
	})
})

var _ = rule("code-mode/teardown/repeated-termination-rejected", func(ctx context.Context, t *host) {
	c := t.Open(ctx).Park(ctx, `notify("pending"); `+hang, slowToEnd)
	c.NeedEvents(ctx, delegate.Notified, 1)
	first := c.BeginTerminate(ctx)
	c.NeedEvents(ctx, delegate.NotificationCancelled, 1)

	t.Check(c.Terminate(ctx), t.BeRefused("exec cell "+c.ID+" is already terminating"), "a second terminate")
	c.Release()
	t.Check(first.Reply(ctx), beTerminated(), "the first terminate")
})

// watchedDelegate is referred to by the host alone.
type watchedDelegate struct{ codewire.Delegate }

// ParkWatched is Park with a delegate whose collection can be seen.
func (s *session) ParkWatched(ctx context.Context, source string) (*cell, weak.Pointer[watchedDelegate]) {
	c := s.Prepare("yield_control(); " + source)
	var watched weak.Pointer[watchedDelegate]
	got := s.ask(func() (codewire.Outcome, error) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		held := &watchedDelegate{c.Delegate}
		watched = weak.Make(held)
		started, err := s.Execute(ctx, c.request, held)
		if err != nil {
			return codewire.Outcome{}, err
		}
		return started.Outcome()
	}).Reply(ctx)
	s.t.Step(got, yield(), "a cell that begins with yield_control()")
	c.ID = got.CellID
	c.NeedEvents(ctx, delegate.ToolCalled, 1)
	return c, watched
}

var _ = rule("code-mode/teardown/delegate-released-on-close", func(ctx context.Context, t *host) {
	s := t.Open(ctx)
	completed, ofCompleted := s.ParkWatched(ctx, `await tools.gate()`)
	terminated, ofTerminated := s.ParkWatched(ctx, `await tools.gate()`)
	bystander := s.Park(ctx, `await tools.gate()`)
	t.Step(completed.Finish(ctx), complete(), "the end of the first cell")
	t.Step(terminated.Terminate(ctx), beTerminated(), "terminating the second")
	completed.NeedEvents(ctx, delegate.CellClosed, 1)
	terminated.NeedEvents(ctx, delegate.CellClosed, 1)

	for state, watched := range map[string]weak.Pointer[watchedDelegate]{"completed": ofCompleted, "terminated": ofTerminated} {
		if !t.Poll(ctx, t.Wait.Stop, func() bool { runtime.GC(); return watched.Value() == nil }) {
			t.Broken(harness.Mismatch("the garbage collector frees the delegate of a closed cell", "that of a "+state+" cell is still referred to"))
		}
	}
	t.Step(bystander.Finish(ctx), complete(), "the end of a third cell")
})

var _ = rule("code-mode/teardown/busy-cell-terminates", func(ctx context.Context, t *host) {
	const regex = `/^(a+)+\1$/.test("a".repeat(64) + "!"); `
	t.OnEachTransport(ctx, func() {
		s := t.Open(ctx)
		s.Barrier(ctx)
		judgeable := t.ComesToRest(ctx)
		if !judgeable {
			t.Doubt("a thread of the host keeps running while it has no cell, so one that a terminated cell left spinning could not be told apart")
		}
		// An engine that sees through the expression goes on to hang.
		for _, source := range []string{`for (;;) {}`, `async function f() { for (;;) {} }; for (;;) { try { await f() } catch {} }`, regex + hang} {
			c, shown := s.Park(ctx, source), strings.TrimSuffix(source, "; "+hang)
			t.Step(c.WaitFor(ctx, briefYield/10), yield(), "a wait while the cell spins")

			t.Check(c.Terminate(ctx), beTerminated(), "terminating the cell: "+shown)
			c.ExpectEnding(ctx)
			if judgeable && !t.ComesToRest(ctx) {
				t.Broken(harness.Mismatch("every thread of the host sleeps again after it has terminated the cell: "+shown,
					fmt.Sprintf("at each look for %v, one was running", t.Wait.Stop)))
			}
		}
		s.ExpectOutput(ctx, `text("alive")`, "alive")
	})
})
