package execserver

import (
	"context"
	"fmt"

	. "github.com/onsi/gomega"

	"github.com/peerproof/peerproof/fakes/orchestrator"
	"github.com/peerproof/peerproof/spec"
	"github.com/peerproof/peerproof/spec/execwire"
	"github.com/peerproof/peerproof/spec/jsonrpc"
	"github.com/peerproof/peerproof/suites/internal/harness"
)

// requestSlots is what the target's concurrent-requests arguments must ask for.
const requestSlots = 4

var _ = rule("exec-server/protocol/pipelined-requests-run-in-order", func(ctx context.Context, t *server) {
	c, params := t.Connect(ctx), t.Exec("head", "-n", "20")
	start, head := c.Send(execwire.MethodStart, params), c.Child(params.ProcessID)
	var writes []*orchestrator.Call
	var input string
	for i := range 20 {
		writes = append(writes, c.Send(execwire.MethodWrite, head.Input(fmt.Sprintln(i))))
		input += fmt.Sprintln(i)
	}

	Expect(c.ReplyTo(ctx, start)).To(succeed())
	for _, write := range writes {
		Expect(c.ReplyTo(ctx, write)).To(haveResult(`{"status":"accepted"}`))
	}
	Expect(head.Finish(ctx).Output()).To(be(input), "what the child read")
})

var _ = rule("exec-server/protocol/replies-keep-request-order", func(ctx context.Context, t *server) {
	c := t.Connect(ctx)
	silent := c.Start(ctx, t.Shell(idle))
	before := len(c.Messages())
	calls := []*orchestrator.Call{
		silent.SendRead(execwire.ReadParams{WaitMs: 200}), silent.SendRead(execwire.ReadParams{}), c.Send(execwire.MethodStart, t.Shell(idle)),
	}

	var asked, answered []jsonrpc.ID
	for _, call := range calls {
		Expect(c.ReplyTo(ctx, call)).To(succeed())
		asked = append(asked, call.ID)
	}
	for _, message := range c.Messages()[before:] {
		if message.IsReply() {
			answered = append(answered, message.ID)
		}
	}
	Expect(answered).To(be(asked), "the ids of the replies, in order")
})

var _ = rule("exec-server/protocol/notifications-flow-during-a-long-poll", func(ctx context.Context, t *server) {
	c, gate := t.Connect(ctx), t.NewGate(ctx)
	talker := c.Start(ctx, t.Shell(passGate+"; echo spoken"))
	c.Start(ctx, t.Shell(idle)).LongPoll(ctx)
	gate.Open(ctx)

	Expect(talker.Observe(ctx, printed("spoken\n")).Output()).To(be("spoken\n"), "the notified output of another process")
}, overWebSocket)

var _ = rule("exec-server/protocol/concurrent-requests-pass-a-long-poll", func(ctx context.Context, t *server) {
	t.LaunchFor(ctx, string(spec.ConcurrentRequests))
	c := t.Connect(ctx)
	c.Start(ctx, t.Shell(idle)).SendRead(execwire.ReadParams{WaitMs: longPoll})

	Expect(c.Call(ctx, execwire.MethodStart, t.Shell("true"))).To(succeed())
}, harness.NeedsLaunch)

var _ = rule("exec-server/protocol/concurrent-starts-share-no-id", func(ctx context.Context, t *server) {
	t.LaunchFor(ctx, string(spec.ConcurrentRequests))
	c := t.Connect(ctx)
	for range 5 { // One round may miss a narrow race.
		expectOneWinner(ctx, c, requestSlots)
	}
}, harness.NeedsLaunch)

var _ = rule("exec-server/protocol/control-requests-have-their-own-slots", func(ctx context.Context, t *server) {
	t.LaunchFor(ctx, string(spec.ConcurrentRequests))
	c := t.Connect(ctx)
	silent := c.Start(ctx, t.Shell(idle))
	for range requestSlots {
		silent.SendRead(execwire.ReadParams{WaitMs: longPoll})
	}

	Expect(c.Call(ctx, execwire.MethodEnvironmentStatus, nil)).To(succeed())
	Expect(silent.Terminate(ctx)).To(haveResult(`{"running":true}`))
}, harness.NeedsLaunch)
