package execserver

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/peerproof/peerproof/fakes/orchestrator"
	"github.com/peerproof/peerproof/spec"
	"github.com/peerproof/peerproof/spec/execwire"
	"github.com/peerproof/peerproof/spec/jsonrpc"
)

// client is a connection with bounded waits. Methods that return a reply leave it
// to the case to judge; the others end the case if their step goes wrong.
type client struct {
	*orchestrator.Conn
	t *server
}

// Handshake opens a new session.
func (c *client) Handshake(ctx context.Context) *client {
	if err := c.Initialize(c.t.Within(ctx, c.patience())); err != nil {
		c.t.failToConnect(ctx, err, len(c.t.clients) == 1)
	}
	return c
}

// patience is longer for the first answer on stdio, which includes the launch.
func (c *client) patience() time.Duration {
	if c.t.Transport == spec.Stdio && len(c.Messages()) == 0 {
		return c.t.Wait.Start
	}
	return c.t.Wait.Reply
}

// Call sends a request and waits for whatever comes of it.
func (c *client) Call(ctx context.Context, method string, params any, options ...orchestrator.Option) reply {
	return c.ReplyTo(ctx, c.Send(method, params, options...))
}

// Answered makes a call that may be refused, but has to be answered for the case to go on.
func (c *client) Answered(ctx context.Context, method string, params any, options ...orchestrator.Option) reply {
	got := c.Call(ctx, method, params, options...)
	if got.err != nil {
		c.t.Need(got.failure())
	}
	return got
}

// ReplyTo waits for whatever comes of a request that was pipelined.
func (c *client) ReplyTo(ctx context.Context, call *orchestrator.Call) reply {
	message, err := call.Reply(c.t.Within(ctx, c.patience()))
	return reply{to: call.Method, Message: message, err: err}
}

// Exchange calls send, and waits for the next reply, whatever its id.
func (c *client) Exchange(ctx context.Context, wait time.Duration, what string, send func()) reply {
	from := len(c.Messages())
	send()
	message, err := c.Await(c.t.Within(ctx, wait), from, orchestrator.Message.IsReply)
	return reply{to: what, Message: message, err: err}
}

// CallRaw sends text as one message.
func (c *client) CallRaw(ctx context.Context, message string) reply {
	return c.Exchange(ctx, c.patience(), clipped(message), func() { c.SendFrames(false, []byte(message)) })
}

// Barrier is a harmless request that any working connection answers with a result.
func (c *client) Barrier(ctx context.Context, options ...orchestrator.Option) reply {
	return c.Call(ctx, execwire.MethodTerminate, execwire.TerminateParams{ProcessID: "barrier"}, options...)
}

// Initialized sends the notification that ends the handshake.
func (c *client) Initialized() { c.t.Must(c.Notify(execwire.MethodInitialized, struct{}{})) }

// Drop ends the connection, and gives the server the chance to show that it has noticed.
func (c *client) Drop(ctx context.Context) {
	if ctx := c.t.Within(ctx, c.t.Wait.Courtesy); c.CloseWrite(ctx) == nil {
		_, _ = c.Await(ctx, 0, func(orchestrator.Message) bool { return false })
	}
	c.Close()
}

// reply is an answer, or the reason that none came.
type reply struct {
	// to names the request.
	to string
	orchestrator.Message
	err error
}

func (r reply) failure() error { return fmt.Errorf("%s got %v", r.to, r) }

func (r reply) String() string {
	if r.err != nil {
		return "no reply: " + r.err.Error()
	}
	return clipped(string(r.Raw))
}

func (r reply) isResult() bool { return r.err == nil && r.Error == nil }

func (r reply) isRefusal(code int64) bool {
	return r.err == nil && r.Error != nil && r.Error.Code == code
}

func (r reply) isClosed() bool { return errors.Is(r.err, orchestrator.ErrClosed) }

// decode reads the result of a step.
func decode[T any](t *server, r reply) (result T) {
	if !r.isResult() {
		t.Need(r.failure())
	}
	if err := jsonrpc.Decode(r.Result, &result); err != nil {
		t.Unmet("the result of %s is malformed: %v", r.to, err)
	}
	return result
}
