package orchestrator

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/peerproof/peerproof/fakes/caller"
	"github.com/peerproof/peerproof/spec/jsonrpc"
)

// Option changes the envelope of a request.
type Option func(*jsonrpc.Message)

// Under makes the request a child of the caller's span.
func Under(span caller.Span) Option { return WithTrace(jsonrpc.Trace{Parent: span.Traceparent()}) }

// WithTrace sends any trace context, valid or not.
func WithTrace(trace jsonrpc.Trace) Option {
	return func(request *jsonrpc.Message) { request.Trace = &trace }
}

// WithID replaces the request's id, which otherwise counts up from 1.
func WithID(id jsonrpc.ID) Option { return func(request *jsonrpc.Message) { request.ID = id } }

// Call is a request that has been sent.
type Call struct {
	ID     jsonrpc.ID
	Method string

	conn *Conn
	// from is how many messages had come before it was sent.
	from int
	err  error
}

// Send queues a request and returns at once. Params is anything that marshals as
// JSON, such as a type of package execwire or a [json.RawMessage]; nil sends none.
func (c *Conn) Send(method string, params any, options ...Option) *Call {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lastID++
	request := jsonrpc.Message{ID: jsonrpc.IntID(c.lastID), Method: method}
	for _, option := range options {
		option(&request)
	}
	return &Call{ID: request.ID, Method: method, conn: c, from: len(c.inbox), err: c.post(request, params)}
}

// Notify queues a notification.
func (c *Conn) Notify(method string, params any) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.post(jsonrpc.Message{Method: method}, params)
}

// post needs the lock.
func (c *Conn) post(message jsonrpc.Message, params any) (err error) {
	if params != nil {
		if message.Params, err = jsonrpc.Marshal(params); err != nil {
			return fmt.Errorf("encoding the params: %w", err)
		}
	}
	data, err := jsonrpc.Marshal(message)
	if err == nil {
		c.enqueue(frame{parts: [][]byte{data}})
	}
	return err
}

// Reply waits for the reply, be it a result or an error.
func (c *Call) Reply(ctx context.Context) (Message, error) {
	if c.err != nil {
		return Message{}, c.err
	}
	return c.conn.Await(ctx, c.from, func(m Message) bool { return m.IsReply() && m.ID == c.ID })
}

// Result waits for the reply and decodes its result strictly, unless into is nil.
// If the server refused the request, the error wraps a [*jsonrpc.Error].
func (c *Call) Result(ctx context.Context, into any) error {
	reply, err := c.Reply(ctx)
	if err != nil {
		return fmt.Errorf("%s got no reply: %w", c.Method, err)
	}
	if reply.Error != nil {
		return fmt.Errorf("%s got %w", c.Method, reply.Error)
	}
	if into == nil {
		into = new(json.RawMessage)
	}
	if err := jsonrpc.Decode(reply.Result, into); err != nil {
		return fmt.Errorf("the result of %s is malformed: %w", c.Method, err)
	}
	return nil
}

func resultOf[T any](ctx context.Context, call *Call) (T, error) {
	var result T
	err := call.Result(ctx, &result)
	return result, err
}
