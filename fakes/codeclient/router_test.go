package codeclient

import (
	"context"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/peerproof/peerproof/fakes/delegate"
	_ "github.com/peerproof/peerproof/internal/seeded"
	"github.com/peerproof/peerproof/spec/codewire/codepb"
)

// However the two streams interleave, the delegate sees each call that the host
// cancelled as cancelled, before the cell closes, and each other one as abandoned.
func TestStreamsMayInterleave(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tools := delegate.New(delegate.Options{Tools: map[string]delegate.Behavior{"block": delegate.Block(nil, nil)}})
		ctx := context.Background()
		router := newGRPCRouter(ctx, nil, "session")
		router.add("e", tools)
		var calls []*codepb.ToolCall
		var events []*codepb.SessionEvent
		for i, cancelled := range rapid.SliceOfN(rapid.Bool(), 0, 5).Draw(t, "cancelled") {
			id := string(rune('a' + i))
			calls = append(calls, &codepb.ToolCall{ExecutionId: "e", InvocationId: id, ToolName: &codepb.ToolName{Name: "block"}, Sequence: uint64(i + 1)})
			if cancelled {
				events = append(events, &codepb.SessionEvent{Event: &codepb.SessionEvent_ToolCallCancelled{ToolCallCancelled: &codepb.ToolCallCancelled{InvocationId: id}}})
			}
		}
		total, cancelled := len(calls), len(events)
		closed := &codepb.CellClosed{ExecutionId: "e", FinalToolCallSequence: uint64(total)}
		events = append(events, &codepb.SessionEvent{Event: &codepb.SessionEvent_CellClosed{CellClosed: closed}})

		for len(calls)+len(events) > 0 {
			if len(events) == 0 || (len(calls) > 0 && rapid.Bool().Draw(t, "call is next")) {
				router.onCall(calls[0])
				calls = calls[1:]
			} else {
				router.onEvent(events[0])
				events = events[1:]
			}
		}
		router.closings.Wait()
		_, _ = tools.Await(ctx, delegate.ToolReturned, total)

		var got []delegate.Kind
		for _, event := range tools.Events(delegate.ToolCancelled, delegate.CellClosed, delegate.Abandoned) {
			got = append(got, event.Kind)
		}
		want := slices.Concat(slices.Repeat([]delegate.Kind{delegate.ToolCancelled}, cancelled), []delegate.Kind{delegate.CellClosed},
			slices.Repeat([]delegate.Kind{delegate.Abandoned}, total-cancelled))
		if !slices.Equal(got, want) || len(router.owners)+len(router.executions) > 0 {
			t.Fatalf("got %v, want %v; %d ids are still held", got, want, len(router.owners))
		}
	})
}
