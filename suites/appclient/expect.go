package appclient

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/peerproof/peerproof/fakes/script"
	"github.com/peerproof/peerproof/internal/text"
	"github.com/peerproof/peerproof/spec/adapterwire"
	"github.com/peerproof/peerproof/suites/internal/harness"
)

// ExpectOutput breaks the rule unless the call succeeds with the text.
func (c *call) ExpectOutput(ctx context.Context, want string) {
	if done := c.Done(ctx); done.Error != nil || done.Output != want {
		actual := describe(done)
		if done.Error == nil && len(done.Output) != len(want) {
			actual += fmt.Sprintf(" (%d bytes, not %d)", len(done.Output), len(want))
		}
		c.Fails("success, with the output "+harness.Show(want), actual)
	}
}

// ExpectError breaks the rule unless the call failed, with the class if one is given.
func (c *call) ExpectError(done adapterwire.Done, class string) *adapterwire.Error {
	if class == "" && done.Error == nil {
		c.Fails("an error", describe(done))
	}
	if class != "" && (done.Error == nil || done.Error.Class != class) {
		c.Fails("an error of class "+class, describe(done))
	}
	return done.Error
}

// ExpectToken breaks the rule unless the call failed with the harness's own error.
func (c *call) ExpectToken(done adapterwire.Done, token, whose string) {
	if done.Error == nil || done.Error.Token != token {
		c.Fails(fmt.Sprintf("%s unchanged, so the token %q", whose, token), describe(done))
	}
}

// ExpectFit breaks the rule unless the value fits the pattern.
func (c *call) ExpectFit(what string, value, pattern script.JSON) {
	if differences := script.Diff(pattern, value); differences != nil {
		first := differences[0]
		where := strings.TrimSuffix(what+", "+first.Path, ", ")
		c.Fails(where+": "+text.Clip(cmp.Or(string(first.Want), "nothing"), 400), text.Clip(cmp.Or(string(first.Got), "nothing"), 400))
	}
}

// ExpectToolRuns ends the adapter first, so that a tool which starts late is counted too.
func (c *call) ExpectToolRuns(ctx context.Context, want int) {
	c.adapter.Stdin.Close()
	c.Poll(ctx, c.Wait.Courtesy, func() bool { return c.adapter.end() != nil })
	if runs := len(said[adapterwire.Tool](c.adapter)); runs != want {
		c.Fails(text.Count(want, "run")+" of a tool", text.Count(runs, "run"))
	}
}

// situated adds the call's situation, for a finding that the harness words.
func (c *call) situated(what string) string {
	return strings.TrimSuffix(what+", when "+c.situation, ", when ")
}

// ExpectNoKey searches all that the call returned.
func (c *call) ExpectNoKey(done adapterwire.Done) {
	c.ExpectNoLeaksIn(c.situated("what the call returned"), []byte(script.JSONOf(done)), c.Keys)
}

// ExpectAllGone allows a moment for a SIGKILL that was sent before the call returned.
func (c *call) ExpectAllGone(ctx context.Context, members []harness.Member) {
	c.ExpectGoneWithin(ctx, c.Wait.Courtesy/2, c.situated("the call has returned"), members)
}

// ExpectGoneWithin keeps the transcript up to date while it waits.
func (c *call) ExpectGoneWithin(ctx context.Context, wait time.Duration, after string, members []harness.Member) {
	waiting, stop := context.WithCancel(ctx)
	var following sync.WaitGroup
	defer following.Wait()
	defer stop()
	following.Go(func() {
		for ; waiting.Err() == nil; <-time.After(c.Wait.Poll) {
			c.Journal()
		}
	})
	c.ExpectGone(ctx, wait, after, members...)
}
