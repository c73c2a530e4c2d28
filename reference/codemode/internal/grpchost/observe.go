package grpchost

import (
	"cmp"
	"context"
	"strconv"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"

	"github.com/peerproof/peerproof/internal/millis"
	"github.com/peerproof/peerproof/reference/codemode/internal/cells"
	"github.com/peerproof/peerproof/spec/codewire"
	"github.com/peerproof/peerproof/spec/codewire/codepb"
)

var errWaitCancelled = codewire.Errorf(codes.Canceled, "code-mode wait was cancelled")

// observerID is an execution ID or a wait ID. The kind is how messages name it.
type observerID struct{ kind, id string }

func executionID(id string) observerID { return observerID{"execution ID", id} }
func waitID(id string) observerID      { return observerID{"wait ID", id} }

// observations are a session's Executes and Waits. A yield or a cancellation may
// arrive before the call that it names.
type observations struct {
	active                   map[observerID]*observer
	used, yielded, cancelled recent[observerID]
}

type observer struct {
	*cells.Observation
	outcome   chan codewire.Outcome
	cancelled chan struct{}
}

// observe gives begin the function that delivers the outcome. The caller must forget the id.
func (s *session) observe(id observerID, begin func(deliver func(codewire.Outcome)) (*cells.Observation, error)) (_ *observer, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.used.has(id) || s.active[id] != nil {
		return nil, codewire.Errorf(codes.AlreadyExists, "code-mode %s `%s` was reused", id.kind, id.id)
	}
	if s.cancelled.has(id) {
		return nil, errWaitCancelled
	}
	o := &observer{outcome: make(chan codewire.Outcome, 1), cancelled: make(chan struct{})}
	if o.Observation, err = begin(func(outcome codewire.Outcome) { o.outcome <- outcome }); err != nil {
		return nil, err
	}
	if s.active == nil {
		s.active = map[observerID]*observer{}
	}
	s.used.add(id)
	if s.active[id] = o; s.yielded.has(id) {
		o.Yield()
	}
	return o, nil
}

func (s *session) forget(id observerID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.active, id)
}

// await returns errWaitCancelled if the session is closing, whose own terminations are not reported.
func (s *session) await(ctx context.Context, o *observer, withdraw func() bool) (codewire.Outcome, error) {
	var outcome codewire.Outcome
	select {
	case outcome = <-o.outcome:
	case <-o.cancelled:
		return outcome, errWaitCancelled
	case <-ctx.Done():
		withdraw()
		return outcome, context.Cause(ctx)
	}
	select {
	case <-s.closing:
		return outcome, errWaitCancelled
	default:
		return outcome, nil
	}
}

// Execute streams the cell's id and then its first outcome.
func (s *Service) Execute(request *codepb.ExecuteRequest, stream grpc.ServerStreamingServer[codepb.ExecuteEvent]) error {
	began, ctx, id := time.Now(), stream.Context(), executionID(request.GetExecutionId())
	session, err := s.find(request.GetSessionId())
	if err = cmp.Or(err, checkID(id.kind, id.id), checkID("tool call ID", request.GetToolCallId())); err != nil {
		return err
	}
	span := s.startSpan(ctx, "execute",
		attribute.String("session.id", session.id), attribute.String("execution.id", id.id), attribute.String("call_id", request.GetToolCallId()))
	defer span.End()
	first, err := session.observe(id, func(deliver func(codewire.Outcome)) (*cells.Observation, error) {
		tools, err := session.catalog.resolve(request)
		if err != nil {
			return nil, err
		}
		observer := cells.Observer{MaxOutputTokens: request.MaxOutputTokens, Deliver: deliver}
		if request.YieldTimeMs != nil {
			observer.YieldTime = new(millis.Duration(request.GetYieldTimeMs()))
		}
		return session.cells.Execute(codewire.ExecuteRequest{CallID: request.GetToolCallId(), Source: request.GetSource(), Tools: tools},
			&execution{session: session, id: id.id, span: span.SpanContext()}, observer)
	})
	if err != nil {
		return err
	}
	defer session.forget(id)
	// If this fails, the context has ended, and the cell is abandoned below.
	_ = stream.Send(&codepb.ExecuteEvent{Event: &codepb.ExecuteEvent_Started{Started: &codepb.ExecutionStarted{ExecutionId: id.id, CellId: first.CellID}}})
	outcome, err := session.await(ctx, first, first.Abandon)
	if err != nil {
		// A session that closes ends the stream with no outcome and no error.
		return context.Cause(ctx)
	}
	return callOf(ctx).write(&codepb.ExecuteEvent{Event: &codepb.ExecuteEvent_Outcome{Outcome: codepb.NewOutcome(outcome, time.Since(began))}})
}

// Wait observes a cell again.
func (s *Service) Wait(ctx context.Context, request *codepb.WaitRequest) (*codepb.WaitResponse, error) {
	began, id := time.Now(), waitID(request.GetWaitId())
	session, err := s.find(request.GetSessionId())
	if err = cmp.Or(err, checkID("cell ID", request.GetCellId()), checkID(id.kind, id.id)); err != nil {
		return nil, err
	}
	defer s.startSpan(ctx, "wait",
		attribute.String("session.id", session.id), attribute.String("cell.id", request.GetCellId()), attribute.String("wait.id", id.id)).End()
	next, err := session.observe(id, func(deliver func(codewire.Outcome)) (*cells.Observation, error) {
		return session.cells.Observe(request.GetCellId(),
			cells.Observer{YieldTime: new(millis.Duration(request.GetYieldTimeMs())), MaxOutputTokens: request.MaxOutputTokens, Deliver: deliver})
	})
	if err != nil {
		return nil, err
	}
	defer session.forget(id)
	outcome, err := session.await(ctx, next, next.Cancel)
	if err != nil {
		return nil, err
	}
	return respond(ctx, outcome, began), nil
}

// Terminate answers once the cell's tool calls are cancelled.
func (s *Service) Terminate(ctx context.Context, request *codepb.TerminateRequest) (*codepb.WaitResponse, error) {
	began, last := time.Now(), make(chan codewire.Outcome, 1)
	session, err := s.find(request.GetSessionId())
	if err = cmp.Or(err, checkID("cell ID", request.GetCellId())); err != nil {
		return nil, err
	}
	observer := cells.Observer{MaxOutputTokens: request.MaxOutputTokens, Deliver: func(outcome codewire.Outcome) { last <- outcome }}
	if err := session.cells.Terminate(request.GetCellId(), observer); err != nil {
		return nil, err
	}
	return respond(ctx, <-last, began), nil
}

func respond(ctx context.Context, outcome codewire.Outcome, began time.Time) *codepb.WaitResponse {
	if outcome.HeldFor > 0 {
		callOf(ctx).response.Header().Set(codepb.HeldForHeader, strconv.FormatInt(outcome.HeldFor.Nanoseconds(), 10))
	}
	return codepb.NewWaitResponse(outcome, time.Since(began))
}

// YieldObservation ends an Execute or a Wait early.
func (s *Service) YieldObservation(_ context.Context, request *codepb.YieldObservationRequest) (*codepb.Empty, error) {
	var id observerID
	switch request.GetObservation().(type) {
	case *codepb.YieldObservationRequest_ExecutionId:
		id = executionID(request.GetExecutionId())
	case *codepb.YieldObservationRequest_WaitId:
		id = waitID(request.GetWaitId())
	default:
		return nil, invalid("missing code-mode observation ID")
	}
	return s.signal(request.GetSessionId(), id, func(session *session, o *observer) {
		if session.yielded.add(id); o != nil {
			o.Yield()
		}
	})
}

// CancelWait answers once the cell is free for another observer.
func (s *Service) CancelWait(_ context.Context, request *codepb.CancelWaitRequest) (*codepb.Empty, error) {
	id := waitID(request.GetWaitId())
	return s.signal(request.GetSessionId(), id, func(session *session, o *observer) {
		if session.cancelled.add(id); o != nil && o.Cancel() {
			close(o.cancelled)
		}
	})
}

// signal acts under the session's lock. The observer is nil if it is not active.
func (s *Service) signal(sessionID string, id observerID, act func(*session, *observer)) (*codepb.Empty, error) {
	session, err := s.find(sessionID)
	if err = cmp.Or(err, checkID(id.kind, id.id)); err != nil {
		return nil, err
	}
	session.mu.Lock()
	defer session.mu.Unlock()
	act(session, session.active[id])
	return &codepb.Empty{}, nil
}
