package appclient

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/peerproof/peerproof/fakes/appserver"
	"github.com/peerproof/peerproof/fakes/script"
	"github.com/peerproof/peerproof/fakes/transcript"
	"github.com/peerproof/peerproof/internal/text"
	"github.com/peerproof/peerproof/spec"
	"github.com/peerproof/peerproof/spec/adapterwire"
	"github.com/peerproof/peerproof/suites/internal/harness"
)

// call is one call of the client, seen from both sides.
type call struct {
	*client
	adapter    *adapter
	fake       *appserver.Fake
	run        adapterwire.Run
	began      time.Time
	toolResult *adapterwire.ToolResult
	userLogin  string
	// situation says, in a finding, which of a rule's calls this is.
	situation string

	mu         sync.Mutex
	journal    appserver.Journal
	journalErr error
}

// when names the situation, as the end of "when ...".
func when(situation string) option { return func(c *call) { c.situation = situation } }

func (c *call) received(message adapterwire.Message) {
	if tool, ok := message.(adapterwire.Tool); ok && c.toolResult != nil {
		result := *c.toolResult
		result.ID = tool.ID
		c.adapter.send(result)
	}
}

// Journal is the fake's so far. What is new in it goes into the transcript.
func (c *call) Journal() appserver.Journal {
	c.mu.Lock()
	defer c.mu.Unlock()
	journal, err := c.fake.Journal()
	if err != nil {
		c.journalErr = err
		return c.journal
	}
	for _, entry := range journal[len(c.journal):] {
		note(c.Transcript, entry)
	}
	c.journal = journal
	return journal
}

func note(t *transcript.Transcript, entry appserver.Entry) {
	const peer, shown = "codex", 4096
	data := append([]byte(entry.Message[:min(len(entry.Message), shown)]), entry.Bytes[:min(len(entry.Bytes), shown)]...)
	switch entry.Kind {
	case script.Sent:
		t.Add(peer, transcript.Sent, data)
	case script.Received:
		t.Add(peer, transcript.Received, data)
	case appserver.Started, appserver.Invoked:
		t.Eventf(peer, "the client started %s", text.Command(entry.Argv...))
	case appserver.Spawned:
		t.Eventf(peer, "the server started %s", entry.Text)
	case appserver.StdinEnded:
		t.Eventf(peer, "the server's stdin ended")
	case appserver.Signalled:
		t.Eventf(peer, "%s got %s", cmp.Or(entry.Peer, "the server"), strings.ToUpper(entry.Text))
	case appserver.Exited:
		t.Eventf(peer, "the server exits (%s)", entry.Text)
	}
}

func (c *call) returned() bool {
	_, returned := c.adapter.done()
	return returned
}

func (c *call) started() bool { return c.Journal().Of(appserver.Started) != nil }

// until gives up early once the call is over.
func (c *call) until(ctx context.Context, wait time.Duration, isTrue func() bool) bool {
	var cameTrue bool
	c.adapter.await(ctx, wait, func() bool {
		isOver := c.returned() || c.adapter.end() != nil
		c.Journal()
		cameTrue = isTrue()
		return cameTrue || isOver
	})
	c.mu.Lock()
	err := c.journalErr
	c.mu.Unlock()
	c.Must(err)
	return cameTrue
}

// Fails ends the case: the rule does not hold.
func (c *call) Fails(expected, actual string) {
	c.Journal()
	c.Broken(strings.TrimPrefix(text.Field("when", c.situation)+"\n"+harness.Mismatch(expected, actual), "\n"))
}

// state says how the call stands, for a finding.
func (c *call) state(waited time.Duration) string {
	done, returned := c.adapter.done()
	switch {
	case returned:
		return describe(done)
	case c.adapter.end() != nil:
		return fmt.Sprintf("the adapter sent no done: %v", c.adapter.end())
	default:
		return fmt.Sprintf("the call had not returned after %v", waited)
	}
}

func describe(done adapterwire.Done) string {
	if done.Error != nil {
		return "the call failed with " + harness.Show(done.Error)
	}
	return "the call succeeded, with the output " + harness.Show(done.Output)
}

// Reach waits for a step that the rule's check depends on.
func (c *call) Reach(ctx context.Context, what string, reached func() bool) {
	if c.until(ctx, c.Wait.Start, c.started); !c.until(ctx, c.Wait.Reply, reached) {
		c.Unmet("%s never happened; %s", what, c.state(c.Wait.Reply))
	}
}

// Sent waits for the client's first request of a method, and returns its params.
func (c *call) Sent(ctx context.Context, method string) script.JSON {
	c.Reach(ctx, "the request "+method, func() bool { return c.Journal().Received(method) != nil })
	return c.Journal().Received(method)[0].Get("params")
}

// Server is how the fake found itself at its start.
func (c *call) Server(ctx context.Context) *appserver.Process {
	c.Reach(ctx, "the start of the server", c.started)
	return c.Journal().Of(appserver.Started)[0].Process
}

func (c *call) atGate() bool { return c.Journal().Of(script.AtGate) != nil }

// Watch waits until the script is at the gate watched, and sees every process of the fake
// alive, the server first. It then lets the script go on.
func (c *call) Watch(ctx context.Context) []harness.Member {
	c.Reach(ctx, "the step under test", c.atGate)
	var members []harness.Member
	journal := c.Journal()
	for _, entry := range slices.Concat(journal.Of(appserver.Started), journal.Of(appserver.Spawned)) {
		members = append(members, c.adapter.Member(cmp.Or(entry.Text, "the server"), entry.PID))
	}
	c.Must(c.fake.Open(watched.Name))
	return members
}

// Returns waits for done. The rule is broken if it does not come in time.
func (c *call) Returns(ctx context.Context, wait time.Duration, expected string) adapterwire.Done {
	if c.until(ctx, c.Wait.Start, c.started); !c.until(ctx, wait, c.returned) {
		c.Fails(expected, c.state(wait))
	}
	done, _ := c.adapter.done()
	return done
}

// Done is Returns for a rule that is not about how soon. Only a protocol rule is broken
// by a call that never returns.
func (c *call) Done(ctx context.Context) adapterwire.Done {
	wait := c.Wait.Reply
	if rule := (spec.Rule{ID: c.Rule}); rule.Contract() != spec.Protocol {
		wait += c.Timing(longestStop)
		if c.until(ctx, c.Wait.Start, c.started); !c.until(ctx, wait, c.returned) {
			c.Unmet("%s", c.state(wait))
		}
	}
	return c.Returns(ctx, wait, "the call to return")
}

// Completes needs the call to succeed, as a step before the rule's check.
func (c *call) Completes(ctx context.Context) adapterwire.Done {
	done := c.Done(ctx)
	if done.Error != nil {
		c.Unmet("%s", describe(done))
	}
	return done
}

// Cancel returns the reason that it gave.
func (c *call) Cancel() string {
	reason := rand.Text()
	c.adapter.send(adapterwire.Cancel{Reason: reason})
	return reason
}

func (c *call) toolRuns() bool { return said[adapterwire.Tool](c.adapter) != nil }

// signalled finds when the server itself got SIGTERM.
func (c *call) signalled() (time.Time, bool) {
	for _, entry := range c.Journal().Of(appserver.Signalled) {
		if entry.Peer == "" && entry.Text == string(appserver.SIGTERM) {
			return entry.Time, true
		}
	}
	return time.Time{}, false
}
