package framedhost

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/peerproof/peerproof/internal/millis"
	"github.com/peerproof/peerproof/reference/codemode/internal/cells"
	"github.com/peerproof/peerproof/spec/codewire"
	"github.com/peerproof/peerproof/spec/codewire/framed"
)

// operation is an execute or a wait with no outcome yet. Only the reader uses its fields.
type operation struct {
	observation *cells.Observation
	isWait      bool
}

// operate returns a refusal, or else sees to it that the operation is answered.
func (c *connection) operate(id int64, request *framed.Request) error {
	if request.Method == framed.MethodOpen {
		return c.open(id, request)
	}
	session, arguments := c.sessions[request.SessionID], request.Arguments
	switch {
	case session == nil:
		return fmt.Errorf("unknown code-mode session %s", request.SessionID)
	case request.Method == framed.MethodExecute && arguments != nil && arguments.Source != nil && arguments.CallID != nil:
		client := &execution{connection: c, operation: id, sessionID: request.SessionID}
		return c.observe(id, false, arguments, func(observer cells.Observer) (*cells.Observation, error) {
			return session.Execute(codewire.ExecuteRequest{CallID: *arguments.CallID, Source: *arguments.Source, Tools: arguments.Tools}, client, observer)
		})
	case request.Method == framed.MethodWait && arguments != nil:
		return c.observe(id, true, arguments, func(observer cells.Observer) (*cells.Observation, error) {
			return session.Observe(arguments.CellID, observer)
		})
	case request.Method == framed.MethodTerminate:
		began := time.Now()
		return session.Terminate(request.CellID, cells.Observer{Deliver: func(outcome codewire.Outcome) { c.answerWait(id, outcome, began) }})
	case request.Method == framed.MethodShutdown:
		c.sessions[request.SessionID] = nil
		// Our callbacks end as soon as they are cancelled, so this is brief.
		c.respond(framed.TypeResponse, id, framed.Value{Type: framed.SessionClosed, SessionID: request.SessionID}, session.Shutdown(context.Background()))
		return nil
	default:
		return fmt.Errorf("the method %q is unknown, or its request lacks a field", request.Method)
	}
}

func (c *connection) open(id int64, request *framed.Request) error {
	if request.SessionID == "" {
		return errors.New("code-mode session ID must not be empty")
	}
	if session, used := c.sessions[request.SessionID]; session != nil {
		return fmt.Errorf("code-mode session ID `%s` is already open", request.SessionID)
	} else if used {
		return fmt.Errorf("code-mode session ID `%s` was reused", request.SessionID)
	}
	var options codewire.SessionOptions
	if limits := request.Limits; limits != nil {
		options = codewire.SessionOptions{MaxYieldTime: millis.Duration(limits.MaxYieldMillis), MaxHeapBytes: limits.MaxHeapBytes}
	}
	c.sessions[request.SessionID] = c.runtime.Open(options)
	c.respond(framed.TypeResponse, id, framed.Value{Type: framed.SessionReady, SessionID: request.SessionID}, nil)
	return nil
}

func (c *connection) observe(id int64, isWait bool, arguments *framed.Arguments, begin func(cells.Observer) (*cells.Observation, error)) (err error) {
	if c.operation(id) != nil {
		return fmt.Errorf("code-mode request ID %d is in use", id)
	}
	began, started := time.Now(), &operation{isWait: isWait}
	c.mu.Lock()
	c.operations[id] = started
	c.mu.Unlock()
	observer := cells.Observer{Deliver: func(outcome codewire.Outcome) {
		if c.forget(id); isWait {
			c.answerWait(id, outcome, began)
		} else {
			c.respond(framed.TypeInitialResponse, id, framed.Value{Outcome: framed.NewOutcome(outcome, time.Since(began))}, nil)
		}
	}}
	if arguments.YieldMillis != nil {
		observer.YieldTime = new(millis.Duration(*arguments.YieldMillis))
	}
	if started.observation, err = begin(observer); err != nil {
		c.forget(id)
	}
	return err
}

func (c *connection) answerWait(id int64, outcome codewire.Outcome, began time.Time) {
	c.respond(framed.TypeResponse, id, framed.Value{Type: framed.WaitCompleted, Waited: framed.NewWaitOutcome(outcome, time.Since(began))}, nil)
}

func (c *connection) operation(id int64) *operation {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.operations[id]
}

func (c *connection) forget(id int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.operations, id)
}

func (c *connection) yield(id int64) {
	if named := c.operation(id); named != nil {
		named.observation.Yield()
	}
}

// cancel leaves an execute alone: its client has the cell's id, and may terminate it.
func (c *connection) cancel(id int64) {
	if named := c.operation(id); named != nil && named.isWait && named.observation.Cancel() {
		c.forget(id)
		c.respond(framed.TypeResponse, id, framed.Value{}, errors.New("code-mode request cancelled"))
	}
}
