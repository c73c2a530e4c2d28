package execserver

import (
	"context"
	"strings"

	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"

	"github.com/peerproof/peerproof/fakes/orchestrator"
	"github.com/peerproof/peerproof/spec/execwire"
	"github.com/peerproof/peerproof/spec/jsonrpc"
)

// readyAndIdle shows that the child runs, so that a signal cannot come before its exec.
const readyAndIdle = "echo ready; " + waitForLine

func withoutStdin(params execwire.StartParams) execwire.StartParams {
	params.PipeStdin = false
	return params
}

var _ = rule("exec-server/protocol/stdin-is-empty-by-default", func(ctx context.Context, t *server) {
	cat := t.Connect(ctx).Start(ctx, withoutStdin(t.Shell("cat; echo ended")))

	Expect(cat.Observe(ctx, printed("ended\n")).Output()).To(be("ended\n"), "the output of: cat; echo ended")
})

var _ = rule("exec-server/protocol/write-reports-its-status", func(ctx context.Context, t *server) {
	c := t.Connect(ctx)
	write := func(to *child) reply { return c.Call(ctx, execwire.MethodWrite, to.Input("x")) }

	Expect(write(c.Start(ctx, t.Shell(idle)))).To(haveResult(`{"status":"accepted"}`))
	Expect(write(c.Start(ctx, withoutStdin(t.Shell(idle))))).To(haveResult(`{"status":"stdinClosed"}`))
	Expect(write(c.Child("absent"))).To(haveResult(`{"status":"unknownProcess"}`))
})

var _ = rule("exec-server/protocol/write-after-exit-is-no-error", func(ctx context.Context, t *server) {
	c := t.Connect(ctx)
	ended := c.Start(ctx, t.Shell("true"))
	ended.Finish(ctx)

	Expect(c.Call(ctx, execwire.MethodWrite, ended.Input("x"))).To(replyThat("a result with a status", func(r reply) bool {
		return r.isResult() && gjson.GetBytes(r.Result, "status").Str != ""
	}))
})

var _ = rule("exec-server/protocol/empty-write-id-is-refused", func(ctx context.Context, t *server) {
	c := t.Connect(ctx)
	input := c.Start(ctx, t.Shell(idle)).Input("x")
	input.WriteID = ""

	Expect(c.Call(ctx, execwire.MethodWrite, input)).To(beRefused(jsonrpc.CodeInvalidParams))
})

var _ = rule("exec-server/protocol/repeated-write-id-writes-once", func(ctx context.Context, t *server) {
	c := t.Connect(ctx)
	// Twice, since write ids belong to one process.
	for range 2 {
		cat := c.Start(ctx, t.Exec("cat"))
		for _, write := range [][2]string{{"a", "once "}, {"b", "other "}, {"a", "once "}, {"a", "changed "}, {shortID(), "end"}} {
			Expect(c.Call(ctx, execwire.MethodWrite, execwire.WriteParams{ProcessID: cat.ID, WriteID: write[0], Data: []byte(write[1])})).
				To(haveResult(`{"status":"accepted"}`))
		}
		Expect(cat.AwaitOutput(ctx, "end").Output()).To(be("once other end"), "what the child read")
	}
})

var _ = rule("exec-server/protocol/interrupt-sends-sigint", func(ctx context.Context, t *server) {
	c := t.Connect(ctx)
	for _, child := range []struct {
		script string
		code   int
	}{{readyAndIdle, 130}, {"trap 'exit 42' INT; echo ready; sleep 3600 >/dev/null 2>&1 & wait", 42}} {
		started := c.Start(ctx, t.Shell(child.script))
		started.AwaitOutput(ctx, "ready")

		Expect(started.Signal(ctx, execwire.SignalInterrupt)).To(haveResult(`{}`))
		Expect(observedExit(ctx, started)).To(be(&child.code), "the exit code of: %s", child.script)
	}
})

// observedExit is nil if no exit is notified.
func observedExit(ctx context.Context, p *child) *int {
	if notified := p.Observe(ctx, hasExited); hasExited(notified) {
		return new(exitCode(notified))
	}
	return nil
}

var _ = rule("exec-server/protocol/only-interrupt-is-a-signal", func(ctx context.Context, t *server) {
	started := t.Connect(ctx).Start(ctx, t.Shell(idle))

	Expect(started.Signal(ctx, "no-such-signal")).To(beRefused(jsonrpc.CodeInvalidParams))
	Expect(started.Read(ctx, execwire.ReadParams{})).To(haveResult(`{"exited":false}`))
})

var _ = rule("exec-server/protocol/unknown-process-is-no-error", func(ctx context.Context, t *server) {
	absent := t.Connect(ctx).Child("absent")

	Expect(absent.Signal(ctx, execwire.SignalInterrupt)).To(haveResult(`{}`))
	Expect(absent.Terminate(ctx)).To(haveResult(`{"running":false}`))
})

var _ = rule("exec-server/protocol/terminate-kills-at-once", func(ctx context.Context, t *server) {
	started := t.Connect(ctx).Start(ctx, t.Shell(readyAndIdle))
	started.AwaitOutput(ctx, "ready")

	Expect(started.Terminate(ctx)).To(haveResult(`{"running":true}`))
	Expect(observedExit(ctx, started)).To(be(new(137)), "the exit code; SIGTERM would give 143")
})

var _ = rule("exec-server/protocol/terminate-after-exit", func(ctx context.Context, t *server) {
	ended := t.Connect(ctx).Start(ctx, t.Shell("true"))
	ended.AwaitExit(ctx)

	Expect(ended.Terminate(ctx)).To(haveResult(`{"running":false}`))
})

var _ = rule("exec-server/protocol/tty-is-a-terminal", func(ctx context.Context, t *server) {
	done := t.Connect(ctx).Outcome(ctx, t.Terminal("test -t 0 && test -t 1 && test -t 2 && stty size </dev/tty; echo error >&2"))

	Expect(strings.Fields(done.Output())).To(be([]string{"24", "80", "error"}), "the rows, the columns and a word on stderr")
	Expect(done.Output("pty")).To(be(done.Output()), "the pty stream, which holds all of the output")
})

var _ = rule("exec-server/protocol/tty-has-a-line-discipline", func(ctx context.Context, t *server) {
	started := t.Connect(ctx).Start(ctx, t.Terminal(`echo ready; echo "got $(cat)"`))
	started.AwaitOutput(ctx, "ready")
	done := started.Type(ctx, "typed\n\x04").Observe(ctx, orchestrator.Notified.Complete)

	// BSD terminals echo the end of input too.
	Expect(strings.ReplaceAll(done.Output(), "^D\b\b", "")).To(be("ready\r\ntyped\r\ngot typed\r\n"), "the terminal's output")
})

var _ = rule("exec-server/protocol/tty-signal-exit-code", func(ctx context.Context, t *server) {
	c := t.Connect(ctx)
	Expect(exitCode(c.Run(ctx, t.Terminal("kill -TERM $$")))).To(be(143), "the exit code after SIGTERM")

	started := c.Start(ctx, t.Terminal(readyAndIdle))
	started.AwaitOutput(ctx, "ready")
	started.Terminate(ctx)
	Expect(exitCode(started.AwaitExit(ctx))).To(be(137), "the exit code after process/terminate")
})
