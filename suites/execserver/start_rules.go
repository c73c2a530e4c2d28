package execserver

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"strings"

	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"

	"github.com/peerproof/peerproof/fakes/orchestrator"
	"github.com/peerproof/peerproof/spec/execwire"
	"github.com/peerproof/peerproof/spec/jsonrpc"
	"github.com/peerproof/peerproof/suites/internal/harness"
)

// Outcome runs a process whose start is itself what the rule is about.
func (c *client) Outcome(ctx context.Context, params execwire.StartParams) orchestrator.Notified {
	Expect(c.Call(ctx, execwire.MethodStart, params)).To(succeed())
	return c.Child(params.ProcessID).Finish(ctx)
}

func withID(id string, params execwire.StartParams) execwire.StartParams {
	params.ProcessID = id
	return params
}

func alreadyExists(id string) string { return "process " + id + " already exists" }

// expectOneWinner pipelines several starts with one id.
func expectOneWinner(ctx context.Context, c *client, contenders int) {
	params := c.t.Shell(idle)
	var calls []*orchestrator.Call
	for range contenders {
		calls = append(calls, c.Send(execwire.MethodStart, params))
	}
	winners := 0
	for _, call := range calls {
		if got := c.ReplyTo(ctx, call); got.isResult() {
			winners++
		} else {
			Expect(got).To(beRefusedWith(jsonrpc.CodeInvalidRequest, alreadyExists(params.ProcessID)))
		}
	}
	Expect(winners).To(be(1), "how many of the starts succeeded")
}

var _ = rule("exec-server/protocol/start-returns-the-process-id", func(ctx context.Context, t *server) {
	params := t.Shell("true")
	got := t.Connect(ctx).Call(ctx, execwire.MethodStart, params)

	Expect(got).To(haveResult(`{"processId":` + quoted(params.ProcessID) + `}`))
	if gjson.GetBytes(got.Result, "sandboxType").Type != gjson.Null {
		Expect(got).To(haveResult(`{"sandboxType":"none"}`))
	}
})

var _ = rule("exec-server/protocol/process-ids-are-opaque", func(ctx context.Context, t *server) {
	c := t.Connect(ctx)
	for _, id := range []string{"", `../é "\ 😀`, "__proto__", strings.Repeat("x", 100_000)} {
		Expect(c.Outcome(ctx, withID(id, t.Shell("echo ran"))).Output()).To(be("ran\n"))
	}
})

var _ = rule("exec-server/protocol/duplicate-process-id", func(ctx context.Context, t *server) {
	expectOneWinner(ctx, t.Connect(ctx), 2)
})

var _ = rule("exec-server/protocol/process-ids-are-per-session", func(ctx context.Context, t *server) {
	one, two := t.Connect(ctx), t.Connect(ctx)
	first := one.Start(ctx, withID("shared", t.Shell(waitForLine+`; echo "first $line"`)))

	Expect(two.Call(ctx, execwire.MethodStart, withID("shared", t.Shell("echo second; "+idle)))).To(succeed(), "the same id in another session")
	second := two.Child("shared")
	second.AwaitOutput(ctx, "second\n")
	Expect(second.Terminate(ctx)).To(haveResult(`{"running":true}`))
	Expect(second.Finish(ctx).Output()).To(be("second\n"), "the second session's output")
	Expect(first.Read(ctx, execwire.ReadParams{})).To(haveResult(`{"chunks":[],"exited":false}`), "the first session's process")
	Expect(first.Type(ctx, "lives\n").Finish(ctx).Output()).To(be("first lives\n"), "the first session's output")
}, overWebSocket)

var _ = rule("exec-server/protocol/closed-process-keeps-its-id", func(ctx context.Context, t *server) {
	c, params := t.Connect(ctx), t.Shell("echo kept")
	c.Run(ctx, params)

	Expect(c.Child(params.ProcessID).Read(ctx, execwire.ReadParams{})).To(haveResult(`{"closed":true}`))
	Expect(c.Call(ctx, execwire.MethodStart, params)).To(beRefused(jsonrpc.CodeInvalidRequest))
})

var _ = rule("exec-server/protocol/id-reusable-after-retention", func(ctx context.Context, t *server) {
	t.LaunchFor(ctx, shortTimings)
	c := t.Connect(ctx)
	c.Run(ctx, withID("reused", t.Shell("echo first")))

	var last reply
	t.Poll(ctx, t.Timing(closedProcess)+t.Wait.Reply, func() bool {
		last = c.Call(ctx, execwire.MethodStart, withID("reused", t.Shell("echo second; "+idle)))
		return !last.isRefusal(jsonrpc.CodeInvalidRequest)
	})
	Expect(last).To(succeed(), "the id, %v after its process closed", t.Timing(closedProcess))
	Expect(joined(c.Child("reused").Retained(ctx, execwire.ReadParams{WaitMs: longPoll}).Chunks)).To(be("second\n"), "the new process's output")
}, harness.WaitsOut(closedProcess))

var _ = rule("exec-server/protocol/argv-is-literal", func(ctx context.Context, t *server) {
	args := []string{"two words", "", "$HOME", "*", "'\"", "a\nb", "; echo no", "é😀"}
	params := t.Exec(append([]string{"printf", "[%s]"}, args...)...)

	Expect(t.Connect(ctx).Outcome(ctx, params).Output()).To(be("["+strings.Join(args, "][")+"]"), "the arguments that the child got")
})

var _ = rule("exec-server/protocol/arg0-replaces-the-name", func(ctx context.Context, t *server) {
	params := t.Shell(`echo "$0"`)
	params.Arg0 = new("/another/name/sh") // It ends in sh, since busybox goes by the name.

	Expect(t.Connect(ctx).Outcome(ctx, params).Output()).To(be(*params.Arg0+"\n"), "the child's argv[0]")
})

var _ = rule("exec-server/protocol/bare-names-use-the-childs-path", func(ctx context.Context, t *server) {
	c := t.Connect(ctx)
	c.Prepare(ctx, "mkdir bin && printf '#!/bin/sh\\necho found\\n' >bin/only-here && chmod +x bin/only-here")
	own, unset := t.Exec("only-here"), t.Exec("sh", "-c", "echo default")
	own.Env["PATH"], unset.Env = "/no-such-folder:"+path.Join(t.Work, "bin"), nil

	Expect(c.Outcome(ctx, own).Output()).To(be("found\n"), "a program that only env.PATH has")
	Expect(c.Outcome(ctx, unset).Output()).To(be("default\n"), "sh, with no PATH in env")
})

var _ = rule("exec-server/protocol/cwd-is-a-file-uri", func(ctx context.Context, t *server) {
	const name, encoded = "a b+%41#é", "a%20b+%2541%23%C3%A9"
	c := t.Connect(ctx)
	c.Prepare(ctx, `mkdir "$1" && echo here >"$1/mark"`, name)

	for _, host := range []string{"", "localhost"} {
		params := t.Exec("cat", "mark")
		params.Cwd = execwire.FileURI("file://" + host + strings.TrimPrefix(string(params.Cwd), "file://") + "/" + encoded)
		Expect(c.Outcome(ctx, params).Output()).To(be("here\n"), "a file read in %s", params.Cwd)
	}
})

var _ = rule("exec-server/protocol/cwd-in-another-form-is-refused", func(ctx context.Context, t *server) {
	c := t.Connect(ctx)
	for _, cwd := range []string{"/", "relative", "other://localhost/", "file://elsewhere.invalid/", "file:///C:/", "file:///?query"} {
		Expect(c.Call(ctx, execwire.MethodStart, edited(t.Shell("true"), "cwd", quoted(cwd)))).To(beRefused(jsonrpc.CodeInvalidParams), "the cwd %s", cwd)
	}
})

var _ = rule("exec-server/protocol/empty-argv-is-refused", func(ctx context.Context, t *server) {
	Expect(t.Connect(ctx).Call(ctx, execwire.MethodStart, t.Exec())).To(beRefused(jsonrpc.CodeInvalidParams))
})

var _ = rule("exec-server/protocol/spawn-failure-reaches-caller", func(ctx context.Context, t *server) {
	c, missing := t.Connect(ctx), t.Exec("/no/such/program")

	Expect(c.Call(ctx, execwire.MethodStart, missing)).To(replyThat("error -32603 with a message", func(r reply) bool {
		return r.isRefusal(jsonrpc.CodeInternal) && r.Error.Message != ""
	}))
	Expect(c.Call(ctx, execwire.MethodStart, withID(missing.ProcessID, t.Shell("true")))).To(succeed(), "the same id again")
})

type unstartable struct {
	what   string
	params json.RawMessage
	kind   string
}

func (t *server) Unstartables(ctx context.Context, c *client) []unstartable {
	c.Prepare(ctx, "echo true >plain-file")
	onTerminal := t.Exec("no-such-program")
	onTerminal.TTY = true
	return []unstartable{
		{"a missing cwd", edited(t.Shell("true"), "cwd", `"file:///no/such/folder"`), execwire.SpawnNotFound},
		{"a file that is not executable", edited(t.Exec(), "argv.0", quoted(path.Join(t.Work, "plain-file"))), execwire.SpawnPermissionDenied},
		{"a NUL in argv", edited(t.Shell("true"), "argv.2", `"a\u0000b"`), execwire.SpawnFailed},
		{"a tty program that is not on PATH", edited(onTerminal, "pipeStdin", ""), execwire.SpawnFailed},
	}
}

var _ = rule("exec-server/protocol/unstartable-process-is-an-error", func(ctx context.Context, t *server) {
	c := t.Connect(ctx)
	for _, start := range t.Unstartables(ctx, c) {
		Expect(c.Call(ctx, execwire.MethodStart, start.params)).To(beRefused(jsonrpc.CodeInternal), start.what)
	}
})

var _ = rule("exec-server/protocol/spawn-failure-names-its-kind", func(ctx context.Context, t *server) {
	c := t.Connect(ctx)
	missing := unstartable{"a missing program", edited(t.Exec(), "argv.0", `"/no/such/program"`), execwire.SpawnNotFound}
	for _, start := range append(t.Unstartables(ctx, c), missing) {
		Expect(c.Call(ctx, execwire.MethodStart, start.params)).To(haveEnvelope(fmt.Sprintf(`{"error":{"data":{"kind":%q}}}`, start.kind)), start.what)
	}
})
