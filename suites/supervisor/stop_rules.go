package supervisor

import (
	"context"
	"fmt"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/peerproof/peerproof/internal/proc"
	"github.com/peerproof/peerproof/suites/internal/harness"
	"github.com/peerproof/peerproof/suites/supervisor/internal/puppet"
)

// expectTermFirst returns when SIGTERM came.
func (r *run) expectTermFirst(ctx context.Context, after string) time.Time {
	got := r.Server.Expect(ctx, r.t.LongestStop(), puppet.GotTerm, after)
	if first := r.Server.FirstSignal(); first != puppet.GotTerm {
		r.t.Broken(harness.Mismatch("SIGTERM is the server's first signal after "+after, fmt.Sprintf("it first %s", first)))
	}
	return got.at
}

var _ = rule("supervisor/teardown/sigterm-comes-first", func(ctx context.Context, t stage) {
	grace := t.NeedTiming(termGrace)
	t.OnTime(func() string {
		r := t.Supervise(ctx)
		r.Server.ExitOn(ctx, puppet.GotTerm, grace/3, 0)
		asked := r.Send(syscall.SIGTERM)

		r.expectTermFirst(ctx, "SIGTERM to the supervisor")
		if _, finished := r.Server.Await(ctx, t.LongestStop(), puppet.Finished); finished {
			return ""
		}
		lived := time.Since(asked)
		finding := harness.Mismatch(
			fmt.Sprintf("the server gets the %v that it needs, of a grace of %v", rounded(grace/3), grace),
			fmt.Sprintf("it was killed %v after the stop began", rounded(lived)))
		if lived < grace {
			t.Broken(finding)
		}
		return finding
	})
}, waitsOutGrace)

var _ = rule("supervisor/teardown/stop-reaches-the-group", func(ctx context.Context, t stage) {
	r := t.SuperviseWedged(ctx)
	r.Send(syscall.SIGTERM)

	r.ExpectAllGone(ctx, t.LongestStop(), "SIGTERM to the supervisor")
}, waitsOutGrace)

var _ = rule("supervisor/teardown/escalates-to-sigkill", func(ctx context.Context, t stage) {
	r := t.Supervise(ctx)
	r.CloseStdin()
	r.Send(syscall.SIGTERM)

	r.ExpectAllGone(ctx, t.LongestStop(), "the end of stdin and SIGTERM to the supervisor")
}, waitsOutGrace)

var _ = rule("supervisor/teardown/group-is-gone-before-exit", func(ctx context.Context, t stage) {
	signalled := t.SuperviseWedged(ctx)
	signalled.Send(syscall.SIGTERM)
	signalled.ExpectExit(ctx, t.LongestStop()+t.Wait.Courtesy, "SIGTERM")
	signalled.ExpectAllGone(ctx, 0, "the supervisor's exit")

	closed := t.SuperviseWedged(ctx)
	closed.CloseStdin()
	closed.ExpectExit(ctx, t.LongestStop()+t.Wait.Courtesy, "the end of stdin")
	closed.ExpectAllGone(ctx, 0, "the supervisor's exit, in a stop that the end of stdin began")
}, waitsOutGrace)

var _ = rule("supervisor/teardown/server-exit-ends-the-group", func(ctx context.Context, t stage) {
	for _, exit := range []proc.Exit{{}, {Code: 1}, {Signal: syscall.SIGKILL}} {
		r := t.Supervise(ctx).WithChild(ctx)
		r.Server.End(exit, "")

		r.ExpectAllGone(ctx, t.LongestStop(), "the server's exit")
	}
})

var _ = rule("supervisor/teardown/escaped-descendants-end", func(ctx context.Context, t stage) {
	if runtime.GOOS != "linux" {
		t.NotApplicable("only Linux lets a supervisor adopt orphans")
	}
	// Two deep, since the second comes within reach only when the first has died.
	withEscapees := func() *run {
		r := t.Supervise(ctx)
		r.Spawn(ctx, r.Spawn(ctx, r.Server, "a child in its own session", true), "a grandchild in its own session", true)
		return r
	}
	stopped := withEscapees()
	stopped.Server.ExitOn(ctx, puppet.GotTerm, 0, 0)
	stopped.Send(syscall.SIGTERM)
	stopped.ExpectAllGone(ctx, t.LongestStop(), "SIGTERM to the supervisor")

	exited := withEscapees()
	exited.Server.End(proc.Exit{}, "")
	exited.ExpectAllGone(ctx, t.LongestStop(), "the server's exit")
}, waitsOutGrace)

var _ = rule("supervisor/teardown/server-has-its-own-group", func(ctx context.Context, t stage) {
	if r := t.Supervise(ctx); r.Server.Group == r.Supervisor.Group {
		t.Broken(harness.Mismatch("the server and the supervisor are in different process groups", fmt.Sprintf("both are in group %d", r.Server.Group)))
	}
})

var _ = rule("supervisor/teardown/sigint-and-sighup-stop-too", func(ctx context.Context, t stage) {
	interrupted, hungUp := t.SuperviseWedged(ctx), t.SuperviseWedged(ctx)
	interrupted.Send(syscall.SIGINT)
	hungUp.Send(syscall.SIGHUP)

	interrupted.expectTermFirst(ctx, "SIGINT to the supervisor")
	hungUp.expectTermFirst(ctx, "SIGHUP to the supervisor")
	interrupted.ExpectAllGone(ctx, t.LongestStop(), "SIGINT to the supervisor")
	hungUp.ExpectAllGone(ctx, t.LongestStop(), "SIGHUP to the supervisor")
}, waitsOutGrace)

var _ = rule("supervisor/teardown/second-signal-does-not-end-the-stop", func(ctx context.Context, t stage) {
	r := t.Supervise(ctx).WithChild(ctx)
	r.Send(syscall.SIGTERM)
	// The barrier keeps the two signals from merging into one.
	r.Server.Await(ctx, t.LongestStop(), puppet.GotTerm)
	r.Send(syscall.SIGTERM)

	r.ExpectAllGone(ctx, t.LongestStop(), "a second SIGTERM to the supervisor")
}, waitsOutGrace)

// sooner is a finding for [stage.OnTime].
func sooner(what string, took, limit time.Duration, timing string) string {
	if took < limit {
		return ""
	}
	return harness.Mismatch(fmt.Sprintf("%s sooner than the %s timing of %v", what, timing, limit), fmt.Sprintf("that took %v", rounded(took)))
}

var _ = rule("supervisor/teardown/sigusr2-skips-the-grace", func(ctx context.Context, t stage) {
	grace := t.NeedTiming(termGrace)
	t.OnTime(func() string {
		r := t.Supervise(ctx).WithChild(ctx)
		asked := r.Send(proc.SIGUSR2)

		r.ExpectAllGone(ctx, t.LongestStop(), "SIGUSR2 to the supervisor")
		return sooner("the group ends", time.Since(asked), grace, termGrace)
	})
})

var _ = rule("supervisor/teardown/stop-ends-with-the-group", func(ctx context.Context, t stage) {
	grace := t.NeedTiming(termGrace)
	t.OnTime(func() string {
		r := t.Supervise(ctx)
		r.Server.ExitOn(ctx, puppet.GotTerm, 0, 0)
		asked := r.Send(syscall.SIGTERM)

		return sooner("the supervisor exits", r.ExpectExit(ctx, t.LongestStop(), "SIGTERM").at.Sub(asked), grace, termGrace)
	})
})

var _ = rule("supervisor/teardown/full-pipes-do-not-block-a-stop", func(ctx context.Context, t stage) {
	r := t.SuperviseWith(ctx, setup{}).WithChild(ctx)
	r.Feed(strings.Repeat("input\n", 1<<20))
	r.Server.Do(ctx, puppet.Order{Action: puppet.Flood})
	// Both floods have begun. Nothing shows that a pipe is full, so they get a moment.
	if _, err := r.Server.try(ctx, t.Wait.Reply, puppet.Order{Action: puppet.Read, Size: 1}); err != nil || r.Stdout(t.Wait.Reply, 1) == "" {
		t.Unmet("the supervisor does not relay stdin and stdout")
	}
	<-t.Within(ctx, t.Wait.Courtesy/5).Done()
	r.Send(syscall.SIGTERM)

	r.ExpectAllGone(ctx, t.LongestStop(), "SIGTERM to the supervisor")
}, waitsOutGrace)
