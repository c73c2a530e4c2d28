package grpchost

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"

	"github.com/peerproof/peerproof/reference/codemode/internal/queue"
	"github.com/peerproof/peerproof/spec/codewire"
	"github.com/peerproof/peerproof/spec/codewire/codepb"
)

const (
	maxSubscriptions = 128
	maxFilters       = 64
)

// router gives each tool call of a session to a subscription, and takes its answer.
type router struct {
	mu            sync.Mutex
	subscriptions []*subscription
	pending       map[string]*invocation
	issued        recent[string]
	closed        bool
}

type subscription struct {
	// filters is empty for all tools.
	filters []codewire.ToolName
	calls   queue.Queue[*codepb.ToolCall]
}

type invocation struct {
	to     *subscription
	answer chan answer
}

type answer struct {
	result codewire.ToolResult
	err    error
}

func (r *router) subscribe(added *subscription) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.subscriptions) >= maxSubscriptions {
		return codewire.Errorf(codes.ResourceExhausted, "code-mode session has too many tool subscriptions")
	}
	if r.subscriptions = append(r.subscriptions, added); r.closed {
		added.calls.Close()
	}
	return nil
}

// unsubscribe reports whether the subscription leaves a call unanswered.
func (r *router) unsubscribe(removed *subscription) bool {
	removed.calls.Close()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.subscriptions = slices.DeleteFunc(r.subscriptions, func(s *subscription) bool { return s == removed })
	for _, call := range r.pending {
		if call.to == removed {
			return true
		}
	}
	return false
}

// route picks the matching subscription that has gone longest without a call.
func (r *router) route(id string, tool codewire.ToolName) (*invocation, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	i := slices.IndexFunc(r.subscriptions, func(s *subscription) bool { return len(s.filters) == 0 || slices.Contains(s.filters, tool) })
	if i < 0 {
		return nil, errors.New("no code-mode tool subscription matches the requested tool")
	}
	call := &invocation{to: r.subscriptions[i], answer: make(chan answer, 1)}
	r.subscriptions = append(slices.Delete(r.subscriptions, i, i+1), call.to)
	if r.pending == nil {
		r.pending = map[string]*invocation{}
	}
	r.pending[id] = call
	r.issued.add(id)
	return call, nil
}

// retire returns the call if it was still unanswered, and says whether it ever existed.
func (r *router) retire(id string) (call *invocation, known bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	call = r.pending[id]
	delete(r.pending, id)
	return call, call != nil || r.issued.has(id)
}

func (r *router) close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed = true
	for _, s := range r.subscriptions {
		s.calls.Close()
	}
}

// SubscribeToToolCalls streams calls. Leaving one unanswered ends the session.
func (s *Service) SubscribeToToolCalls(request *codepb.SubscribeToToolCallsRequest, stream grpc.ServerStreamingServer[codepb.ToolCall]) error {
	session, err := s.find(request.GetSessionId())
	if len(request.GetToolNames()) > maxFilters {
		return cmp.Or(err, invalid("code-mode tool subscription exceeds %d filters", maxFilters))
	}
	added := &subscription{}
	for _, name := range request.GetToolNames() {
		err, added.filters = cmp.Or(err, checkToolName(name)), append(added.filters, name.Decode())
	}
	if err != nil {
		return err
	}
	if err := session.router.subscribe(added); err != nil {
		return err
	}
	defer func() {
		if session.router.unsubscribe(added) {
			session.end()
		}
	}()
	if err := stream.SendHeader(nil); err != nil {
		return err
	}
	return pump(stream.Context(), &added.calls, request.GetHeartbeatIntervalS(), &codepb.ToolCall{SessionId: session.id, Heartbeat: &codepb.Empty{}})
}

// CompleteToolCall ignores an answer that comes second, or after the call's cancellation.
func (s *Service) CompleteToolCall(_ context.Context, request *codepb.CompleteToolCallRequest) (*codepb.Empty, error) {
	session, unknown := s.find(request.GetSessionId())
	id, malformed := parseUUID("tool invocation ID", request.GetInvocationId())
	given, unreadable := answerIn(request)
	if err := cmp.Or(unknown, malformed, unreadable); err != nil {
		return nil, err
	}
	call, known := session.router.retire(id)
	if !known {
		return nil, codewire.Errorf(codes.NotFound, "unknown code-mode tool invocation %s", id)
	}
	if call != nil {
		call.answer <- given
	}
	return &codepb.Empty{}, nil
}

func answerIn(request *codepb.CompleteToolCallRequest) (answer, error) {
	if failed := request.GetFailed(); failed != nil {
		return answer{err: errors.New(failed.GetMessage())}, nil
	}
	succeeded := request.GetSucceeded()
	if succeeded == nil {
		return answer{}, invalid("tool completion is missing its outcome")
	}
	result := codewire.ToolResult{Output: succeeded.GetOutputJson(), MCP: succeeded.GetResultFormat() == codepb.ResultFormatMCP}
	return answer{result: result}, checkJSON("invalid code-mode tool output JSON", result.Output)
}
