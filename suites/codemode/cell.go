package codemode

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/peerproof/peerproof/fakes/delegate"
	"github.com/peerproof/peerproof/internal/text"
	"github.com/peerproof/peerproof/spec/codewire"
	"github.com/peerproof/peerproof/suites/internal/harness"
)

// plan is how a cell is to be started.
type plan struct {
	request codewire.ExecuteRequest
	delegate.Options
	// Release lets the tool named gate answer, and any held cancellation end.
	Release func()
	gate    chan struct{}
}

type option func(*plan)

func yieldingAfter(wait time.Duration) option { return func(p *plan) { p.request.YieldTime = &wait } }
func withBudget(tokens uint64) option         { return func(p *plan) { p.request.MaxOutputTokens = &tokens } }

func withTool(name string, behavior delegate.Behavior) option {
	return func(p *plan) { p.Tools[name] = behavior }
}

// defining replaces the definitions that the host is given.
func defining(tools ...codewire.Tool) option { return func(p *plan) { p.request.Tools = tools } }

// unanswered leaves each notification pending until it is cancelled, or the gate is released.
func unanswered(p *plan) { p.Notifications = delegate.Block(p.gate, delegate.Echo()) }

// slowToEnd keeps a cancelled notification from returning until the gate is released.
func slowToEnd(p *plan) { p.Notifications = delegate.HoldCancellation(p.gate) }

// cell is a cell of the host under test, with a delegate of its own.
type cell struct {
	*plan
	*delegate.Delegate
	ID    string
	First *observer
	s     *session
}

// Prepare plans a cell whose yield time outlasts the case. Its tools are echo, gate,
// block, which never answers, and hold, which is slow to end when cancelled.
func (s *session) Prepare(source string, options ...option) *cell {
	p := &plan{gate: make(chan struct{})}
	p.request = codewire.ExecuteRequest{CallID: "call-" + uuid.NewString()[:8], Source: source, YieldTime: &s.t.Wait.Case}
	p.Release = sync.OnceFunc(func() { close(p.gate) })
	s.t.Cleanup(p.Release)
	p.Tools = map[string]delegate.Behavior{
		"echo": delegate.Echo(), "gate": delegate.Block(p.gate, delegate.Answer(`"released"`)),
		"block": delegate.Block(nil, nil), "hold": delegate.HoldCancellation(p.gate),
	}
	for _, apply := range options {
		apply(p)
	}
	c := &cell{plan: p, Delegate: delegate.New(p.Options), s: s}
	if p.request.Tools == nil {
		p.request.Tools = c.Tools()
	}
	return c
}

// TryStart starts a cell, and leaves a refusal for the case to judge.
func (s *session) TryStart(ctx context.Context, source string, options ...option) (*cell, error) {
	c := s.Prepare(source, options...)
	started, err := within(ctx, s.t, s.patience, func() (codewire.Execution, error) { return s.Execute(ctx, c.request, c.Delegate) })
	if err != nil {
		return nil, err
	}
	c.ID, c.First = started.CellID, s.ask(started.Outcome)
	return c, nil
}

// Start starts a cell.
func (s *session) Start(ctx context.Context, source string, options ...option) *cell {
	c, err := s.TryStart(ctx, source, options...)
	if err != nil {
		s.t.Unmet("starting a cell failed: %v", err)
	}
	return c
}

// Park starts a cell that yields first, so that it runs with no observer.
func (s *session) Park(ctx context.Context, source string, options ...option) *cell {
	c := s.Start(ctx, "yield_control(); "+source, options...)
	s.t.Step(c.First.Reply(ctx), yield(), "a cell that begins with yield_control()")
	return c
}

// Observe begins a wait.
func (c *cell) Observe(ctx context.Context, request codewire.WaitRequest) *observer {
	request.CellID = c.ID
	return c.s.ask(func() (codewire.Outcome, error) { return c.s.Wait(ctx, request) })
}

// WaitFor is a wait with a yield time.
func (c *cell) WaitFor(ctx context.Context, yieldTime time.Duration) reply {
	return c.Observe(ctx, codewire.WaitRequest{YieldTime: yieldTime}).Reply(ctx)
}

// Wait is a wait whose yield time outlasts the case.
func (c *cell) Wait(ctx context.Context) reply { return c.WaitFor(ctx, c.s.t.Wait.Case) }

// Finish releases the gate and waits.
func (c *cell) Finish(ctx context.Context) reply {
	c.Release()
	return c.Wait(ctx)
}

// ObserveTwice begins two waits, and returns the first reply and the other wait. No
// message says that a wait has taken hold, but the refusal of its twin does.
func (c *cell) ObserveTwice(ctx, waitCtx context.Context) (reply, *observer) {
	request := codewire.WaitRequest{YieldTime: c.s.t.Wait.Case}
	one, other := c.Observe(waitCtx, request), c.Observe(waitCtx, request)
	patience := c.s.t.Within(ctx, c.s.patience)
	select {
	case <-other.done:
		one, other = other, one
	case <-one.done:
	case <-patience.Done():
		return reply{err: silence{context.Cause(patience)}}, other
	}
	return one.Reply(ctx), other
}

// Hold returns a wait that has taken hold of the cell.
func (c *cell) Hold(ctx, waitCtx context.Context) *observer {
	refused, holder := c.ObserveTwice(ctx, waitCtx)
	c.s.t.Step(refused, beAnError(), "one of two waits at once")
	return holder
}

// BeginTerminate sends a terminate.
func (c *cell) BeginTerminate(ctx context.Context) *observer {
	return c.s.ask(func() (codewire.Outcome, error) { return c.s.Terminate(ctx, codewire.TerminateRequest{CellID: c.ID}) })
}

// Terminate waits for the answer too.
func (c *cell) Terminate(ctx context.Context) reply { return c.BeginTerminate(ctx).Reply(ctx) }

// Saw waits for callbacks, and says what is missing if they do not come.
func (c *cell) Saw(ctx context.Context, kind delegate.Kind, count int) (events []delegate.Event, missing string) {
	events, err := c.Await(c.s.t.Within(ctx, c.s.t.Wait.Reply), kind, count)
	if err != nil {
		missing = harness.Mismatch(fmt.Sprintf("%s %q for cell %s", text.Count(count, "event"), kind, c.ID),
			fmt.Sprintf("after %v, the cell's events are %s", c.s.t.Wait.Reply, harness.Show(c.Story())))
	}
	return events, missing
}

// NeedEvents waits for callbacks that come before the case's check.
func (c *cell) NeedEvents(ctx context.Context, kind delegate.Kind, count int) {
	if _, missing := c.Saw(ctx, kind, count); missing != "" {
		c.s.t.Unmet("a callback did not come\n%s", missing)
	}
}

// ExpectEvents waits for callbacks that the rule demands.
func (c *cell) ExpectEvents(ctx context.Context, kind delegate.Kind, count int) []delegate.Event {
	events, missing := c.Saw(ctx, kind, count)
	if missing != "" {
		c.s.t.Broken(missing)
	}
	return events
}

// Story is the kinds of the events so far, in order. With kinds given, only those are told.
func (c *cell) Story(kinds ...delegate.Kind) []delegate.Kind {
	story := []delegate.Kind{}
	for _, event := range c.Events(kinds...) {
		story = append(story, event.Kind)
	}
	return story
}

// ExpectEnding demands that the cell closes, after just these cancellations.
func (c *cell) ExpectEnding(ctx context.Context, cancellations ...delegate.Kind) {
	c.ExpectEvents(ctx, delegate.CellClosed, 1)
	story := c.Story(delegate.ToolCancelled, delegate.NotificationCancelled, delegate.CellClosed)
	c.s.t.Check(story, harness.Be(append(cancellations, delegate.CellClosed)), "the cell's cancellations and its closing, in order")
}

// ExpectHeld demands that an outcome waits for a callback that has come to the given
// step, and then lets the callback return. Meanwhile another cell is started and
// terminated, which is all the work that a host could have left before that outcome.
func (c *cell) ExpectHeld(ctx context.Context, outcome *observer, step delegate.Kind) {
	c.ExpectEvents(ctx, step, 1)
	meanwhile, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		_, _ = outcome.await(meanwhile)
		stop()
	}()
	other := c.s.Run(meanwhile, `await tools.echo(1); yield_control(); `+hang)
	if other.State == codewire.Yielded {
		other = (&cell{ID: other.CellID, s: c.s}).Terminate(meanwhile)
	}
	if outcome.isDone() {
		c.s.t.Broken(harness.Mismatch("no outcome yet: the callback is still running, and its last event is "+quoted(string(step)), outcome.Reply(ctx).String()))
	}
	c.s.t.Step(other, beTerminated(), "starting and terminating another cell of the session")
	c.Release()
}
