package orchestrator

import (
	"context"
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/peerproof/peerproof/spec/execwire"
	"github.com/peerproof/peerproof/spec/jsonrpc"
)

// Response is the answer to http/request.
type Response struct {
	execwire.HTTPResponse

	call      *Call
	requestID string
}

// HTTP has the server make a request.
func (c *Conn) HTTP(ctx context.Context, request execwire.HTTPRequest, options ...Option) (*Response, error) {
	response := &Response{call: c.Send(execwire.MethodHTTPRequest, request, options...), requestID: request.RequestID}
	if err := response.call.Result(ctx, &response.HTTPResponse); err != nil {
		return nil, err
	}
	return response, nil
}

// Deltas takes in the pieces of a streamed body, as they arrive, up to the last one
// or one of which enough, if it is not nil, is true. With an error it still returns them.
func (r *Response) Deltas(ctx context.Context, enough func(execwire.BodyDelta) bool) (deltas []execwire.BodyDelta, malformed error) {
	_, err := r.call.conn.Await(ctx, r.call.from, func(m Message) bool {
		if m.Method != execwire.NotifyBodyDelta || gjson.GetBytes(m.Params, "requestId").Str != r.requestID {
			return false
		}
		if deltas, malformed = appendDecoded(deltas, m.Params); malformed != nil {
			return true
		}
		last := deltas[len(deltas)-1]
		return last.Done || (enough != nil && enough(last))
	})
	if malformed != nil {
		err = fmt.Errorf("a %s notification is malformed: %w", execwire.NotifyBodyDelta, malformed)
	}
	return deltas, err
}

// nth waits for a message of a method about the process, counting from 0.
func (p *Process) nth(ctx context.Context, method string, index int) (Message, error) {
	return p.conn.Await(ctx, p.from, func(m Message) bool {
		if m.Method == method && m.processID == p.ID {
			index--
		}
		return index < 0
	})
}

// PolicyRequest waits for a question from the process's proxy, counting from 0. Its
// params are an [execwire.PolicyRequest], and [Conn.Answer] replies to it.
func (p *Process) PolicyRequest(ctx context.Context, index int) (Message, error) {
	return p.nth(ctx, execwire.MethodPolicyRequest, index)
}

// PolicyDecision waits for a decision of the process's proxy, counting from 0. Its
// params are an [execwire.PolicyDecision].
func (p *Process) PolicyDecision(ctx context.Context, index int) (Message, error) {
	return p.nth(ctx, execwire.NotifyPolicyDecision, index)
}

// Answer replies to a request from the server: with an error if the result is a
// [*jsonrpc.Error].
func (c *Conn) Answer(request Message, result any) (err error) {
	reply := jsonrpc.Message{ID: request.ID}
	if refusal, refuses := result.(*jsonrpc.Error); refuses {
		reply.Error = refusal
	} else if reply.Result, err = jsonrpc.Marshal(result); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.post(reply, nil)
}
