package supervisor

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/peerproof/peerproof/internal/proc"
	"github.com/peerproof/peerproof/suites/internal/harness"
	"github.com/peerproof/peerproof/suites/supervisor/internal/puppet"
)

var _ = rule("supervisor/teardown/stdin-end-drains-first", func(ctx context.Context, t stage) {
	r := t.Supervise(ctx)

	r.ExpectDrainThenTerm(ctx, "the supervisor's stdin was closed", r.CloseStdin(), timerSlack)
}, waitsOutDrain)

var _ = rule("supervisor/teardown/stdin-end-stops-the-group", func(ctx context.Context, t stage) {
	r := t.Supervise(ctx).WithChild(ctx)
	r.CloseStdin()

	r.ExpectAllGone(ctx, t.LongestStop(), "the end of stdin")
}, waitsOutGrace)

var _ = rule("supervisor/teardown/drained-server-exits-undisturbed", func(ctx context.Context, t stage) {
	full, own := t.NeedTiming(drain, t.Wait.Courtesy/4), proc.Exit{Code: 7}
	r := t.Supervise(ctx)
	r.Server.ExitOn(ctx, puppet.StdinEnded, full/5, own.Code)
	closed := r.CloseStdin()

	open := r.stdinLastOpen(ctx, closed)
	r.Server.Expect(ctx, t.Wait.Reply, puppet.StdinEnded, "the supervisor's stdin was closed")
	r.Server.AwaitEnd(ctx, t.LongestStop())
	lived, signal := time.Since(closed), r.Server.FirstSignal()
	if signal.Event != "" {
		r.expectFullDrain(open, signal.at)
	}
	if lived < full && signal.Event == "" {
		r.ExpectStatus(ctx, own, "the server's exit")
	} else if signal.Event != "" || r.ExpectExit(ctx, t.LongestStop()+t.Wait.Courtesy, "the server's exit").Exit != own {
		t.HeldUp(full/5, drain)
	}
})

const ownersDeath = "the owner's death"

var _ = rule("supervisor/teardown/owner-death-drains-then-stops", func(ctx context.Context, t stage) {
	r := t.Supervise(ctx).WithChild(ctx)
	killed := r.KillOwner(ctx)

	r.ExpectDrainThenTerm(ctx, ownersDeath, killed, drainSlack)
	// Only now, so that SIGTERM cannot cut off its report of the end of stdin.
	r.Server.End(proc.Exit{}, "")
	r.ExpectAllGone(ctx, t.LongestStop()+time.Second-time.Since(killed), "the drain that followed "+ownersDeath)
}, waitsOutGrace)

var _ = rule("supervisor/teardown/owner-death-is-seen-with-stdin-open", func(ctx context.Context, t stage) {
	r := t.SuperviseWedged(ctx)
	r.KillOwnerAlone(ctx)

	r.ExpectAllGone(ctx, t.LongestStop()+time.Second, ownersDeath)
}, waitsOutGrace)

var _ = rule("supervisor/teardown/broken-pipes-do-not-end-the-stop", func(ctx context.Context, t stage) {
	r := t.SuperviseWedged(ctx)
	r.KillOwner(ctx)
	// A supervisor with no drain may have ended the server already, which is as good.
	r.Server.tell(puppet.Order{Action: puppet.Write, Data: []byte("last words\n")})

	r.ExpectAllGone(ctx, t.LongestStop()+time.Second, ownersDeath+" and more output")
}, waitsOutGrace)

var _ = rule("supervisor/teardown/dead-owner-spawns-nothing", func(ctx context.Context, t stage) {
	if !t.TakesOwnerPID() {
		t.NotApplicable("the target is not told its owner's pid: neither its command nor its env has {%s}", ownerPID)
	}
	// A shell leaves its mark within a millisecond, before a supervisor could think again.
	spawns := func(owner int) (proc.Exit, bool) {
		mark := filepath.Join(t.Folder("marks"), "started")
		r := t.Launch(ctx, setup{ownerPID: owner}, "/bin/sh", "-c", `: >"$0"`, mark)
		exit := r.ExpectExit(ctx, t.Wait.Start+t.LongestStop(), "it was started").Exit
		r.Stderr(ctx) // It ends once a server that shares it has ended too.
		_, err := os.Stat(mark)
		return exit, err == nil
	}
	if _, spawned := spawns(0); !spawned {
		t.Unmet("the supervisor did not run a shell for an owner that is alive")
	}
	dead := exec.Command("/bin/sh", "-c", ":")
	t.Must(dead.Run())

	switch exit, spawned := spawns(dead.Process.Pid); {
	case spawned:
		t.Broken(harness.Mismatch("no server is started for a dead owner", "the server ran"))
	case exit == proc.Exit{}:
		t.Broken(harness.Mismatch("a status that is not 0", "it "+exit.String()))
	}
})

var _ = rule("supervisor/teardown/one-shot-outlives-stdin", func(ctx context.Context, t stage) {
	r := t.SuperviseOneShot(ctx)
	work := t.Timing(drain) + t.Wait.Courtesy
	r.Server.ExitOn(ctx, puppet.StdinEnded, work, 7)
	r.CloseStdin()

	r.Server.Expect(ctx, t.Wait.Reply, puppet.StdinEnded, "the supervisor's stdin was closed")
	r.Server.Expect(ctx, work+t.Wait.Reply, puppet.Finished, "the end of stdin")
	if signal := r.Server.FirstSignal().Event; signal != "" {
		t.Broken(harness.Mismatch(fmt.Sprintf("no signal in the %v after the end of stdin", work), fmt.Sprintf("the server %s", signal)))
	}
	r.ExpectStatus(ctx, proc.Exit{Code: 7}, "the server's exit")
}, waitsOutDrain)

var _ = rule("supervisor/teardown/one-shot-stops-with-its-owner", func(ctx context.Context, t stage) {
	r := t.SuperviseOneShot(ctx).WithChild(ctx)

	t.ExpectSooner("SIGTERM follows "+ownersDeath, drain, func() time.Duration {
		killed := r.KillOwner(ctx)
		return r.expectTermFirst(ctx, ownersDeath).Sub(killed)
	})
	r.ExpectAllGone(ctx, t.LongestStop(), ownersDeath)
}, waitsOutGrace)
