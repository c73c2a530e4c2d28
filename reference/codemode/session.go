package codemode

import (
	"context"
	"sync"

	"github.com/peerproof/peerproof/reference/codemode/internal/cells"
	"github.com/peerproof/peerproof/spec/codewire"
)

// session is a [codewire.Session] with no wire.
type session struct {
	cells *cells.Session
	// closings counts the calls of CellClosed that are under way.
	closings sync.WaitGroup
}

// awaited is an observer whose outcome somebody waits for.
type awaited chan codewire.Outcome

func newAwaited(observer *cells.Observer) awaited {
	outcome := make(awaited, 1)
	observer.Deliver = func(delivered codewire.Outcome) { outcome <- delivered }
	return outcome
}

// await gives up when the context ends, unless withdraw finds that the outcome is already there.
func (a awaited) await(ctx context.Context, yield <-chan struct{}, observation *cells.Observation, withdraw func() bool) (codewire.Outcome, error) {
	for {
		select {
		case outcome := <-a:
			return outcome, nil
		case <-yield:
			observation.Yield()
			yield = nil
		case <-ctx.Done():
			if withdraw() {
				return codewire.Outcome{}, context.Cause(ctx)
			}
			return <-a, nil
		}
	}
}

func (s *session) execute(ctx context.Context, request codewire.ExecuteRequest, delegate codewire.Delegate, observer cells.Observer) (codewire.Execution, error) {
	if ctx.Err() != nil {
		return codewire.Execution{}, context.Cause(ctx)
	}
	first := newAwaited(&observer)
	observation, err := s.cells.Execute(request, &caller{session: s, delegate: delegate}, observer)
	if err != nil {
		return codewire.Execution{}, err
	}
	// The context and Yield take effect whether or not anybody is waiting yet.
	outcome := sync.OnceValues(func() (codewire.Outcome, error) {
		return first.await(ctx, request.Yield, observation, observation.Abandon)
	})
	go outcome() //nolint:errcheck // The caller gets the same result.
	return codewire.Execution{CellID: observation.CellID, Outcome: outcome}, nil
}

func (s *session) observe(ctx context.Context, cellID string, yield <-chan struct{}, observer cells.Observer) (codewire.Outcome, error) {
	next := newAwaited(&observer)
	observation, err := s.cells.Observe(cellID, observer)
	if err != nil {
		return codewire.Outcome{}, err
	}
	return next.await(ctx, yield, observation, observation.Cancel)
}

func (s *session) Execute(ctx context.Context, request codewire.ExecuteRequest, delegate codewire.Delegate) (codewire.Execution, error) {
	return s.execute(ctx, request, delegate, cells.Observer{YieldTime: request.YieldTime, MaxOutputTokens: request.MaxOutputTokens})
}

func (s *session) ExecuteToPending(ctx context.Context, request codewire.ExecuteRequest, delegate codewire.Delegate) (codewire.Outcome, error) {
	execution, err := s.execute(ctx, request, delegate, cells.Observer{ToPending: true, MaxOutputTokens: request.MaxOutputTokens})
	if err != nil {
		return codewire.Outcome{}, err
	}
	return execution.Outcome()
}

func (s *session) Wait(ctx context.Context, request codewire.WaitRequest) (codewire.Outcome, error) {
	return s.observe(ctx, request.CellID, request.Yield, cells.Observer{YieldTime: &request.YieldTime, MaxOutputTokens: request.MaxOutputTokens})
}

func (s *session) WaitToPending(ctx context.Context, cellID string) (codewire.Outcome, error) {
	return s.observe(ctx, cellID, nil, cells.Observer{ToPending: true})
}

func (s *session) Terminate(ctx context.Context, request codewire.TerminateRequest) (codewire.Outcome, error) {
	observer := cells.Observer{MaxOutputTokens: request.MaxOutputTokens}
	last := newAwaited(&observer)
	if err := s.cells.Terminate(request.CellID, observer); err != nil {
		return codewire.Outcome{}, err
	}
	return last.await(ctx, nil, nil, func() bool { return len(last) == 0 })
}

func (s *session) Shutdown(ctx context.Context) error {
	if err := s.cells.Shutdown(ctx); err != nil {
		return err
	}
	s.closings.Wait()
	return nil
}

// caller makes a cell's callbacks, each off the cell's goroutine.
type caller struct {
	session  *session
	delegate codewire.Delegate
	// previous is closed when the latest notification has been delivered.
	previous chan struct{}
}

func (*caller) Started(string) {}

func (c *caller) Closed(cellID string) {
	c.session.closings.Go(func() { c.delegate.CellClosed(cellID) })
}

func (c *caller) Call(ctx context.Context, call codewire.ToolCall) func() (codewire.ToolResult, error) {
	return func() (codewire.ToolResult, error) { return c.delegate.InvokeTool(ctx, call) }
}

// Notify delivers one at a time, so that they keep their order.
func (c *caller) Notify(ctx context.Context, notification codewire.Notification) func() {
	previous, delivered := c.previous, make(chan struct{})
	c.previous = delivered
	return func() {
		defer close(delivered)
		if previous != nil {
			<-previous
		}
		_ = c.delegate.Notify(ctx, notification) // The script cannot be told.
	}
}
