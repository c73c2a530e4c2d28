package engine

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/peerproof/peerproof/fakes/script"
	"github.com/peerproof/peerproof/internal/event"
	"github.com/peerproof/peerproof/internal/text"
)

// ErrEnded is the cause to cancel a session's context with when no more can come. Steps
// then go on until one would have to wait, so a message that came last still counts.
var ErrEnded = errors.New("the conversation ended")

// Options configure a session. Each but the first may be left out.
type Options struct {
	Language Language
	// Log gets each event, from any goroutine.
	Log func(script.Event)
	// Gate returns once the named gate is open.
	Gate func(ctx context.Context, name string) error
	// Timeout bounds a wait for a message whose step gives no time. Zero is no bound.
	Timeout time.Duration
}

// Session is one playing of a script. Its runs may be concurrent.
type Session struct {
	options Options
	lastID  atomic.Int64

	// state guards these, and what the peers have received.
	state     event.Monitor
	variables map[string]script.JSON
	named     map[string]*Message
}

// NewSession starts a session with no variables.
func NewSession(options Options) *Session {
	if options.Log == nil {
		options.Log = func(script.Event) {}
	}
	return &Session{options: options, variables: map[string]script.JSON{}, named: map[string]*Message{}}
}

// Want logs that a message must come. Unless met is called, [Problems] reports it.
func (p *Peer) Want(what string, pattern script.JSON) (met func()) {
	id, log := int(p.session.lastID.Add(1)), p.session.options.Log
	log(script.Event{Kind: script.Wanted, Peer: p.name, ID: id, Text: what, Pattern: pattern})
	return func() { log(script.Event{Kind: script.Met, ID: id}) }
}

// Run is where in a session some steps are played. It is for one goroutine.
type Run struct {
	*Session
	// Peer is the one that steps talk to. A step may change it for those that follow.
	Peer *Peer
	// Request is what a reply answers, and ${request}. [script.Expect] changes it.
	Request *Message
	// Envelope is laid over each request that the steps send, to give them all a trace.
	Envelope script.JSON
	// Fake is for the steps that a fake adds.
	Fake any

	variables map[string]script.JSON
	step      string
	held      *batch
}

// StepError is a step that went wrong.
type StepError struct {
	Step  string
	Cause error
}

func (e *StepError) Error() string { return fmt.Sprintf("failed: %s\n%v", e.Step, e.Cause) }

func (e *StepError) Unwrap() error { return e.Cause }

// Play plays steps until one fails, which gives a [StepError], or the context stops
// them, which gives its cause.
func (r *Run) Play(ctx context.Context, steps script.Steps) error {
	id := int(r.lastID.Add(1))
	for i, step := range steps {
		if cause := context.Cause(ctx); cause != nil && !errors.Is(cause, ErrEnded) {
			return cause
		}
		r.step = describe(step)
		progress := script.Event{Kind: script.Stepped, ID: id, Text: r.step}
		if left := len(steps) - i - 1; left > 1 {
			progress.Next = describe(steps[i+1]) + " and " + text.Count(left-1, "more step")
		} else if left == 1 {
			progress.Next = describe(steps[i+1])
		}
		r.options.Log(progress)

		verb, err := r.options.Language.find(step)
		if err == nil {
			err = verb.play(ctx, r, bare(step))
		}
		if _, isNested := errors.AsType[*StepError](err); isNested || (err != nil && errors.Is(err, context.Cause(ctx))) {
			return err
		}
		if err != nil {
			err = &StepError{Step: progress.Text, Cause: err}
			r.options.Log(script.Event{Kind: script.Failed, ID: id, Text: err.Error()})
			return err
		}
	}
	return nil
}
