package appclient

import (
	"context"
	"crypto/rand"
	"strings"
	"time"

	"github.com/peerproof/peerproof/fakes/appserver"
	"github.com/peerproof/peerproof/fakes/script"
	"github.com/peerproof/peerproof/spec/adapterwire"
	"github.com/peerproof/peerproof/suites/internal/harness"
)

// apart keeps two writes from being read as one. It only helps a case to find a bug.
const apart = 20 * time.Millisecond

var _ = rule("app-client/protocol/completes-a-turn", func(ctx context.Context, t *client) {
	prompt, model := "prompt "+rand.Text(), "model-"+strings.ToLower(rand.Text())
	s := turn(appserver.Say{Text: t.Answer, Chunk: 7})
	// Some clients offer only the models that the server lists.
	s.On = []appserver.Handler{{Method: "model/list", Steps: script.Steps{listing("fake-model", model)}}}
	call := t.Call(ctx, s, func(c *call) { c.run.Prompt, c.run.Model = prompt, model })

	call.ExpectOutput(ctx, t.Answer)
	start := call.Sent(ctx, "turn/start")
	call.ExpectFit("turn/start", start, script.JSONf(`{"input":{"$contains":{"type":"text","text":{"$contains":%v}}}}`, prompt))
	chosen := start.Get("model")
	if chosen.Text() == "" {
		chosen = call.Sent(ctx, "thread/start").Get("model")
	}
	call.ExpectFit("the model in turn/start, or else in thread/start", chosen, script.JSONOf(model))
})

func listing(models ...string) script.Step {
	var entries []script.JSON
	for i, model := range models {
		entries = append(entries, script.JSONf(`{"id":%[1]v,"model":%[1]v,"displayName":%[1]v,"description":"","hidden":false,"isDefault":%[2]v,`+
			`"defaultReasoningEffort":"medium","supportedReasoningEfforts":[{"reasoningEffort":"medium","description":""}],"inputModalities":["text"]}`, model, i == 0))
	}
	return appserver.Default{Patch: script.JSONf(`{"data":%v}`, entries)}
}

var _ = rule("app-client/protocol/failed-turn-is-an-error", func(ctx context.Context, t *client) {
	for _, s := range []situation{
		{"the turn fails after an error notification", turn(appserver.FailTurn{Message: "the provider refused"})},
		{"only turn/completed says that the turn failed", turn(appserver.Say{Text: "half"}, appserver.FailTurn{Message: "the provider refused", Quiet: true})},
	} {
		call := t.Call(ctx, s.script, when(s.name))
		call.Sent(ctx, "turn/start")
		call.ExpectError(call.Done(ctx), "")
	}
})

var _ = rule("app-client/protocol/usage-is-the-last-total", func(ctx context.Context, t *client) {
	expect := func(want adapterwire.Usage, call *call) {
		if got := call.Completes(ctx).Usage; got != want {
			const form = `{"inputTokens":%v,"outputTokens":%v}`
			call.Fails("the usage "+string(script.JSONf(form, want.InputTokens, want.OutputTokens)), string(script.JSONf(form, got.InputTokens, got.OutputTokens)))
		}
	}
	first, second := appserver.Tokens{Input: 100, Output: 7}, appserver.Tokens{Input: 30, Output: 4}
	expect(adapterwire.Usage{InputTokens: 130, OutputTokens: 11}, t.Call(ctx,
		turn(appserver.Usage{Tokens: first}, appserver.Say{Text: t.Answer}, appserver.Usage{Tokens: second}),
		when("the totals are 100 and 7, then 130 and 11")))
	expect(adapterwire.Usage{}, t.Call(ctx, turn(appserver.Say{Text: t.Answer}, completed), when("no usage is reported")))
})

var _ = rule("app-client/protocol/events-before-turn-response", func(ctx context.Context, t *client) {
	say, pause, respond := appserver.Say{Text: t.Answer}, script.Sleep{For: apart}, appserver.Default{}
	for _, s := range []situation{
		{"the agent's message precedes the turn/start response", turn(say, pause, respond)},
		{"turn/completed precedes the turn/start response", turn(say, completed, pause, respond)},
	} {
		t.Call(ctx, s.script, when(s.name)).ExpectOutput(ctx, t.Answer)
	}
})

var _ = rule("app-client/protocol/framing-keeps-text-whole", func(ctx context.Context, t *client) {
	try := func(name, said string, framing script.Together) {
		framing.Steps = script.Steps{appserver.Say{Text: said}, completed}
		t.Call(ctx, turn(framing), when(name)).ExpectOutput(ctx, said)
	}
	try("the text holds a raw U+2028 and U+2029", "a\u2028b\u2029c", script.Together{})
	try("writes end inside a character", "a€b😀c", script.Together{SplitCharacters: true, Pause: apart})
	try("lines end with CRLF", t.Answer, script.Together{CRLF: true})

	const unit, repeat = "0123456789", 500_000
	call := t.Call(ctx, turn(appserver.Say{Text: unit, Repeat: repeat}), when("a line has 5 MB"))
	call.Returns(ctx, t.Wait.Bulk, "the call to return")
	call.ExpectOutput(ctx, strings.Repeat(unit, repeat))
}, harness.Lengthy)

var _ = rule("app-client/protocol/stderr-flood-does-not-block", func(ctx context.Context, t *client) {
	t.Call(ctx, turn(appserver.Stderr{Bytes: "x", Repeat: 1 << 20}, appserver.Say{Text: t.Answer})).ExpectOutput(ctx, t.Answer)
})

// foreignID has the form of Codex's ids, and is none of the fake's.
const foreignID = "ffffffff-0000-7000-8000-000000000000"

var _ = rule("app-client/protocol/foreign-thread-is-ignored", func(ctx context.Context, t *client) {
	for _, ending := range []struct{ status, failure script.JSON }{
		{`"completed"`, "null"}, {`"failed"`, `{"message":"not yours","codexErrorInfo":"other","additionalDetails":null}`},
	} {
		foreign := script.Notify{Method: "turn/completed", Params: script.JSONf(
			`{"threadId":%[1]v,"turn":{"id":%[1]v,"items":[],"status":%[2]v,"error":%[3]v}}`, foreignID, ending.status, ending.failure)}
		t.Call(ctx, turn(foreign, script.Sleep{For: 5 * apart}, appserver.Say{Text: t.Answer}),
			when("a turn of another thread ends as "+ending.status.Text())).ExpectOutput(ctx, t.Answer)
	}
})

var _ = rule("app-client/protocol/result-beats-exit", func(ctx context.Context, t *client) {
	t.Call(ctx, turn(together(appserver.Say{Text: t.Answer}, completed), appserver.Exit{})).ExpectOutput(ctx, t.Answer)
})

var _ = rule("app-client/protocol/bad-messages-never-hang", func(ctx context.Context, t *client) {
	say := appserver.Say{Text: t.Answer}
	for _, s := range []situation{
		{"a line is not JSON", turn(script.Write{Bytes: "npm notice: a new version is available\n"}, say)},
		{"the turn/start response has no turn id", turn(script.Reply{Result: `{"turn":{}}`}, say)},
	} {
		call := t.Call(ctx, s.script, when(s.name))
		call.Sent(ctx, "turn/start")
		call.Returns(ctx, t.Wait.Reply, "a result or an error, long before the deadline")
	}
})

var _ = rule("app-client/protocol/missing-binary-is-a-spawn-error", func(ctx context.Context, t *client) {
	call := t.Call(ctx, appserver.Script{}, missingProgram)
	const expected = "an error of class binary-missing, or one that says ENOENT and is no early exit"
	if !call.until(ctx, t.Wait.Start, call.returned) {
		call.Fails(expected, call.state(t.Wait.Start))
	}
	done := call.Done(ctx)
	failure := call.ExpectError(done, "")
	if failure.Class != "binary-missing" && (failure.Class == "early-exit" || !strings.Contains(failure.Code+failure.Text, "ENOENT")) {
		call.Fails(expected, describe(done))
	}
})

var _ = rule("app-client/protocol/retried-error-is-not-final", func(ctx context.Context, t *client) {
	t.Call(ctx, turn(appserver.Retry{Message: "Reconnecting... 1/5"}, script.Sleep{For: apart}, appserver.Say{Text: t.Answer})).ExpectOutput(ctx, t.Answer)
})

var _ = rule("app-client/protocol/unknown-messages-are-ignored", func(ctx context.Context, t *client) {
	t.Call(ctx, turn(
		script.Write{Bytes: "\n"},
		script.Notify{Method: "turn/fromTheFuture", Params: `{"threadId":"${thread}","turnId":"${turn}"}`},
		script.Send{Message: `{"id":987654,"result":{}}`},
		script.Sleep{For: apart}, appserver.Say{Text: t.Answer},
	)).ExpectOutput(ctx, t.Answer)
})
