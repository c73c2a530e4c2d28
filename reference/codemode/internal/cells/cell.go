package cells

import (
	"context"
	"time"

	"github.com/peerproof/peerproof/spec/codewire"
)

// cell runs, then holds its result, and is closed when that is collected. The
// session's lock guards its fields.
type cell struct {
	session *Session
	id      string
	// lifetime ends when the cell is terminated.
	lifetime context.Context
	stop     context.CancelFunc

	client      Client
	running     bool
	output      []codewire.Item
	outputBytes int
	observation *Observation
	terminator  *Observer

	unanswered []string
	answers    int
	// atFrontier means that the script can only wait, and no observer has been told.
	atFrontier bool

	result   *codewire.Outcome
	finished time.Time
}

func newCell(session *Session, id string, client Client) *cell {
	c := &cell{session: session, id: id, client: client}
	c.lifetime, c.stop = context.WithCancel(session.runtime.lifetime)
	return c
}

// run is the cell's goroutine. The result is not there until every callback has ended.
func (c *cell) run(request codewire.ExecuteRequest, client Client, snapshot store) {
	defer c.stop()
	script := newScript(c, request, client, snapshot)
	thrown, err := script.run()
	c.session.runtime.scripts.Done()
	script.endCallbacks()

	s := c.session
	s.state.Lock()
	defer s.state.Unlock()
	c.result, c.finished = &codewire.Outcome{State: codewire.Terminated}, time.Now()
	if c.lifetime.Err() == nil {
		if err == nil {
			s.stored, err = s.stored.with(script.writes, s.runtime.limits.StoreBytes)
		}
		if err != nil {
			thrown = new(err.Error())
		}
		c.result = &codewire.Outcome{State: codewire.Completed, Error: thrown}
	}
	if c.observation != nil || c.terminator != nil {
		c.close(c.detach(), c.terminator)
	}
}

func (c *cell) terminate(terminator *Observer) {
	c.terminator = terminator
	c.stop()
}

// abandon sees to it that the cell closes, though nobody asks for its result.
func (c *cell) abandon() {
	if c.result != nil {
		c.close()
	} else if c.terminator == nil {
		c.terminate(&Observer{Deliver: func(codewire.Outcome) {}})
	}
}

func (c *cell) close(observers ...*Observer) {
	delete(c.session.cells, c.id)
	c.session.runtime.slots.Release(1)
	c.deliver(*c.result, observers...)
	c.client.Closed(c.id)
	c.session.state.Broadcast()
}
