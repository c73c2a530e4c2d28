// Package cells is the life of sessions and their cells, for any transport. No
// method but Shutdown blocks, and a client hears of events in the order they happen,
// so a wire can keep that order.
package cells

import (
	"cmp"
	"context"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc/codes"

	"github.com/peerproof/peerproof/internal/event"
	"github.com/peerproof/peerproof/reference/codemode/internal/engine"
	"github.com/peerproof/peerproof/spec/codewire"
)

const defaultPendingCalls = 1024

// Client is the other side of one cell.
type Client interface {
	// Started and Closed are called under the session's lock, and must not block.
	Started(cellID string)
	Closed(cellID string)
	// Call sends a tool call, and returns a function that waits for the answer.
	Call(ctx context.Context, call codewire.ToolCall) func() (codewire.ToolResult, error)
	// Notify sends a notification, and returns a function that waits for its delivery,
	// or nil if the cell need not wait.
	Notify(ctx context.Context, notification codewire.Notification) func()
}

// Limits bound what cells may use. All are needed.
type Limits struct {
	Cells                   int
	HeapBytes               uint64
	OutputBytes, StoreBytes int
	DefaultYieldTime        time.Duration
}

// Runtime is what the sessions of one host share.
type Runtime struct {
	limits Limits
	pool   engine.Pool
	slots  *semaphore.Weighted
	// lifetime ends every cell.
	lifetime context.Context
	end      context.CancelFunc
	scripts  sync.WaitGroup
	closing  sync.RWMutex
}

// NewRuntime starts no process until a session is opened. It must be closed.
func NewRuntime(limits Limits) *Runtime {
	r := &Runtime{limits: limits, slots: semaphore.NewWeighted(int64(limits.Cells))}
	r.lifetime, r.end = context.WithCancel(context.Background())
	return r
}

// Close terminates every cell, and returns when no worker is left.
func (r *Runtime) Close() {
	r.closing.Lock()
	r.end()
	r.closing.Unlock()
	r.scripts.Wait()
	r.pool.Close()
}

// admit takes a slot until the cell closes, and counts its script until that ends.
func (r *Runtime) admit() error {
	r.closing.RLock()
	defer r.closing.RUnlock()
	if r.lifetime.Err() != nil {
		return codewire.Errorf(codes.Unavailable, "code-mode host is shutting down")
	}
	if !r.slots.TryAcquire(1) {
		return codewire.Errorf(codes.ResourceExhausted, "code-mode host has too many active cells")
	}
	r.scripts.Add(1)
	return nil
}

// Session is a group of cells with their stored values.
type Session struct {
	runtime *Runtime
	options codewire.SessionOptions

	// state guards the cells' fields too.
	state        event.Monitor
	cells        map[string]*cell
	lastCell     int
	stored       store
	pendingCalls uint64
	closed       bool
}

// Open starts a session.
func (r *Runtime) Open(options codewire.SessionOptions) *Session {
	r.pool.Warm()
	options.MaxHeapBytes = min(cmp.Or(options.MaxHeapBytes, r.limits.HeapBytes), r.limits.HeapBytes)
	options.MaxPendingCalls = cmp.Or(options.MaxPendingCalls, defaultPendingCalls)
	return &Session{runtime: r, options: options, cells: map[string]*cell{}}
}

var errClosed = codewire.Errorf(codes.NotFound, "code-mode session is shut down")

// Execute starts a cell under its first observer. Of the request it uses only the
// call id, the source and the tools.
func (s *Session) Execute(request codewire.ExecuteRequest, client Client, observer Observer) (*Observation, error) {
	s.state.Lock()
	defer s.state.Unlock()
	if s.closed {
		return nil, errClosed
	}
	if err := s.runtime.admit(); err != nil {
		return nil, err
	}
	s.lastCell++
	c := newCell(s, strconv.Itoa(s.lastCell), client)
	s.cells[c.id] = c
	client.Started(c.id)
	observation := c.observe(observer)
	go c.run(request, client, s.stored)
	return observation, nil
}

// Observe gives a cell its next observer. The outcome may be delivered before it returns.
func (s *Session) Observe(cellID string, observer Observer) (*Observation, error) {
	return s.onRunningCell(cellID, observer, func(c *cell) (*Observation, error) {
		if c.observation != nil {
			return nil, codewire.AlreadyObserved(cellID)
		}
		return c.observe(observer), nil
	})
}

// Terminate stops a cell. The observer gets the outcome once its callbacks have ended.
func (s *Session) Terminate(cellID string, observer Observer) error {
	_, err := s.onRunningCell(cellID, observer, func(c *cell) (*Observation, error) {
		c.terminate(&observer)
		return nil, nil
	})
	return err
}

// onRunningCell answers for a cell that is missing, finished or being stopped, and otherwise acts.
func (s *Session) onRunningCell(cellID string, observer Observer, act func(*cell) (*Observation, error)) (*Observation, error) {
	s.state.Lock()
	defer s.state.Unlock()
	switch c := s.cells[cellID]; {
	case s.closed:
		return nil, errClosed
	case c == nil:
		observer.Deliver(codewire.MissingCell(cellID))
	case c.result != nil:
		c.result.HeldFor = time.Since(c.finished)
		c.close(&observer)
	case c.terminator != nil:
		return nil, codewire.AlreadyTerminating(cellID)
	default:
		return act(c)
	}
	return &Observation{session: s, CellID: cellID}, nil
}

// Shutdown terminates every cell, and waits until all are closed.
func (s *Session) Shutdown(ctx context.Context) error {
	s.state.Lock()
	defer s.state.Unlock()
	s.closed = true
	for _, c := range s.cells {
		c.abandon()
	}
	return s.state.Await(ctx, func() bool { return len(s.cells) == 0 })
}
