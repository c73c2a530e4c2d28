package codeclient

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"

	"github.com/peerproof/peerproof/fakes/delegate"
	"github.com/peerproof/peerproof/internal/millis"
	"github.com/peerproof/peerproof/spec/codewire"
	"github.com/peerproof/peerproof/spec/codewire/codepb"
)

// GRPCSession is what [GRPC.Open] returns, for a caller that needs more than a [codewire.Session].
type GRPCSession struct {
	wireSession
	// Opened is the host's first event, with the session's id and abilities.
	Opened *codepb.SessionOpened

	id     string
	host   codepb.CodeModeHostClient
	router *grpcRouter
	// ended is closed when both streams have ended and their callbacks have been made.
	ended chan struct{}
}

func openRequest(options codewire.SessionOptions) *codepb.OpenSessionRequest {
	request, limits := &codepb.OpenSessionRequest{}, &codepb.Limits{}
	if options.MaxYieldTime > 0 {
		request.CellExecutionLimits, limits.MaxYieldTimeMs = limits, optionalMillis(&options.MaxYieldTime)
	}
	if options.MaxHeapBytes > 0 {
		request.CellExecutionLimits, limits.MaxHeapSizeBytes = limits, &options.MaxHeapBytes
	}
	if options.MaxPendingCalls > 0 {
		request.MaxPendingDelegateCalls = &options.MaxPendingCalls
	}
	if options.Truncate {
		request.OutputTruncation = codepb.OutputTruncation_OUTPUT_TRUNCATION_SERVER.Enum()
	}
	return request
}

// Open starts a [*GRPCSession], with one subscription to all tools.
func (g *GRPC) Open(ctx context.Context, options codewire.SessionOptions) (_ codewire.Session, err error) {
	lifetime, end := context.WithCancelCause(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, func() { end(context.Cause(ctx)) })()
	defer func() {
		if err != nil {
			end(err)
		}
	}()
	events, err := g.Raw.OpenSession(lifetime, openRequest(options))
	if err != nil {
		return nil, failure(ctx, err)
	}
	first, err := next(ctx, events, "opened event")
	if err != nil {
		return nil, err
	}
	if first.GetOpened().GetSessionId() == "" {
		return nil, errors.New("the first event is not opened with a session_id")
	}
	s := &GRPCSession{Opened: first.GetOpened(), id: first.GetOpened().GetSessionId(), host: g.Raw, ended: make(chan struct{})}
	calls, err := g.Raw.SubscribeToToolCalls(lifetime, &codepb.SubscribeToToolCallsRequest{SessionId: s.id})
	if err != nil {
		return nil, failure(ctx, err)
	}
	// With no headers the call has failed, and reading says how.
	if header, _ := calls.Header(); header == nil {
		_, err := next(ctx, calls, "headers")
		return nil, fmt.Errorf("subscribing to tool calls: %w", err)
	}

	s.router = newGRPCRouter(lifetime, g.Raw, s.id)
	var readers sync.WaitGroup
	readers.Go(func() { readAll(events, s.router.onEvent) })
	readers.Go(func() { readAll(calls, s.router.onCall) })
	go func() {
		defer close(s.ended)
		readers.Wait()
		s.router.finish(func() { end(delegate.ErrAbandoned) })
	}()
	return s, nil
}

// Execute implements [codewire.Session].
func (s *GRPCSession) Execute(ctx context.Context, request codewire.ExecuteRequest, d codewire.Delegate) (codewire.Execution, error) {
	id := uuid.NewString()
	s.router.add(id, d)
	streamCtx, leave := context.WithCancel(ctx)
	stream, err := s.host.Execute(streamCtx, &codepb.ExecuteRequest{
		SessionId: s.id, ExecutionId: id, ToolCallId: request.CallID, Source: request.Source, EnabledTools: codepb.NewTools(request.Tools...),
		YieldTimeMs: optionalMillis(request.YieldTime), MaxOutputTokens: request.MaxOutputTokens,
	})
	var first *codepb.ExecuteEvent
	if err == nil {
		first, err = next(ctx, stream, "started event")
	}
	if err == nil && (first.GetStarted().GetCellId() == "" || first.GetStarted().GetExecutionId() != id) {
		err = errors.New("the first event is not started, with a cell_id and our execution_id")
	}
	if err != nil {
		leave()
		s.router.remove(id)
		return codewire.Execution{}, failure(ctx, err)
	}
	return codewire.Execution{CellID: first.GetStarted().GetCellId(), Outcome: inBackground(func() (codewire.Outcome, error) {
		defer s.yieldOn(ctx, request.Yield, &codepb.YieldObservationRequest{Observation: &codepb.YieldObservationRequest_ExecutionId{ExecutionId: id}})()
		event, err := next(ctx, stream, "outcome")
		// Leaving before the status could read as giving the cell up.
		go func() {
			defer leave()
			if err == nil {
				_, _ = stream.Recv()
			}
		}()
		if err != nil {
			return codewire.Outcome{}, err
		}
		return event.GetOutcome().Decode()
	})}, nil
}

func (s *GRPCSession) yieldOn(ctx context.Context, yield <-chan struct{}, request *codepb.YieldObservationRequest) (stop func()) {
	request.SessionId = s.id
	return whenClosed(yield, func() { _, _ = s.host.YieldObservation(ctx, request) })
}

// Wait implements [codewire.Session]. When the context ends it sends CancelWait, and
// waits up to 2 s more for the answer, which may be an outcome after all.
func (s *GRPCSession) Wait(ctx context.Context, request codewire.WaitRequest) (codewire.Outcome, error) {
	id := uuid.NewString()
	callCtx, leave := context.WithCancel(context.WithoutCancel(ctx))
	defer leave()
	confirmed := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(confirmed)
		time.AfterFunc(cancelTime, leave)
		_, _ = s.host.CancelWait(callCtx, &codepb.CancelWaitRequest{SessionId: s.id, WaitId: id})
	})
	defer s.yieldOn(callCtx, request.Yield, &codepb.YieldObservationRequest{Observation: &codepb.YieldObservationRequest_WaitId{WaitId: id}})()
	var header metadata.MD
	response, err := s.host.Wait(callCtx, &codepb.WaitRequest{
		SessionId: s.id, CellId: request.CellID, WaitId: id, YieldTimeMs: millis.Of(request.YieldTime), MaxOutputTokens: request.MaxOutputTokens,
	}, grpc.Header(&header))
	// Only CancelWait's own answer says that the cell is free for another observer.
	if !stop() {
		<-confirmed
	}
	if err != nil {
		return codewire.Outcome{}, failure(ctx, err)
	}
	return outcomeOf(response, header)
}

// Terminate implements [codewire.Session].
func (s *GRPCSession) Terminate(ctx context.Context, request codewire.TerminateRequest) (codewire.Outcome, error) {
	var header metadata.MD
	response, err := s.host.Terminate(ctx, &codepb.TerminateRequest{SessionId: s.id, CellId: request.CellID, MaxOutputTokens: request.MaxOutputTokens}, grpc.Header(&header))
	if err != nil {
		return codewire.Outcome{}, failure(ctx, err)
	}
	return outcomeOf(response, header)
}

func outcomeOf(response *codepb.WaitResponse, header metadata.MD) (codewire.Outcome, error) {
	outcome, err := response.Decode()
	if nanos, unreadable := strconv.ParseUint(strings.Join(header.Get(codepb.HeldForHeader), ","), 10, 63); unreadable == nil {
		outcome.HeldFor = time.Duration(nanos)
	}
	return outcome, err
}

// Shutdown sends CloseSession and waits for the session's streams to end. No CellClosed comes after it.
func (s *GRPCSession) Shutdown(ctx context.Context) error {
	if _, err := s.host.CloseSession(ctx, &codepb.CloseSessionRequest{SessionId: s.id}); err != nil {
		return failure(ctx, err)
	}
	select {
	case <-s.ended:
		return nil
	case <-ctx.Done():
		return fmt.Errorf("waiting for the session's streams to end: %w", context.Cause(ctx))
	}
}
