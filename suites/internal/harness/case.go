package harness

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/peerproof/peerproof/collector"
	"github.com/peerproof/peerproof/fakes/transcript"
	"github.com/peerproof/peerproof/internal/text"
	"github.com/peerproof/peerproof/spec"
)

// Case is one run of one rule. Its methods, like Gomega's assertions, are for
// the goroutine that runs the body.
//
// A case ends early in one of four ways. A failed assertion or Broken says that
// the rule does not hold. Unmet says that a step before the check went wrong.
// Abort says that the case could not be run. NotApplicable says that it need not be.
type Case struct {
	Job
	// Usable are the target's transports that can express the rule. Transport is the
	// one in use, at first the preferred one.
	Usable    []spec.Transport
	Transport spec.Transport
	// Wait is the table of timeouts.
	Wait       Waits
	Transcript *transcript.Transcript
	// Collector receives what the launched programs export.
	Collector *collector.Collector

	dir       string
	cleanups  []func()
	processes []*Process
	doubt     string
	// focus holds the texts whose lines of the transcript a finding shows.
	focus []string
	leaks []foundLeak
	lives lives
}

// ending unwinds the body.
type ending Outcome

// Broken ends the case: the rule does not hold. Each line is a [text.Field].
func (c *Case) Broken(lines ...string) {
	panic(ending{Status: Broken, Message: text.Join(lines, "\n")})
}

// Abort ends the case with the verdict error.
func (c *Case) Abort(format string, args ...any) {
	panic(ending{Status: Errored, Message: fmt.Sprintf(format, args...)})
}

// NotApplicable ends the case with that verdict.
func (c *Case) NotApplicable(format string, args ...any) {
	panic(ending{Status: Inapplicable, Message: fmt.Sprintf(format, args...)})
}

// Unmet ends the case because the target got an ordinary step wrong. That breaks a
// protocol rule. It says nothing about any other rule, which is then an error.
func (c *Case) Unmet(format string, args ...any) {
	end := ending{Status: Errored, Unmet: true, Message: text.Field("stopped", "before the check: "+fmt.Sprintf(format, args...))}
	if (spec.Rule{ID: c.Rule}).Contract() == spec.Protocol {
		end.Status = Broken
	}
	panic(end)
}

// Need calls Unmet if the step gave an error.
func (c *Case) Need(err error) {
	if err != nil {
		c.Unmet("%v", err)
	}
}

// Must calls Abort if something of our own, not of the target, gave an error.
func (c *Case) Must(err error) {
	if err != nil {
		c.Abort("the harness failed: %v", err)
	}
}

// Doubt lets the case go on, but turns a pass into an error. It is for missing
// proof of presence: what is found still counts, and finding nothing does not.
func (c *Case) Doubt(format string, args ...any) {
	if c.doubt == "" {
		c.doubt = fmt.Sprintf(format, args...)
	}
}

// Cleanup runs a function after the verdict, last added first.
func (c *Case) Cleanup(cleanup func()) { c.cleanups = append(c.cleanups, cleanup) }

// Within bounds a wait by an entry of the table. The context's cause says so.
func (c *Case) Within(ctx context.Context, wait time.Duration) context.Context {
	ctx, cancel := context.WithTimeoutCause(ctx, wait, fmt.Errorf("nothing came within %v", wait))
	c.Cleanup(cancel)
	return ctx
}

// Poll looks again and again at something that sends no event, and reports whether
// it came true in time.
func (c *Case) Poll(ctx context.Context, wait time.Duration, isTrue func() bool) bool {
	ctx = c.Within(ctx, wait)
	// Long waits are polled more slowly, so that they stay cheap.
	ticker := time.NewTicker(max(c.Wait.Poll, wait/500))
	defer ticker.Stop()
	for !isTrue() {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return isTrue()
		}
	}
	return true
}

// Folder makes a new private folder, which is removed with the case.
func (c *Case) Folder(name string) string {
	path := filepath.Join(c.dir, name)
	for n := 2; ; n++ {
		if err := os.Mkdir(path, 0o700); !os.IsExist(err) {
			c.Must(err)
			return path
		}
		path = filepath.Join(c.dir, fmt.Sprint(name, n))
	}
}
