package codeclient

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/google/uuid"

	"github.com/peerproof/peerproof/internal/millis"
	"github.com/peerproof/peerproof/spec/codewire"
	"github.com/peerproof/peerproof/spec/codewire/framed"
)

type framedSession struct {
	wireSession
	*Framed
	id string
}

// Open starts a session. An option that the wire or the host cannot honour is an
// error that wraps [errors.ErrUnsupported].
func (f *Framed) Open(ctx context.Context, options codewire.SessionOptions) (codewire.Session, error) {
	if options.Truncate || options.MaxPendingCalls > 0 {
		return nil, fmt.Errorf("framed JSON has no truncation and no cap on pending calls: %w", errors.ErrUnsupported)
	}
	request := framed.Request{Method: framed.MethodOpen}
	if options.MaxYieldTime > 0 || options.MaxHeapBytes > 0 {
		if !slices.Contains(f.Capabilities, framed.CapabilityLimits) {
			return nil, fmt.Errorf("the host lacks the capability %s: %w", framed.CapabilityLimits, errors.ErrUnsupported)
		}
		request.Limits = &framed.Limits{MaxYieldMillis: millis.Of(options.MaxYieldTime), MaxHeapBytes: options.MaxHeapBytes}
	}
	s := &framedSession{Framed: f, id: uuid.NewString()}
	if _, err := s.call(ctx, request, framed.SessionReady); err != nil {
		return nil, err
	}
	return s, nil
}

// begin sends a request. The caller must forget the operation, even after an error.
func (s *framedSession) begin(ctx context.Context, request framed.Request, d codewire.Delegate) (*operation, error) {
	s.mu.Lock()
	s.lastOperation++
	begun := &operation{id: s.lastOperation, sessionID: s.id, delegate: d, response: make(chan *framed.Result, 1), initial: make(chan *framed.Result, 1)}
	s.operations[begun.id] = begun
	s.mu.Unlock()
	request.SessionID = s.id
	return begun, s.send(ctx, framed.Message{Type: framed.TypeRequest, ID: &begun.id, Request: &request})
}

func (s *framedSession) forget(finished *operation) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.operations, finished.id)
}

func (s *framedSession) value(ctx context.Context, results <-chan *framed.Result, want string) (framed.Value, error) {
	result, err := await(ctx, s.Framed, results)
	if err != nil {
		return framed.Value{}, err
	}
	value, err := result.Decode()
	if err == nil && value.Type != want {
		err = fmt.Errorf("the response's value has the type %q, not %q", value.Type, want)
	}
	return value, err
}

func (s *framedSession) call(ctx context.Context, request framed.Request, want string) (framed.Value, error) {
	begun, err := s.begin(ctx, request, nil)
	defer s.forget(begun)
	if err != nil {
		return framed.Value{}, err
	}
	return s.value(ctx, begun.response, want)
}

func (s *framedSession) yieldOn(yield <-chan struct{}, observing *operation) (stop func()) {
	return whenClosed(yield, func() {
		if slices.Contains(s.Capabilities, framed.CapabilityYield) {
			_ = s.send(s.lifetime, framed.Message{Type: framed.TypeYield, ID: &observing.id})
		}
	})
}

func (s *framedSession) Execute(ctx context.Context, request codewire.ExecuteRequest, d codewire.Delegate) (codewire.Execution, error) {
	begun, err := s.begin(ctx, framed.Request{Method: framed.MethodExecute, Arguments: &framed.Arguments{
		CallID: &request.CallID, Tools: append([]codewire.Tool{}, request.Tools...), Source: &request.Source,
		YieldMillis: optionalMillis(request.YieldTime), MaxOutputTokens: request.MaxOutputTokens,
	}}, d)
	var started framed.Value
	if err == nil {
		started, err = s.value(ctx, begun.response, framed.ExecutionStarted)
	}
	if err != nil {
		s.forget(begun)
		return codewire.Execution{}, err
	}
	return codewire.Execution{CellID: started.CellID, Outcome: inBackground(func() (codewire.Outcome, error) {
		defer s.forget(begun)
		defer s.yieldOn(request.Yield, begun)()
		value, err := s.value(ctx, begun.initial, "")
		if err == nil {
			return value.Decode()
		}
		if ctx.Err() != nil {
			// On this wire, cancelling an execute that has started does nothing.
			go s.Terminate(s.lifetime, codewire.TerminateRequest{CellID: started.CellID}) //nolint:errcheck // The cell is given up.
		}
		return codewire.Outcome{}, err
	})}, nil
}

func (s *framedSession) Wait(ctx context.Context, request codewire.WaitRequest) (codewire.Outcome, error) {
	arguments := &framed.Arguments{CellID: request.CellID, YieldMillis: optionalMillis(&request.YieldTime)}
	begun, err := s.begin(ctx, framed.Request{Method: framed.MethodWait, Arguments: arguments}, nil)
	defer s.forget(begun)
	if err != nil {
		return codewire.Outcome{}, err
	}
	defer s.yieldOn(request.Yield, begun)()
	value, err := s.value(ctx, begun.response, framed.WaitCompleted)
	if err != nil && ctx.Err() != nil {
		// The answer to the cancellation may be an outcome after all.
		grace, cancel := context.WithTimeout(s.lifetime, cancelTime)
		defer cancel()
		_ = s.send(grace, framed.Message{Type: framed.TypeCancel, ID: &begun.id})
		if value, err = s.value(grace, begun.response, framed.WaitCompleted); err != nil {
			err = context.Cause(ctx)
		}
	}
	if err != nil {
		return codewire.Outcome{}, err
	}
	return value.Waited.Decode()
}

func (s *framedSession) Terminate(ctx context.Context, request codewire.TerminateRequest) (codewire.Outcome, error) {
	value, err := s.call(ctx, framed.Request{Method: framed.MethodTerminate, CellID: request.CellID}, framed.WaitCompleted)
	if err != nil {
		return codewire.Outcome{}, err
	}
	return value.Waited.Decode()
}

func (s *framedSession) Shutdown(ctx context.Context) error {
	_, err := s.call(ctx, framed.Request{Method: framed.MethodShutdown}, framed.SessionClosed)
	return err
}
