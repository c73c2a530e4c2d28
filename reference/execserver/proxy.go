package execserver

import (
	"context"
	"net"
	"sync"
	"time"

	"github.com/peerproof/peerproof/internal/text"
	"github.com/peerproof/peerproof/reference/execserver/internal/proxy"
	"github.com/peerproof/peerproof/spec/execwire"
	"github.com/peerproof/peerproof/spec/jsonrpc"
)

const (
	// answerGrace is added to the client's own time to decide, for the answer to travel.
	answerGrace = time.Second
	// maxReasonBytes bounds the client's text in a notification and a log.
	maxReasonBytes = 1024
)

// openProxy returns nil for a process that is to have none.
func openProxy(session *session, launch *launch, params execwire.StartParams) (*proxy.Proxy, error) {
	wanted := params.NetworkProxy
	if wanted == nil {
		return nil, nil
	}
	policy, err := proxy.NewPolicy(wanted.Proxy)
	if err != nil {
		return nil, invalidParams("invalid network proxy config: %v", err)
	}
	hooks := proxy.Hooks{Lookup: net.DefaultResolver.LookupNetIP, Decided: func(decision execwire.PolicyDecision) {
		launch.decided(decision)
		decision.ProcessID = params.ProcessID
		session.notify(notification(execwire.NotifyPolicyDecision, decision))
	}}
	if timeout := wanted.PolicyDecisionTimeoutMs; timeout != nil {
		if *timeout == 0 {
			return nil, invalidParams("policyDecisionTimeoutMs must be more than zero")
		}
		hooks.Ask = func(ctx context.Context, destination execwire.Destination) execwire.Ruling {
			ctx, cancel := context.WithTimeout(ctx, milliseconds(*timeout)+answerGrace)
			defer cancel()
			return session.askPolicy(ctx, execwire.PolicyRequest{ProcessID: params.ProcessID, Request: destination})
		}
	}
	return proxy.Listen(policy, hooks)
}

// askPolicy returns the zero ruling if no client gives a proper answer in time.
func (s *session) askPolicy(ctx context.Context, question execwire.PolicyRequest) execwire.Ruling {
	var answer execwire.PolicyAnswer
	c := s.listener.Load()
	if c == nil || jsonrpc.Decode(c.ask(ctx, execwire.MethodPolicyRequest, question), &answer) != nil {
		return execwire.Ruling{}
	}
	answer.Decision.Reason = text.Clip(answer.Decision.Reason, maxReasonBytes)
	return answer.Decision
}

// questions are the requests that the server has sent on a connection.
type questions struct {
	mu      sync.Mutex
	last    int64
	waiting map[jsonrpc.ID]chan []byte
}

// ask returns the client's result, or nil.
func (c *connection) ask(ctx context.Context, method string, params any) []byte {
	q, result := &c.questions, make(chan []byte, 1)
	q.mu.Lock()
	if q.last++; q.waiting == nil {
		q.waiting = map[jsonrpc.ID]chan []byte{}
	}
	id := jsonrpc.IntID(q.last)
	q.waiting[id] = result
	q.mu.Unlock()
	defer q.answer(id, nil)

	for outbox, request := c.outbox, encode(jsonrpc.Message{ID: id, Method: method, Params: encode(params)}); ; {
		select {
		case outbox <- request:
			outbox = nil
		case data := <-result:
			return data
		case <-ctx.Done():
			return nil
		case <-c.ctx.Done():
			return nil
		}
	}
}

// answer reports whether the id is one that was issued. A late answer is harmless.
func (q *questions) answer(id jsonrpc.ID, result []byte) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if waiter := q.waiting[id]; waiter != nil {
		waiter <- result
		delete(q.waiting, id)
	}
	var number int64
	return jsonrpc.Decode([]byte(id), &number) == nil && number >= 1 && number <= q.last
}
