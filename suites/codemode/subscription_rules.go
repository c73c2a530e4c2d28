package codemode

import (
	"context"
	"slices"
	"strconv"
	"sync"

	"github.com/peerproof/peerproof/spec/codewire/codepb"
	"github.com/peerproof/peerproof/suites/internal/harness"
)

var _ = rule("code-mode/protocol/subscriptions-filter-tools", func(ctx context.Context, t *host) {
	r := t.OpenRaw(ctx, &codepb.OpenSessionRequest{})
	only := func(name string) *stream[codepb.ToolCall] {
		return r.Subscribe(ctx, &codepb.SubscribeToToolCallsRequest{ToolNames: []*codepb.ToolName{{Name: name}}})
	}
	subscriptions := map[string]*stream[codepb.ToolCall]{"a": only("a"), "b": only("b")}
	execution := r.Execute(ctx, r.Request(`await tools.b(); await tools.b(); await tools.a(); text(await tools.c().catch(() => "rejected"))`, "a", "b", "c"))

	for _, name := range []string{"b", "b", "a"} {
		call := nextCall(ctx, subscriptions[name])
		t.Check(call.GetToolName().GetName(), harness.Be(name), "the tool of a call on the subscription to "+name)
		t.Step(r.Complete(ctx, call, "null"), succeed(), "CompleteToolCall")
	}
	t.Check(execution.Reply(ctx), complete("rejected"), "a call that no subscription matches")
}, overGRPC)

// delivery is a tool call, and the number of the subscription that it came on.
type delivery struct {
	subscription int
	*codepb.ToolCall
}

// DeliveriesToTwo runs a cell that makes four calls, one by one, under two subscriptions
// to all tools. It returns all that came on them, up to their end.
func (t *host) DeliveriesToTwo(ctx context.Context) (all []delivery) {
	r, arrivals := t.OpenRaw(ctx, &codepb.OpenSessionRequest{}), make(chan delivery)
	var readers sync.WaitGroup
	for n := 1; n <= 2; n++ {
		calls := r.Subscribe(ctx, &codepb.SubscribeToToolCallsRequest{}).messages
		readers.Go(func() {
			for call, err := calls.Recv(); err == nil; call, err = calls.Recv() {
				select {
				case arrivals <- delivery{n, call}:
				case <-ctx.Done():
				}
			}
		})
	}
	go func() { readers.Wait(); close(arrivals) }()
	next := func(patience context.Context, what string) bool {
		select {
		case got, open := <-arrivals:
			if open && got.GetHeartbeat() == nil {
				all = append(all, got)
			}
			return open
		case <-patience.Done():
			t.Unmet("waiting for %s: %v", what, context.Cause(patience))
			return false
		}
	}

	execution := r.Execute(ctx, r.Request(`for (let n = 1; n <= 4; n++) await tools.a(n)`, "a"))
	for n := 1; n <= 4; n++ {
		isDue := func(got delivery) bool { return string(got.GetInputJson()) == strconv.Itoa(n) }
		for patience := t.Within(ctx, t.Wait.Reply); !slices.ContainsFunc(all, isDue); {
			if !next(patience, "a tool call") {
				t.Unmet("both subscriptions ended before call %d", n)
			}
		}
		t.Step(r.Complete(ctx, all[len(all)-1].ToolCall, "null"), succeed(), "CompleteToolCall")
	}
	t.Step(execution.Reply(ctx), complete(), "a cell whose calls are answered")
	t.Step(unary(ctx, t, r.rpc.CloseSession, &codepb.CloseSessionRequest{SessionId: r.ID}), succeed(), "CloseSession")
	for patience, open := t.Within(ctx, t.Wait.Reply), true; open; {
		open = next(patience, "the end of a closed session's subscriptions")
	}
	return all
}

var _ = rule("code-mode/protocol/call-goes-to-one-subscription", func(ctx context.Context, t *host) {
	t.Check(len(t.DeliveriesToTwo(ctx)), harness.Be(4), "how many tool calls came on two subscriptions, from a cell that made four")
}, overGRPC)

var _ = rule("code-mode/protocol/subscriptions-take-turns", func(ctx context.Context, t *host) {
	var turns []int
	for _, got := range t.DeliveriesToTwo(ctx) {
		turns = append(turns, got.subscription)
	}
	first, other := turns[0], 3-turns[0]
	t.Check(turns, harness.Be([]int{first, other, first, other}), "which of two subscriptions got each of four calls")
}, overGRPC)
