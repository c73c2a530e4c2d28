package execserver

import (
	"context"
	"fmt"
	"runtime"
	"strings"
	"syscall"

	. "github.com/onsi/gomega"

	"github.com/peerproof/peerproof/fakes/orchestrator"
	"github.com/peerproof/peerproof/internal/proc"
	"github.com/peerproof/peerproof/spec/execwire"
	"github.com/peerproof/peerproof/spec/jsonrpc"
	"github.com/peerproof/peerproof/suites/internal/harness"
)

var _ = rule("exec-server/teardown/child-has-its-own-group", func(ctx context.Context, t *server) {
	c := t.Connect(ctx)
	_, first := c.StartFamily(ctx)
	_, second := c.StartFamily(ctx)

	Expect(first[0].Group).NotTo(be(t.process.PID()), "the child's group, against the server's")
	Expect(first[0].Group).NotTo(be(second[0].Group), "the child's group, against another child's")
})

var _ = rule("exec-server/teardown/terminate-kills-the-group", func(ctx context.Context, t *server) {
	c := t.Connect(ctx)
	for _, start := range []func(context.Context) (*child, []harness.Member){c.StartFamily, c.StartTerminalFamily} {
		if started, family := start(ctx); started != nil {
			decode[execwire.TerminateResult](t, started.Terminate(ctx))
			t.ExpectGone(ctx, t.Wait.Stop, "process/terminate", family...)
		}
	}
})

var _ = rule("exec-server/teardown/terminate-after-exit-kills-the-group", func(ctx context.Context, t *server) {
	started := t.Connect(ctx).Start(ctx, t.Shell(stubbornGrandchild+waitForLine))
	family := started.Members(ctx, "the child", "the grandchild")
	started.Type(ctx, "\n").AwaitExit(ctx)
	decode[execwire.TerminateResult](t, started.Terminate(ctx))

	t.ExpectGone(ctx, t.Wait.Stop, "process/terminate", family...)
}, harness.Lengthy)

var _ = rule("exec-server/teardown/terminate-closes-despite-escapees", func(ctx context.Context, t *server) {
	// macOS has no setsid. The escapee ends by itself, as no server is asked to end it.
	const script = `if command -v setsid >/dev/null; then setsid sh -c "$1"; else perl -e 'setpgrp; exec @ARGV' sh -c "$1"; fi & wait`
	started := t.Connect(ctx).Start(ctx, t.Shell(script, `echo escaped; exec sleep `+fmt.Sprint(int(t.Wait.Case.Seconds())+1)))
	started.AwaitOutput(ctx, "escaped")
	decode[execwire.TerminateResult](t, started.Terminate(ctx))

	Expect(len(started.Observe(ctx, orchestrator.Notified.Complete).Closes)).To(be(1), "how many process/closed came within %v", t.Wait.Reply)
})

var _ = rule("exec-server/teardown/blocked-write-does-not-block-terminate", func(ctx context.Context, t *server) {
	// More writes and more bytes than a pipe and any sensible queue hold.
	const writes, size = 200, 16 << 10
	c := t.Connect(ctx)
	deaf := c.Start(ctx, t.Shell(idle))
	for range writes {
		c.Send(execwire.MethodWrite, deaf.Input(strings.Repeat("x", size)))
	}

	Expect(deaf.Terminate(ctx)).To(haveResult(`{"running":true}`), "after %d writes of %d bytes to a child that reads none", writes, size)
	Expect(observedExit(ctx, deaf)).NotTo(be[*int](nil), "the exit code")
}, harness.Lengthy)

var _ = rule("exec-server/teardown/expired-session-is-killed", func(ctx context.Context, t *server) {
	t.LaunchFor(ctx, shortTimings)
	old := t.Connect(ctx)
	_, family := old.StartFamily(ctx)
	old.Drop(ctx)

	t.ExpectGone(ctx, t.Timing(detachedSession)+t.Wait.Stop, "the session's lifetime", family...)
	Expect(t.Dial(ctx).Call(ctx, execwire.MethodInitialize, resuming(old.SessionID()))).To(beRefused(jsonrpc.CodeInvalidRequest), "resuming the expired session")
}, overWebSocket, harness.WaitsOut(detachedSession))

// Crowd starts a family in a live session, and where it can, one on a tty and one in a
// detached session. It returns them with the server itself.
func (t *server) Crowd(ctx context.Context) []harness.Member {
	c := t.Connect(ctx)
	_, crowd := c.StartFamily(ctx)
	_, onTerminal := c.StartTerminalFamily(ctx)
	crowd = append(crowd, onTerminal...)
	if t.URL(ctx) != "" {
		detached := t.Connect(ctx)
		_, family := detached.StartFamily(ctx)
		detached.Drop(ctx)
		for _, member := range family {
			member.Name += " of a detached session"
			crowd = append(crowd, member)
		}
	}
	return append(crowd, t.process.Member("the server", t.process.PID()))
}

var _ = rule("exec-server/teardown/shutdown-leaves-no-children", func(ctx context.Context, t *server) {
	t.OnEachTransport(ctx, func() {
		crowd := t.Crowd(ctx)
		t.ExpectGone(ctx, t.Wait.Stop, t.AskToStop(ctx), crowd...)
	})
})

var _ = rule("exec-server/teardown/interrupt-leaves-no-children", func(ctx context.Context, t *server) {
	crowd := t.Crowd(ctx)
	t.process.Send(syscall.SIGINT)

	t.ExpectGone(ctx, t.Wait.Stop, "SIGINT", crowd...)
}, overWebSocket)

var _ = rule("exec-server/teardown/shutdown-exits-zero", func(ctx context.Context, t *server) {
	t.OnEachTransport(ctx, func() {
		t.Connect(ctx).Start(ctx, t.Shell(idle))
		how, outcome := t.AskToStop(ctx), fmt.Sprintf("was still running after %v", t.Wait.Stop)
		if t.process.AwaitExit(ctx, t.Wait.Stop) {
			outcome = t.process.Exit().String()
		}
		Expect(outcome).To(be(proc.Exit{}.String()), "the server, after %s", how)
	})
}, harness.NeedsLaunch)

var _ = rule("exec-server/teardown/child-dies-with-the-server", func(ctx context.Context, t *server) {
	if runtime.GOOS != "linux" {
		t.NotApplicable("only Linux can tie a child's life to its parent's")
	}
	started := t.Connect(ctx).Start(ctx, withoutStdin(t.Shell("echo $$; "+idle)))
	child := started.Members(ctx, "the child")
	// The whole group, since the command may be a launcher with the server below it.
	t.Transcript.Eventf("", "we send the target's group SIGKILL")
	t.process.SignalGroup(syscall.SIGKILL)

	t.ExpectGone(ctx, t.Wait.Stop, "SIGKILL to the server", child...)
})
