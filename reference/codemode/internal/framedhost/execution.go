package framedhost

import (
	"context"

	"github.com/peerproof/peerproof/spec/codewire"
	"github.com/peerproof/peerproof/spec/codewire/framed"
)

// execution puts one cell's callbacks on the connection.
type execution struct {
	*connection
	operation int64
	sessionID string
}

func (e *execution) Started(cellID string) {
	e.respond(framed.TypeResponse, e.operation, framed.Value{Type: framed.ExecutionStarted, CellID: cellID}, nil)
}

func (e *execution) Closed(cellID string) {
	_ = e.send(framed.Message{Type: framed.TypeCellClosed, SessionID: e.sessionID, CellID: cellID})
}

func (e *execution) Call(ctx context.Context, call codewire.ToolCall) func() (codewire.ToolResult, error) {
	await := e.callBack(ctx, &framed.Request{Type: framed.InvokeTool, Invocation: &call})
	return func() (codewire.ToolResult, error) {
		value, err := await()
		return codewire.ToolResult{Output: value.Output}, err
	}
}

func (e *execution) Notify(ctx context.Context, notification codewire.Notification) func() {
	await := e.callBack(ctx, &framed.Request{Type: framed.SendNotification, CallID: &notification.CallID, CellID: notification.CellID, Text: notification.Text})
	return func() { _, _ = await() }
}

// callBack sends a delegate request, and returns a function that waits for its response.
func (e *execution) callBack(ctx context.Context, request *framed.Request) func() (framed.Value, error) {
	answer := make(chan *framed.Result, 1)
	e.mu.Lock()
	e.lastCallback++
	id := e.lastCallback
	e.callbacks[id] = answer
	e.mu.Unlock()
	e.outbox.AwaitRoom(ctx)
	if err := e.send(framed.Message{Type: framed.TypeDelegateRequest, ID: &id, SessionID: e.sessionID, Request: request}); err != nil {
		e.retireCallback(id)
		return func() (framed.Value, error) { return framed.Value{}, err }
	}
	return func() (framed.Value, error) {
		select {
		case result := <-answer:
			return result.Decode()
		case <-ctx.Done():
			if e.retireCallback(id) != nil {
				_ = e.send(framed.Message{Type: framed.TypeDelegateCancel, ID: &id})
			}
			return framed.Value{}, ctx.Err()
		}
	}
}

// retireCallback returns where the response goes, or nil if it is no longer wanted.
func (c *connection) retireCallback(id int64) chan *framed.Result {
	c.mu.Lock()
	defer c.mu.Unlock()
	answer := c.callbacks[id]
	delete(c.callbacks, id)
	return answer
}
