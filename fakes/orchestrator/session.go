package orchestrator

import (
	"context"
	"errors"
	"time"

	"github.com/peerproof/peerproof/spec/execwire"
	"github.com/peerproof/peerproof/spec/jsonrpc"
)

const clientName = "peerproof"

// Initialize does the handshake for a new session.
func (c *Conn) Initialize(ctx context.Context) error {
	return c.handshake(ctx, execwire.InitializeParams{ClientName: clientName})
}

// Resume does the handshake for an earlier session. The server may not yet have
// noticed that the old connection is gone, so it retries while that is the answer.
func (c *Conn) Resume(ctx context.Context, sessionID string) error {
	for pause := time.Millisecond; ; pause = min(2*pause, 200*time.Millisecond) {
		err := c.handshake(ctx, execwire.InitializeParams{ClientName: clientName, ResumeSessionID: &sessionID})
		if refusal, ok := errors.AsType[*jsonrpc.Error](err); !ok || refusal.Code != execwire.CodeSessionAttached {
			return err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return err
		}
	}
}

func (c *Conn) handshake(ctx context.Context, params execwire.InitializeParams) error {
	var result struct {
		SessionID string `json:"sessionId"`
	}
	if err := c.Send(execwire.MethodInitialize, params).Result(ctx, &result); err != nil {
		return err
	}
	c.mu.Update(func() { c.session = result.SessionID })
	return c.Notify(execwire.MethodInitialized, struct{}{})
}

// SessionID is the id that the server gave in the handshake.
func (c *Conn) SessionID() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.session
}
