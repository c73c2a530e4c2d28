package delegate_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/peerproof/peerproof/fakes/delegate"
	"github.com/peerproof/peerproof/spec/codewire"
)

func call(name string) codewire.ToolCall {
	return codewire.ToolCall{ID: "tool-1", Tool: codewire.ToolName{Name: name}}
}

func ExampleHoldCancellation() {
	release := make(chan struct{})
	tools := delegate.New(delegate.Options{Tools: map[string]delegate.Behavior{"slow": delegate.HoldCancellation(release)}})
	// This is the host's part.
	ctx, cancel := context.WithCancel(context.Background())
	go tools.InvokeTool(ctx, call("slow")) //nolint:errcheck // The events show it.

	_, _ = tools.Await(context.Background(), delegate.ToolCalled, 1)
	cancel()
	fmt.Println(tools.Events())
	close(release)
	returned, _ := tools.Await(context.Background(), delegate.ToolReturned, 1)
	fmt.Println(returned)
	// Output:
	// [tool called: tool-1 tool cancelled: tool-1]
	// [tool returned: tool-1]
}

func TestAbandonmentIsNotCancellation(t *testing.T) {
	tools := delegate.New(delegate.Options{Notifications: delegate.Block(nil, nil)})
	ctx, cancel := context.WithCancelCause(t.Context())
	cancel(delegate.ErrAbandoned)

	err := tools.Notify(ctx, codewire.Notification{Text: "n"})
	if got := fmt.Sprint(tools.Events()); !errors.Is(err, delegate.ErrAbandoned) || got != `[notified: "n" abandoned: "n" notification returned: "n"]` {
		t.Error(got, err)
	}
}

func TestACallThatHasReturnedIsNeverCancelled(t *testing.T) {
	tools := delegate.New(delegate.Options{})
	ctx, cancel := context.WithCancel(t.Context())
	if _, err := tools.InvokeTool(ctx, call("absent")); err == nil {
		t.Error("an unknown tool answered")
	}
	cancel()

	if events, err := tools.Await(ctx, delegate.ToolCancelled, 1); len(events) > 0 || !errors.Is(err, context.Canceled) {
		t.Error(events, err)
	}
}
