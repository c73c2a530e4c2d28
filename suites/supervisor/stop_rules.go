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

var _ = rule("supervisor/teardown/sigterm-comes-first", func(ctx context.Context, t stage) {
	grace := t.NeedTiming(termGrace, t.Wait.Courtesy/4)
	r := t.Supervise(ctx)
	r.Server.ExitOn(ctx, puppet.GotTerm, grace/3, 0)
	asked := r.Send(syscall.SIGTERM)

	term := r.expectTermFirst(ctx, "SIGTERM to the supervisor").Sub(asked)
	if _, finished := r.Server.Await(ctx, t.LongestStop(), puppet.Finished); finished {
		return
	}
	if lived := time.Since(asked); lived < grace-timerSlack || term > t.Wait.Courtesy {
		t.Broken(harness.Mismatch(
			fmt.Sprintf("the server gets the %v that it needs, of a grace of %v", rounded(grace/3), grace),
			fmt.Sprintf("it got SIGTERM %v after the stop began, and was killed after %v", rounded(term), rounded(lived))))
	}
	t.HeldUp(grace/3, termGrace)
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

var _ = rule("supervisor/teardown/sigusr2-skips-the-grace", func(ctx context.Context, t stage) {
	r := t.Supervise(ctx).WithChild(ctx)

	t.ExpectSooner("the group ends", termGrace, func() time.Duration {
		asked := r.Send(proc.SIGUSR2)
		r.ExpectAllGone(ctx, t.LongestStop(), "SIGUSR2 to the supervisor")
		return time.Since(asked)
	})
})

var _ = rule("supervisor/teardown/stop-ends-with-the-group", func(ctx context.Context, t stage) {
	r := t.Supervise(ctx)
	r.Server.ExitOn(ctx, puppet.GotTerm, 0, 0)

	t.ExpectSooner("the supervisor exits", termGrace, func() time.Duration {
		asked := r.Send(syscall.SIGTERM)
		return r.ExpectExit(ctx, t.LongestStop(), "SIGTERM").at.Sub(asked)
	})
})

var _ = rule("supervisor/teardown/full-pipes-do-not-block-a-stop", func(ctx context.Context, t stage) {
	r := t.SuperviseWith(ctx, setup{sharesStdout: true}).WithChild(ctx)
	r.Feed(strings.Repeat("input\n", 1<<20))
	r.Server.Do(ctx, puppet.Order{Action: puppet.Read, Size: 1})
	r.Server.Do(ctx, puppet.Order{Action: puppet.Flood})
	if !t.Poll(ctx, t.Wait.Reply, func() bool { return r.owner.Look(ctx).StdoutFull }) {
		t.Unmet("the supervisor does not relay the server's flood of output")
	}
	// Nothing shows how far the input has backed up inside the supervisor, so it gets a moment.
	<-t.Within(ctx, t.Wait.Courtesy/10).Done()
	r.Send(syscall.SIGTERM)

	r.ExpectAllGone(ctx, t.LongestStop(), "SIGTERM to the supervisor")
}, waitsOutGrace)
