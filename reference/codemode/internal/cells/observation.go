package cells

import (
	"time"

	"github.com/peerproof/peerproof/spec/codewire"
)

// Observer wants one outcome of a cell.
type Observer struct {
	// YieldTime is nil for the default.
	YieldTime *time.Duration
	// ToPending replaces the yield time: the outcome comes when the cell can only wait.
	ToPending       bool
	MaxOutputTokens *uint64
	// Deliver is called at most once, under the session's lock. It must not block.
	Deliver func(codewire.Outcome)
}

// Observation is an observer's hold on a cell.
type Observation struct {
	CellID string

	session  *Session
	observer Observer
	timer    *time.Timer
}

// whileCurrent reports whether the observation had no outcome yet, and if so acts.
func (o *Observation) whileCurrent(act func(*cell)) bool {
	o.session.state.Lock()
	defer o.session.state.Unlock()
	c := o.session.cells[o.CellID]
	if c == nil || c.observation != o {
		return false
	}
	act(c)
	return true
}

// Yield ends the observation with the output so far.
func (o *Observation) Yield() { o.whileCurrent((*cell).yield) }

// Cancel ends the observation with no outcome, unless it has had one. It reports which.
func (o *Observation) Cancel() bool { return o.whileCurrent(func(c *cell) { c.detach() }) }

// Abandon is Cancel for a first observer, without whom nobody may know of the cell: it is terminated.
func (o *Observation) Abandon() bool {
	return o.whileCurrent(func(c *cell) {
		c.detach()
		c.abandon()
	})
}

// yieldTime adds Codex's grace to a long wait, for a tool that takes just as long.
func (o *Observation) yieldTime() time.Duration {
	const graceFrom, grace = 10 * time.Second, time.Second
	wait := o.session.runtime.limits.DefaultYieldTime
	if o.observer.YieldTime != nil {
		wait = *o.observer.YieldTime
	}
	if wait >= graceFrom {
		wait = max(wait, wait+grace) // The sum may overflow.
	}
	if limit := o.session.options.MaxYieldTime; limit > 0 {
		return min(wait, limit)
	}
	return wait
}

// The methods below need the session's lock.

func (c *cell) observe(observer Observer) *Observation {
	observation := &Observation{CellID: c.id, session: c.session, observer: observer}
	c.observation = observation
	switch {
	case observer.ToPending:
		c.reportFrontier()
	case observation.yieldTime() <= 0:
		c.yield()
	case c.running:
		c.startClock()
	}
	return observation
}

// startClock is put off until the script runs, so that a cold worker uses none of its time.
func (c *cell) startClock() {
	if o := c.observation; o != nil && !o.observer.ToPending {
		o.timer = time.AfterFunc(o.yieldTime(), o.Yield)
	}
}

func (c *cell) detach() *Observer {
	o := c.observation
	if c.observation = nil; o == nil {
		return nil
	}
	if o.timer != nil {
		o.timer.Stop()
	}
	return &o.observer
}

// yield does nothing to a cell that is being stopped: its observer is about to hear of that.
func (c *cell) yield() {
	if c.observation != nil && !c.observation.observer.ToPending && c.terminator == nil {
		c.deliver(codewire.Outcome{State: codewire.Yielded}, c.detach())
	}
}

func (c *cell) reportFrontier() {
	if c.observation == nil || !c.observation.observer.ToPending || !c.atFrontier || c.terminator != nil {
		return
	}
	c.atFrontier = false
	c.deliver(codewire.Outcome{State: codewire.Pending, PendingCalls: append([]string{}, c.unanswered...)}, c.detach())
}

// deliver gives each observer that is not nil the output so far.
func (c *cell) deliver(outcome codewire.Outcome, observers ...*Observer) {
	outcome.CellID, outcome.Items = c.id, c.output
	c.output, c.outputBytes = nil, 0
	for _, observer := range observers {
		if observer == nil {
			continue
		}
		if c.session.options.Truncate {
			observer.Deliver(truncated(outcome, observer.MaxOutputTokens))
		} else {
			observer.Deliver(outcome)
		}
	}
}
