package codemode

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/peerproof/peerproof/fakes/codeclient"
	"github.com/peerproof/peerproof/spec"
	"github.com/peerproof/peerproof/spec/codewire"
	"github.com/peerproof/peerproof/suites/internal/harness"
)

// hang is the end of a script that never completes.
const hang = `await new Promise(() => {})`

// session is one session of the host under test.
type session struct {
	codewire.Session
	t *host
	// patience bounds the wait for an outcome.
	patience time.Duration
}

// Open starts a session with the host's defaults.
func (t *host) Open(ctx context.Context) *session { return t.OpenWith(ctx, codewire.SessionOptions{}) }

// OpenWith starts a session. The rule does not apply if the host declines an option.
func (t *host) OpenWith(ctx context.Context, options codewire.SessionOptions) *session {
	if t.client == nil {
		t.Connect(ctx)
	}
	client := t.client
	opened, err := within(ctx, t, t.Wait.Start, func() (codewire.Session, error) { return client.Open(ctx, options) })
	t.opened(ctx, err)
	if t.Transport == spec.Direct {
		opened = recorded{opened, t.Transcript}
		t.Cleanup(func() { t.lastly(func(ctx context.Context) { _ = opened.Shutdown(ctx) }) })
	}
	if wired, ok := opened.(*codeclient.GRPCSession); ok && options.Truncate && wired.Opened.GetOutputTruncation() != truncatesOnServer {
		t.NotApplicable("the host leaves truncation to the client, as its opened event says")
	}
	return &session{Session: opened, t: t, patience: t.Wait.Reply}
}

// ask makes a call that gives an outcome. The function that it returns waits for that.
func (s *session) ask(call func() (codewire.Outcome, error)) *observer {
	return &observer{future: begin(call), s: s}
}

// observer is a call whose outcome may not have come yet.
type observer struct {
	*future[codewire.Outcome]
	s *session
}

// Reply waits for the outcome.
func (o *observer) Reply(ctx context.Context) reply {
	outcome, err := o.await(o.s.t.Within(ctx, o.s.patience))
	return reply{outcome, err}
}

// Run returns the first outcome of a new cell.
func (s *session) Run(ctx context.Context, source string, options ...option) reply {
	started, err := s.TryStart(ctx, source, options...)
	if err != nil {
		return reply{err: err}
	}
	return started.First.Reply(ctx)
}

// Close shuts the session down, and leaves a failure for the case to judge.
func (s *session) Close(ctx context.Context) reply {
	return s.ask(func() (codewire.Outcome, error) { return codewire.Outcome{}, s.Shutdown(ctx) }).Reply(ctx)
}

// Barrier runs another cell to its end. By then the host has had the chance to do
// whatever it was about to.
func (s *session) Barrier(ctx context.Context) {
	s.t.Step(s.Run(ctx, `await tools.echo(1)`), complete(), "another cell of the session")
}

// AwaitCommit returns once other cells can load the key, which shows that the cell
// that stored it has completed.
func (s *session) AwaitCommit(ctx context.Context, key string) {
	committed := s.t.Poll(ctx, s.t.Wait.Reply, func() bool {
		got := s.Run(ctx, `if (load(`+quoted(key)+`) !== undefined) text("there")`)
		s.t.Need(got.err)
		return len(got.Items) > 0
	})
	if !committed {
		s.t.Unmet("what a finished cell stored did not reach other cells within %v", s.t.Wait.Reply)
	}
}

// ExpectOutput runs a script that must complete with just these text items.
func (s *session) ExpectOutput(ctx context.Context, source string, texts ...string) {
	s.t.Check(s.Run(ctx, source), complete(texts...), "the cell: "+source)
}

// ExpectFailure runs a script that must fail, with each of the parts in its error text.
func (s *session) ExpectFailure(ctx context.Context, source string, parts ...string) {
	s.t.Check(s.Run(ctx, source), failWith(parts...), "the cell: "+source)
}

// ExpectItems runs a script that must complete with just these items.
func (s *session) ExpectItems(ctx context.Context, source string, items []codewire.Item, options ...option) {
	s.t.Check(s.Run(ctx, source, options...), end(codewire.Completed, items), "the cell: "+source)
}

// ExpectTook judges the time since a request, which should be about its yield time.
func (t *host) ExpectTook(since time.Time, want, slack time.Duration) {
	if took := time.Since(since); took < want*9/10 || took > want+slack {
		t.Broken(harness.Mismatch(fmt.Sprintf("a yield after %v, or up to %v later", want, slack), fmt.Sprintf("a yield after %v", took.Round(time.Millisecond))))
	}
}

// quoted is a JavaScript or JSON string.
func quoted(value string) string {
	literal, _ := json.Marshal(value) // A string always marshals.
	return string(literal)
}
