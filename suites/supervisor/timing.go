package supervisor

import (
	"context"
	"fmt"
	"time"

	"github.com/peerproof/peerproof/suites/internal/harness"
	"github.com/peerproof/peerproof/suites/supervisor/internal/puppet"
)

// An interval is measured from a moment before its cause to the arrival of the report of
// its effect. A busy machine can only lengthen that, so "too soon" is always the target's
// doing. "Too late" is judged only against a limit of at least Wait.Courtesy.

const (
	// drainSlack is how much of the drain the end of stdin may take to reach the server.
	drainSlack = 50 * time.Millisecond
	// timerSlack allows for runtimes whose timers count from a clock that they have cached.
	timerSlack = 10 * time.Millisecond
)

// LongestStop is the sum of the target's timings. A time scale adds to it, for a slow machine.
func (t stage) LongestStop() time.Duration {
	return t.Timing(drain) + t.Timing(termGrace) + t.Timing(reapGrace) + max(0, t.Wait.Courtesy-time.Second)
}

// NeedTiming skips a rule that could not tell the timing from the machine's own delays.
func (t stage) NeedTiming(name string, shortest time.Duration) time.Duration {
	if t.Timing(name) < shortest {
		t.NotApplicable("the target's %s timing is under %v, which is too short to tell from a busy machine's delays", name, shortest)
	}
	return t.Timing(name)
}

// HeldUp ends a case whose server did not finish its work, though the target seems to have
// given it the whole timing. That shows the rule neither kept nor broken.
func (t stage) HeldUp(work time.Duration, timing string) {
	t.Abort("the server did not get through %v of work within the %s timing of %v; on a machine this busy, give the target a longer one",
		rounded(work), timing, t.Timing(timing))
}

// ExpectSooner breaks the rule if the step, which returns how long it took, waits out the timing.
func (t stage) ExpectSooner(what, timing string, step func() time.Duration) {
	limit := t.NeedTiming(timing, t.Wait.Courtesy)
	if took := step(); took >= limit {
		t.Broken(harness.Mismatch(fmt.Sprintf("%s sooner than the %s timing of %v", what, timing, limit), fmt.Sprintf("that took %v", rounded(took))))
	}
}

// expectTermFirst returns when SIGTERM came.
func (r *run) expectTermFirst(ctx context.Context, after string) time.Time {
	got := r.Server.Expect(ctx, r.t.LongestStop(), puppet.GotTerm, after)
	if first := r.Server.FirstSignal().Event; first != puppet.GotTerm {
		r.t.Broken(harness.Mismatch("SIGTERM is the server's first signal after "+after, fmt.Sprintf("it first %s", first)))
	}
	return got.at
}

// stdinLastOpen follows the server's stdin until it ends or a signal comes, and returns the
// last moment at which it was surely open. When the server noticed the end would not do,
// since that may be any time later.
func (r *run) stdinLastOpen(ctx context.Context, open time.Time) time.Time {
	r.t.Poll(ctx, r.t.LongestStop(), func() bool {
		asked := time.Now()
		if r.Server.Look(ctx).StdinIdle {
			open = asked
			return r.Server.FirstSignal().Event != ""
		}
		_, ended := r.Server.Await(ctx, 0, puppet.StdinEnded)
		return ended || r.Server.isGone()
	})
	return open
}

// expectFullDrain breaks the rule if the signal came too soon after the server's stdin was last open.
func (r *run) expectFullDrain(open, signalled time.Time) {
	// A time scale widens the slack, for a slow machine.
	if had, least := signalled.Sub(open), r.t.Timing(drain)-max(drainSlack, r.t.Wait.Courtesy/20); had < least {
		r.t.Broken(harness.Mismatch(
			fmt.Sprintf("the server's stdin ends at least %v before any signal", least),
			fmt.Sprintf("it had at most %v", rounded(max(0, had)))))
	}
}

// ExpectDrainThenTerm breaks the rule unless the end of stdin, the drain and SIGTERM follow the cause.
func (r *run) ExpectDrainThenTerm(ctx context.Context, cause string, since time.Time, slack time.Duration) {
	open := r.stdinLastOpen(ctx, since)
	term := r.expectTermFirst(ctx, cause)
	if waited, full := term.Sub(since), r.t.Timing(drain); waited < full-slack {
		r.t.Broken(harness.Mismatch(
			fmt.Sprintf("no SIGTERM until the drain of %v has passed", full),
			fmt.Sprintf("the server got it %v after %s", rounded(waited), cause)))
	}
	r.expectFullDrain(open, term)
	r.Server.Expect(ctx, r.t.Wait.Reply, puppet.StdinEnded, cause)
}

func rounded(d time.Duration) time.Duration { return d.Round(time.Millisecond) }
