package clientscript

import (
	"context"
	"errors"
	"sync"

	"github.com/peerproof/peerproof/fakes/delegate"
	"github.com/peerproof/peerproof/fakes/internal/engine"
	"github.com/peerproof/peerproof/fakes/script"
	"github.com/peerproof/peerproof/internal/text"
	"github.com/peerproof/peerproof/spec/codewire"
)

// The messages that a host's callbacks become.
const (
	toolCall      = "tool-call"
	toolCancelled = "tool-cancelled"
	notification  = "notification"
	cellClosed    = "cell-closed"
)

// expectCallback waits for a tool-call, tool-cancelled, notification or cell-closed, which
// may have come already. A tool-call is what reply and fail then answer.
type expectCallback struct{ script.Expect }

func (s expectCallback) check() error {
	if err := text.CheckName("callback", s.Method, []string{toolCall, toolCancelled, notification, cellClosed}); err != nil {
		return err
	}
	return engine.CheckExpect(s.Expect)
}

func (s expectCallback) play(ctx context.Context, r *engine.Run) error {
	return engine.PlayExpect(ctx, r, s.Expect)
}

// codeSession shows a session to the engine as a peer that sends JSON-RPC messages.
type codeSession struct {
	codewire.Session
	peer *engine.Peer

	mu sync.Mutex
	// answers take the response to each tool call, by its id.
	answers map[script.JSON]chan script.JSON
}

// Write gets what the steps send. A request is only a record: its step makes the call.
func (c *codeSession) Write(data []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if message := script.JSON(data); message.Get("method") == "" {
		c.answers[message.Get("id")] <- message // The engine sends one response at most.
	}
	return len(data), nil
}

func (c *codeSession) receive(format string, values ...any) {
	c.peer.Receive([]byte(script.JSONf(format, values...)))
}

func (c *codeSession) InvokeTool(ctx context.Context, call codewire.ToolCall) (codewire.ToolResult, error) {
	answer := make(chan script.JSON, 1)
	c.mu.Lock()
	id := script.JSONOf(len(c.answers))
	c.answers[id] = answer
	c.mu.Unlock()

	params := script.JSONf(`{"tool":%v,"input":%v,"cell":%v,"id":%v,"kind":%v}`, call.Tool.Name, script.JSON(call.Input), call.CellID, call.ID, call.Kind)
	c.receive(`{"id":%v,"method":%v,"params":%v}`, id, toolCall, params)
	select {
	case response := <-answer:
		if response.Get("error") != "" {
			return codewire.ToolResult{}, errors.New(response.Get("error.message").Text())
		}
		return codewire.ToolResult{Output: []byte(response.Get("result"))}, nil
	case <-ctx.Done():
		if !errors.Is(context.Cause(ctx), delegate.ErrAbandoned) {
			c.receive(`{"method":%v,"params":%v}`, toolCancelled, params)
		}
		return codewire.ToolResult{}, context.Cause(ctx)
	}
}

func (c *codeSession) Notify(_ context.Context, n codewire.Notification) error {
	c.receive(`{"method":%v,"params":{"text":%v,"cell":%v,"callId":%v}}`, notification, n.Text, n.CellID, n.CallID)
	return nil
}

func (c *codeSession) CellClosed(cellID string) {
	c.receive(`{"method":%v,"params":{"cell":%v}}`, cellClosed, cellID)
}
