package execserver

import (
	"context"
	"regexp"

	"github.com/google/uuid"
	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"

	"github.com/peerproof/peerproof/fakes/orchestrator"
	"github.com/peerproof/peerproof/spec/execwire"
	"github.com/peerproof/peerproof/spec/jsonrpc"
	"github.com/peerproof/peerproof/suites/internal/harness"
)

var (
	newSession = execwire.InitializeParams{ClientName: "peerproof"}
	uuidForm   = regexp.MustCompile(`(?i)^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)
)

func resuming(id string) execwire.InitializeParams {
	return execwire.InitializeParams{ClientName: "peerproof", ResumeSessionID: &id}
}

var _ = rule("exec-server/protocol/handshake-comes-first", func(ctx context.Context, t *server) {
	c := t.Dial(ctx)
	expectRefusals := func(state string) {
		for _, early := range []call{
			{execwire.MethodStart, t.Shell("true")}, {execwire.MethodRead, execwire.ReadParams{ProcessID: "p"}},
			{execwire.MethodWrite, c.Child("p").Input("x")}, {execwire.MethodSignal, execwire.SignalParams{ProcessID: "p", Signal: execwire.SignalInterrupt}},
			{execwire.MethodTerminate, execwire.TerminateParams{ProcessID: "p"}}, {execwire.MethodEnvironmentInfo, nil}, {execwire.MethodEnvironmentStatus, nil},
		} {
			Expect(c.Call(ctx, early.method, early.params)).To(beRefused(jsonrpc.CodeInvalidRequest), state)
		}
	}

	expectRefusals("before initialize")
	Expect(c.Call(ctx, execwire.MethodInitialize, newSession)).To(succeed())
	expectRefusals("before initialized")
	c.Initialized()
	Expect(c.Call(ctx, execwire.MethodStart, t.Shell("true"))).To(succeed(), "after the handshake")
})

var _ = rule("exec-server/protocol/session-id-is-uuid", func(ctx context.Context, t *server) {
	// A second server, because a counter or a fixed seed is fresh within one.
	first := t.Connect(ctx).SessionID()
	t.Restart(ctx)
	ids := []string{first, t.Connect(ctx).SessionID()}
	if t.URL(ctx) != "" {
		ids = append(ids, t.Connect(ctx).SessionID())
	}

	for i, id := range ids {
		if !uuidForm.MatchString(id) {
			t.Broken(harness.Mismatch("a UUID as sessionId", harness.Show(id)))
		}
		for _, earlier := range ids[:i] {
			Expect(id).NotTo(be(earlier), "the id of another session")
		}
	}
})

var _ = rule("exec-server/protocol/client-name-may-be-empty", func(ctx context.Context, t *server) {
	Expect(t.Dial(ctx).Call(ctx, execwire.MethodInitialize, execwire.InitializeParams{})).To(succeed())
})

var _ = rule("exec-server/protocol/initialize-only-once", func(ctx context.Context, t *server) {
	c := t.Connect(ctx)
	running := c.Start(ctx, t.Shell(idle))

	Expect(c.Call(ctx, execwire.MethodInitialize, newSession)).To(beRefused(jsonrpc.CodeInvalidRequest))
	Expect(running.Read(ctx, execwire.ReadParams{})).To(haveResult(`{"exited":false}`), "a process of the first session")
})

var _ = rule("exec-server/protocol/repeated-initialized-is-harmless", func(ctx context.Context, t *server) {
	c := t.Connect(ctx)
	c.Initialized()

	Expect(c.CallRaw(ctx, paddedRequest(7, ""))).To(haveEnvelope(`{"id":7,"result":{}}`))
})

var _ = rule("exec-server/protocol/failed-initialize-can-be-retried", func(ctx context.Context, t *server) {
	c := t.Dial(ctx)
	if first := c.Call(ctx, execwire.MethodInitialize, resuming(uuid.NewString())); first.err != nil || first.isResult() {
		t.Unmet("resuming an unknown session was not refused: %v", first)
	}

	Expect(c.Call(ctx, execwire.MethodInitialize, newSession)).To(succeed(), "the second attempt")
	c.Initialized()
	Expect(c.Barrier(ctx)).To(succeed())
})

var _ = rule("exec-server/protocol/unknown-session-is-refused", func(ctx context.Context, t *server) {
	Expect(t.Dial(ctx).Call(ctx, execwire.MethodInitialize, resuming(uuid.NewString()))).To(beRefused(jsonrpc.CodeInvalidRequest))
})

var _ = rule("exec-server/protocol/state-errors-use-the-known-wording", func(ctx context.Context, t *server) {
	c, unknown := t.Dial(ctx), uuid.NewString()
	expectText := func(got reply, text string) { Expect(got).To(beRefusedWith(jsonrpc.CodeInvalidRequest, text)) }

	expectText(c.Barrier(ctx), "client must call initialize before using exec methods")
	expectText(c.Call(ctx, execwire.MethodEnvironmentStatus, nil), "client must call initialize before using environment status methods")
	expectText(c.Call(ctx, execwire.MethodInitialize, resuming(unknown)), "unknown session id "+unknown)
	Expect(c.Call(ctx, execwire.MethodInitialize, newSession)).To(succeed())
	expectText(c.Call(ctx, execwire.MethodEnvironmentInfo, nil), "client must send initialized before using environment info methods")
	c.Initialized()
	expectText(c.Call(ctx, execwire.MethodInitialize, newSession), "initialize may only be sent once per connection")
	expectText(c.Child("absent").Read(ctx, execwire.ReadParams{}), "unknown process id absent")
})

var _ = rule("exec-server/protocol/resume-while-attached", func(ctx context.Context, t *server) {
	owner := t.Connect(ctx)

	Expect(t.Dial(ctx).Call(ctx, execwire.MethodInitialize, resuming(owner.SessionID()))).
		To(beRefusedWith(-32010, "session "+owner.SessionID()+" is already attached to another connection"))
	Expect(owner.Barrier(ctx)).To(succeed(), "the first connection afterwards")
}, overWebSocket)

var _ = rule("exec-server/protocol/resume-keeps-the-session", func(ctx context.Context, t *server) {
	old := t.Connect(ctx)
	id := old.Start(ctx, t.Shell(waitForLine+`; echo "got $line"`)).ID
	old.Close()
	c := t.Resume(ctx, old)

	Expect(c.SessionID()).To(be(old.SessionID()), "the session id after a resume")
	Expect(c.Call(ctx, execwire.MethodWrite, c.Child(id).Input("it\n"))).To(haveResult(`{"status":"accepted"}`))
	output, _ := c.Child(id).ReadToClose(ctx)
	Expect(output).To(be("got it\n"), "the output of the process")
}, overWebSocket)

var _ = rule("exec-server/protocol/resume-continues-the-sequence", func(ctx context.Context, t *server) {
	old := t.Connect(ctx)
	started := old.Start(ctx, t.Shell("echo before; "+waitForLine+"; echo after; "+idle))
	seen := started.AwaitOutput(ctx, "before\n").Chunks
	old.Drop(ctx)
	notified := t.Resume(ctx, old).Child(started.ID).Type(ctx, "\n").Observe(ctx, printedAfter(seen[len(seen)-1].Seq, "after\n"))

	Expect(notified.Output()).To(be("after\n"), "the output notified to the new connection")
	Expect(notified.Chunks[0].Seq).To(be(seen[len(seen)-1].Seq+1), "the first seq after the resume")
}, overWebSocket)

var _ = rule("exec-server/protocol/evicted-read-gets-nothing", func(ctx context.Context, t *server) {
	old := t.Connect(ctx)
	started := old.Start(ctx, t.Shell(waitForLine+"; echo secret"))
	poll := started.SendRead(execwire.ReadParams{WaitMs: longPoll})
	// Half closed, the old connection gives up its session but could still be answered.
	t.Need(old.CloseWrite(t.Within(ctx, t.Wait.Reply)))
	t.Resume(ctx, old).Child(started.ID).Type(ctx, "\n").ReadToClose(ctx)

	const moved = "session has been resumed by another connection"
	Expect(old.ReplyTo(ctx, poll)).To(replyThat(`no reply, or error -32600 "`+moved+`"`, func(r reply) bool {
		return r.err != nil || (r.isRefusal(jsonrpc.CodeInvalidRequest) && r.Error.Message == moved)
	}))
}, overWebSocket)

var _ = rule("exec-server/protocol/output-survives-disconnect", func(ctx context.Context, t *server) {
	old, gate := t.Connect(ctx), t.NewGate(ctx)
	old.Prepare(ctx, "mkfifo alive")
	params, want := t.Flood(96<<10, "trap 'exit 7' EXIT; "+passGate+"; exec 3>alive")
	old.Start(ctx, params)
	old.Drop(ctx)
	gate.Open(ctx)
	gate.opener.Prepare(ctx, "cat alive") // It ends when the child does.

	output, last := t.Resume(ctx, old).Child(params.ProcessID).ReadToClose(ctx)
	Expect(output).To(be(want), "the output read after the resume")
	Expect(last.ExitCode).To(be(new(7)), "the exit code read after the resume")
}, overWebSocket)

var _ = rule("exec-server/protocol/status-is-ready", func(ctx context.Context, t *server) {
	Expect(t.Connect(ctx).Call(ctx, execwire.MethodEnvironmentStatus, nil)).To(haveResult(`{"status":"ready"}`))
})

var _ = rule("exec-server/protocol/info-names-the-shell", func(ctx context.Context, t *server) {
	c := t.Connect(ctx)
	handshake, err := c.Await(ctx, 0, orchestrator.Message.IsReply)
	t.Must(err)
	info := c.Call(ctx, execwire.MethodEnvironmentInfo, nil)

	Expect(info).To(replyThat("a result with shell.name and shell.path", func(r reply) bool {
		return r.isResult() && gjson.GetBytes(r.Result, "shell.name").Str != "" && gjson.GetBytes(r.Result, "shell.path").Str != ""
	}))
	if earlier := gjson.GetBytes(handshake.Result, "environmentInfo"); earlier.IsObject() {
		Expect(info).To(haveResult(earlier.Raw), "that it agrees with the result of initialize")
	}
})
