package codemode

import (
	"context"
	"errors"
	"io"

	"github.com/google/uuid"
	"google.golang.org/grpc"
	"google.golang.org/grpc/status"

	"github.com/peerproof/peerproof/internal/millis"
	"github.com/peerproof/peerproof/spec/codewire"
	"github.com/peerproof/peerproof/spec/codewire/codepb"
)

const truncatesOnServer = codepb.OutputTruncation_OUTPUT_TRUNCATION_SERVER

// rawSession is a session for the rules that judge gRPC's own messages.
type rawSession struct {
	t      *host
	rpc    codepb.CodeModeHostClient
	ID     string
	Opened *codepb.SessionOpened
	Events *stream[codepb.SessionEvent]
}

// stream is the responses to one call.
type stream[T any] struct {
	t        *host
	messages grpc.ServerStreamingClient[T]
	failure  error
	// Drop cancels the call.
	Drop context.CancelFunc
}

// refusal presents a status as the clients do.
func refusal(err error) error {
	if given, isStatus := status.FromError(err); err != nil && isStatus {
		return &codewire.Error{Code: given.Code(), Message: given.Message()}
	}
	if errors.Is(err, io.EOF) {
		return errors.New("the stream ended early, with status 0")
	}
	return err
}

func openStream[Request, T any](ctx context.Context, t *host, method func(context.Context, Request, ...grpc.CallOption) (grpc.ServerStreamingClient[T], error), request Request) *stream[T] {
	s := &stream[T]{t: t}
	callCtx, cancel := context.WithCancel(ctx)
	s.Drop = cancel
	t.Cleanup(cancel)
	s.messages, s.failure = within(ctx, t, t.Wait.Start, func() (grpc.ServerStreamingClient[T], error) { return method(callCtx, request) })
	return s
}

// Next waits for a message.
func (s *stream[T]) Next(ctx context.Context) (message *T, err error) {
	if s.failure == nil {
		message, s.failure = within(ctx, s.t, s.t.Wait.Reply, s.messages.Recv)
	}
	return message, refusal(s.failure)
}

// Expect returns the next message that fits, which the rule demands. What names it.
func (s *stream[T]) Expect(ctx context.Context, what string, fits func(*T) bool) *T {
	for bounded := s.t.Within(ctx, s.t.Wait.Reply); ; {
		message, err := s.Next(bounded)
		s.t.Check(reply{err: err}, replying(what, func(got reply) bool { return got.err == nil }), "the stream")
		if fits(message) {
			return message
		}
	}
}

// unary makes a call, and decodes the response if it is an outcome.
func unary[Request, Response any](ctx context.Context, t *host, method func(context.Context, Request, ...grpc.CallOption) (Response, error), request Request) reply {
	response, err := within(ctx, t, t.Wait.Reply, func() (Response, error) { return method(ctx, request) })
	if waited, isOutcome := any(response).(*codepb.WaitResponse); isOutcome && err == nil {
		outcome, err := waited.Decode()
		return reply{outcome, err}
	}
	return reply{err: refusal(err)}
}

// OpenRaw starts a session that has no subscription yet.
func (t *host) OpenRaw(ctx context.Context, request *codepb.OpenSessionRequest) *rawSession {
	if t.client == nil {
		t.Connect(ctx)
	}
	r := &rawSession{t: t, rpc: t.grpc.Raw, Events: openStream(ctx, t, t.grpc.Raw.OpenSession, request)}
	first, err := r.Events.Next(ctx)
	if r.Opened, r.ID = first.GetOpened(), first.GetOpened().GetSessionId(); err == nil && r.ID == "" {
		err = errors.New("the first event is not opened with a session_id")
	}
	t.opened(ctx, err)
	return r
}

// Subscribe returns once the subscription is in force.
func (r *rawSession) Subscribe(ctx context.Context, request *codepb.SubscribeToToolCallsRequest) *stream[codepb.ToolCall] {
	request.SessionId = r.ID
	calls := openStream(ctx, r.t, r.rpc.SubscribeToToolCalls, request)
	r.t.Need(refusal(calls.failure))
	if _, err := within(ctx, r.t, r.t.Wait.Reply, calls.messages.Header); err != nil {
		r.t.Unmet("waiting for the headers of a subscription: %v", err)
	}
	return calls
}

// Request is an Execute whose yield time outlasts the case.
func (r *rawSession) Request(source string, tools ...string) *codepb.ExecuteRequest {
	request := &codepb.ExecuteRequest{SessionId: r.ID, ExecutionId: uuid.NewString(), ToolCallId: "call", Source: source, YieldTimeMs: new(millis.Of(r.t.Wait.Case))}
	for _, name := range tools {
		request.EnabledTools = append(request.EnabledTools, codepb.NewTools(codewire.Tool{Name: name, ToolName: codewire.ToolName{Name: name}, Kind: codewire.Function})...)
	}
	return request
}

// rawExecution is the stream of an Execute.
type rawExecution struct{ *stream[codepb.ExecuteEvent] }

// Execute sends the request.
func (r *rawSession) Execute(ctx context.Context, request *codepb.ExecuteRequest) rawExecution {
	return rawExecution{openStream(ctx, r.t, r.rpc.Execute, request)}
}

// Reply waits for the outcome.
func (e rawExecution) Reply(ctx context.Context) reply {
	event, err := e.Next(ctx)
	if event.GetStarted() != nil {
		event, err = e.Next(ctx)
	}
	if err != nil {
		return reply{err: err}
	}
	outcome, err := event.GetOutcome().Decode()
	return reply{outcome, err}
}

// Run returns the first outcome of a new cell.
func (r *rawSession) Run(ctx context.Context, request *codepb.ExecuteRequest) reply {
	return r.Execute(ctx, request).Reply(ctx)
}

// Park returns the id of a cell that hangs with no observer.
func (r *rawSession) Park(ctx context.Context) string {
	got := r.Run(ctx, r.Request(`yield_control(); `+hang))
	r.t.Step(got, yield(), "a cell that begins with yield_control()")
	return got.CellID
}

// WaitRequest is a Wait whose yield time outlasts the case.
func (r *rawSession) WaitRequest(cellID string) *codepb.WaitRequest {
	return &codepb.WaitRequest{SessionId: r.ID, CellId: cellID, WaitId: uuid.NewString(), YieldTimeMs: millis.Of(r.t.Wait.Case)}
}

// Poll is a Wait that yields at once.
func (r *rawSession) Poll(ctx context.Context, cellID string) reply {
	request := r.WaitRequest(cellID)
	request.YieldTimeMs = 0
	return unary(ctx, r.t, r.rpc.Wait, request)
}

// Complete answers a tool call.
func (r *rawSession) Complete(ctx context.Context, call *codepb.ToolCall, output string) reply {
	return unary(ctx, r.t, r.rpc.CompleteToolCall, &codepb.CompleteToolCallRequest{
		SessionId: r.ID, InvocationId: call.GetInvocationId(),
		Outcome: &codepb.CompleteToolCallRequest_Succeeded{Succeeded: &codepb.ToolCallSucceeded{OutputJson: []byte(output)}},
	})
}

// ExpectAlive demands that the session still runs cells.
func (r *rawSession) ExpectAlive(ctx context.Context, after string) {
	r.t.Check(r.Run(ctx, r.Request(`text("alive")`)), complete("alive"), "a cell of the session, after "+after)
}

func nextCall(ctx context.Context, calls *stream[codepb.ToolCall]) *codepb.ToolCall {
	return calls.Expect(ctx, "a tool call", func(call *codepb.ToolCall) bool { return call.GetHeartbeat() == nil })
}
