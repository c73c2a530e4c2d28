package codefaults

import (
	"context"
	"errors"
	"strings"
	"sync"

	"github.com/peerproof/peerproof/spec/codewire"
)

type wrappingHost struct {
	good codewire.Host
	wrap func(codewire.Session) codewire.Session
}

func (h wrappingHost) Open(ctx context.Context, options codewire.SessionOptions) (codewire.Session, error) {
	opened, err := h.good.Open(ctx, options)
	if err != nil {
		return nil, err
	}
	return h.wrap(opened), nil
}

// session is a good one with hooks. Any may be nil.
type session struct {
	codewire.Session
	// delegate stands between a cell and its delegate.
	delegate func(codewire.Delegate) codewire.Delegate
	// outcome edits the result of a terminate or of an observation until pending.
	outcome func(codewire.Outcome, error) (codewire.Outcome, error)
}

func (s *session) Execute(ctx context.Context, request codewire.ExecuteRequest, d codewire.Delegate) (codewire.Execution, error) {
	if s.delegate != nil {
		d = s.delegate(d)
	}
	return s.Session.Execute(ctx, request, d)
}

func (s *session) ExecuteToPending(ctx context.Context, request codewire.ExecuteRequest, d codewire.Delegate) (codewire.Outcome, error) {
	return s.edit(s.Session.ExecuteToPending(ctx, request, d))
}

func (s *session) Terminate(ctx context.Context, request codewire.TerminateRequest) (codewire.Outcome, error) {
	return s.edit(s.Session.Terminate(ctx, request))
}

func (s *session) edit(outcome codewire.Outcome, err error) (codewire.Outcome, error) {
	if s.outcome == nil {
		return outcome, err
	}
	return s.outcome(outcome, err)
}

func inProcess(wrong session) hooks {
	return hooks{session: func(good codewire.Session) codewire.Session {
		return &session{Session: good, delegate: wrong.delegate, outcome: wrong.outcome}
	}}
}

// impatientSession does not wait for a cancelled callback to return. It starts no cell
// while a callback runs, so that no barrier can overtake the early outcome.
type impatientSession struct {
	codewire.Session
	callbacks sync.RWMutex
}

func (s *impatientSession) Execute(ctx context.Context, request codewire.ExecuteRequest, d codewire.Delegate) (codewire.Execution, error) {
	s.callbacks.Lock()
	defer s.callbacks.Unlock()
	return s.Session.Execute(ctx, request, impatient{d, s.callbacks.RLocker()})
}

type impatient struct {
	codewire.Delegate
	running sync.Locker
}

func untilCancelled[T any](ctx context.Context, running sync.Locker, callback func() (T, error)) (none T, _ error) {
	var value T
	returned := make(chan error, 1)
	running.Lock()
	go func() {
		defer running.Unlock()
		var err error
		value, err = callback()
		returned <- err
	}()
	select {
	case err := <-returned:
		return value, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

func (d impatient) InvokeTool(ctx context.Context, call codewire.ToolCall) (codewire.ToolResult, error) {
	return untilCancelled(ctx, d.running, func() (codewire.ToolResult, error) { return d.Delegate.InvokeTool(ctx, call) })
}

func (d impatient) Notify(ctx context.Context, notification codewire.Notification) error {
	_, err := untilCancelled(ctx, d.running, func() (any, error) { return nil, d.Delegate.Notify(ctx, notification) })
	return err
}

// uncancelling never passes on the cancellation of a notification.
type uncancelling struct{ codewire.Delegate }

func (d uncancelling) Notify(ctx context.Context, notification codewire.Notification) error {
	return d.Delegate.Notify(context.WithoutCancel(ctx), notification)
}

var (
	leaked sync.Map

	notWaiting = hooks{session: func(good codewire.Session) codewire.Session { return &impatientSession{Session: good} }}
)

var sessionFaults = []fault{
	{"protocol/pending-frontier", "does not list the pending calls", inProcess(session{outcome: func(outcome codewire.Outcome, err error) (codewire.Outcome, error) {
		outcome.PendingCalls = nil
		return outcome, err
	}})},
	{"teardown/completion-cancels-unawaited-calls", "returns the result before the call has ended", notWaiting},
	{"teardown/termination-cancels-notifications", "answers before the callback has ended", notWaiting},
	{"teardown/shutdown-cancels-draining-notifications", "waits for the notification", inProcess(session{delegate: func(d codewire.Delegate) codewire.Delegate {
		return uncancelling{d}
	}})},
	{"teardown/repeated-termination-rejected", "lets a second terminate succeed", inProcess(session{outcome: func(outcome codewire.Outcome, err error) (codewire.Outcome, error) {
		if refusal, ok := errors.AsType[*codewire.Error](err); ok && strings.Contains(refusal.Message, "terminating") {
			return codewire.Outcome{State: codewire.Terminated}, nil
		}
		return outcome, err
	}})},
	{"teardown/delegate-released-on-close", "keeps every delegate", inProcess(session{delegate: func(d codewire.Delegate) codewire.Delegate {
		leaked.Store(d, true)
		return d
	}})},
}
