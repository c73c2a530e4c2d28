package delegate

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/peerproof/peerproof/spec/codewire"
)

// Behavior is what a callback does. The host may cancel the context.
type Behavior func(ctx context.Context, input json.RawMessage) (codewire.ToolResult, error)

// Answer returns the same JSON every time.
func Answer(output string) Behavior {
	return func(context.Context, json.RawMessage) (codewire.ToolResult, error) {
		return codewire.ToolResult{Output: json.RawMessage(output)}, nil
	}
}

// Echo returns the input.
func Echo() Behavior {
	return func(_ context.Context, input json.RawMessage) (codewire.ToolResult, error) {
		return codewire.ToolResult{Output: input}, nil
	}
}

// Fail rejects the script's promise with the message.
func Fail(message string) Behavior {
	return func(context.Context, json.RawMessage) (codewire.ToolResult, error) {
		return codewire.ToolResult{}, errors.New(message)
	}
}

// Block waits for release and then behaves as told, unless it is cancelled first. A
// value sent releases one call, and closing releases all. Nil releases none.
func Block(release <-chan struct{}, then Behavior) Behavior {
	return func(ctx context.Context, input json.RawMessage) (codewire.ToolResult, error) {
		select {
		case <-release:
			return then(ctx, input)
		case <-ctx.Done():
			return codewire.ToolResult{}, context.Cause(ctx)
		}
	}
}

// HoldCancellation waits to be cancelled, and even then does not return until release.
func HoldCancellation(release <-chan struct{}) Behavior {
	return func(ctx context.Context, _ json.RawMessage) (codewire.ToolResult, error) {
		<-ctx.Done()
		<-release
		return codewire.ToolResult{}, context.Cause(ctx)
	}
}
