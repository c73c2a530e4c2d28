package codeclient

import (
	"context"
	"errors"
	"sync"

	"google.golang.org/grpc"

	"github.com/peerproof/peerproof/spec/codewire"
	"github.com/peerproof/peerproof/spec/codewire/codepb"
)

// grpcRouter takes a session's two streams to the delegates. Order holds only within
// a stream, so a cancellation or a cell's closing may overtake a tool call.
type grpcRouter struct {
	lifetime  context.Context
	host      codepb.CodeModeHostClient
	sessionID string
	closings  sync.WaitGroup

	mu         sync.Mutex
	executions map[string]*grpcExecution
	// owners has each callback's execution, or nil for one that was cancelled before it came.
	owners map[string]*grpcExecution
}

type grpcExecution struct {
	*callbacks
	sequence uint64
	closed   *codepb.CellClosed
}

func newGRPCRouter(lifetime context.Context, host codepb.CodeModeHostClient, sessionID string) *grpcRouter {
	return &grpcRouter{lifetime: lifetime, host: host, sessionID: sessionID, executions: map[string]*grpcExecution{}, owners: map[string]*grpcExecution{}}
}

func readAll[T any](stream grpc.ServerStreamingClient[T], handle func(*T)) {
	for message, err := stream.Recv(); err == nil; message, err = stream.Recv() {
		handle(message)
	}
}

func (r *grpcRouter) add(id string, d codewire.Delegate) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.executions[id] = &grpcExecution{callbacks: newCallbacks(d)}
}

func (r *grpcRouter) remove(id string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.executions, id)
}

func (r *grpcRouter) onEvent(event *codepb.SessionEvent) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch event := event.GetEvent().(type) {
	case *codepb.SessionEvent_ToolCallCancelled:
		r.cancel(event.ToolCallCancelled.GetInvocationId())
	case *codepb.SessionEvent_NotificationCancelled:
		r.cancel(event.NotificationCancelled.GetNotificationId())
	case *codepb.SessionEvent_Notification:
		sent := event.Notification
		if owner := r.executions[sent.GetExecutionId()]; owner != nil && owner.closed == nil {
			r.owners[sent.GetNotificationId()] = owner
			notification := codewire.Notification{CallID: sent.GetCallId(), CellID: sent.GetCellId(), Text: sent.GetText()}
			// The host waits for no answer, and Codex sends none.
			owner.notify(r.lifetime, sent.GetNotificationId(), notification, func(error) {}).awaited = true
		}
	case *codepb.SessionEvent_CellClosed:
		if owner := r.executions[event.CellClosed.GetExecutionId()]; owner != nil {
			if owner.closed = event.CellClosed; owner.sequence >= owner.closed.GetFinalToolCallSequence() {
				r.close(owner)
			}
		}
	}
}

func (r *grpcRouter) cancel(id string) {
	if owner := r.owners[id]; owner == nil {
		r.owners[id] = nil
	} else if owner.closed == nil {
		owner.cancel(id)
	}
}

func (r *grpcRouter) onCall(call *codepb.ToolCall) {
	if call.GetHeartbeat() != nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	id, owner := call.GetInvocationId(), r.executions[call.GetExecutionId()]
	if owner == nil {
		go r.complete(id, codewire.ToolResult{}, errors.New("the call's execution_id is that of no open cell"))
		return
	}
	owner.invoke(r.lifetime, id, call.Decode(), func(result codewire.ToolResult, err error) { r.complete(id, result, err) })
	if earlier, seen := r.owners[id]; seen && earlier == nil {
		owner.cancel(id)
	}
	r.owners[id], owner.sequence = owner, max(owner.sequence, call.GetSequence())
	if owner.closed != nil && owner.sequence >= owner.closed.GetFinalToolCallSequence() {
		r.close(owner)
	}
}

func (r *grpcRouter) complete(id string, result codewire.ToolResult, failed error) {
	request := &codepb.CompleteToolCallRequest{SessionId: r.sessionID, InvocationId: id}
	if failed != nil {
		request.Outcome = &codepb.CompleteToolCallRequest_Failed{Failed: &codepb.ToolCallFailed{Message: failed.Error()}}
	} else {
		succeeded := &codepb.ToolCallSucceeded{OutputJson: result.Output}
		if result.MCP {
			succeeded.ResultFormat = codepb.ResultFormatMCP
		}
		request.Outcome = &codepb.CompleteToolCallRequest_Succeeded{Succeeded: succeeded}
	}
	// A refused result leaves the call pending, so the script is told why instead.
	if _, err := r.host.CompleteToolCall(r.lifetime, request); err != nil && failed == nil {
		r.complete(id, result, failure(r.lifetime, err))
	}
}

func (r *grpcRouter) close(execution *grpcExecution) {
	delete(r.executions, execution.closed.GetExecutionId())
	for id := range execution.all {
		delete(r.owners, id)
	}
	execution.close(&r.closings, execution.closed.GetCellId())
}

// finish follows the end of both streams, when no tool call can still come.
func (r *grpcRouter) finish(abandon func()) {
	r.mu.Lock()
	for _, execution := range r.executions {
		if execution.closed != nil {
			r.close(execution)
		}
	}
	clear(r.executions)
	r.mu.Unlock()
	abandon()
	r.closings.Wait()
}
