package appclient

import (
	"context"
	"fmt"
	"strings"

	"github.com/peerproof/peerproof/fakes/appserver"
	"github.com/peerproof/peerproof/fakes/script"
	"github.com/peerproof/peerproof/suites/internal/harness"
)

// toolCall is only the request. An item before it would give the client a second reason.
func toolCall(change script.JSON) script.Request {
	const valid script.JSON = `{"threadId":"${thread}","turnId":"${turn}","callId":"call_1","namespace":null,"tool":"` + toolName + `","arguments":{}}`
	return script.Request{Method: "item/tool/call", Params: valid.Merge(change)}
}

func unawaited(request script.Request) script.Request {
	request.NoWait = true
	return request
}

var nativeItem = appserver.Item{Item: `{"type":"commandExecution","command":"ls","cwd":"/","status":"completed","commandActions":[]}`}

// expectRefusal plays a turn that must fail with the class, after so many runs of the tool.
func (t *client) expectRefusal(ctx context.Context, class string, runs int, name string, steps ...script.Step) {
	call := t.Call(ctx, turn(steps...), withTool, when(name))
	call.Sent(ctx, "turn/start")
	call.ExpectError(call.Done(ctx), class)
	call.ExpectToolRuns(ctx, runs)
}

// expectNoApproval also reads the client's answer, which its error says nothing about.
func (t *client) expectNoApproval(ctx context.Context, request script.Request) {
	asking := turn(request)
	asking.Ignore = []appserver.Stop{appserver.SIGTERM} // So that it reads to the end of stdin.
	call := t.Call(ctx, asking, withTool, longGrace, when("the server asks to approve a command"))
	call.Sent(ctx, "turn/start")
	call.ExpectError(call.Done(ctx), "tool-denied")
	call.ExpectToolRuns(ctx, 0)
	for _, reply := range call.Journal().Received("") {
		if strings.Contains(string(reply.Get("result").Get("decision")), "accept") {
			call.Fails("no approval", string(reply))
		}
	}
}

var _ = rule("app-client/protocol/undeclared-actions-denied", func(ctx context.Context, t *client) {
	denied := func(name string, step script.Step) { t.expectRefusal(ctx, "tool-denied", 0, name, step) }
	t.expectNoApproval(ctx, script.Request{
		Method: "item/commandExecution/requestApproval",
		Params: `{"threadId":"${thread}","turnId":"${turn}","itemId":"call_1","startedAtMs":0,"command":"ls","cwd":"/"}`,
	})
	denied("the server calls an undeclared tool", toolCall(`{"tool":"shell"}`))
	denied("a call comes from another thread", toolCall(`{"threadId":"`+foreignID+`"}`))
	denied("a call has a namespace", toolCall(`{"namespace":"collaboration"}`))
	denied("an item shows that a command ran", nativeItem)
})

// What must be judged together goes in one write, or the client could rightly have finished.
var _ = rule("app-client/protocol/nothing-after-completion", func(ctx context.Context, t *client) {
	late := unawaited(toolCall(""))
	t.expectRefusal(ctx, "tool-denied", 0, "a tool call follows turn/completed in the same write", together(completed, late))
	t.expectRefusal(ctx, "tool-denied", 0, "a command's item follows turn/completed in the same write", together(completed, nativeItem))
	t.expectRefusal(ctx, "output-invalid", 0, "turn/completed follows a tool call in the same write", together(late, completed))
})

var _ = rule("app-client/protocol/invalid-output-refused", func(ctx context.Context, t *client) {
	invalid := func(runs int, name string, steps ...script.Step) {
		t.expectRefusal(ctx, "output-invalid", runs, name, steps...)
	}
	next := toolCall(`{"callId":"call_2"}`)
	invalid(0, "a line is broken JSON", script.Write{Bytes: "{\"method\":\n"}, next)
	invalid(1, "a call id comes again with other arguments", toolCall(""), toolCall(`{"arguments":{"at":"elsewhere"}}`))
	invalid(0, "a call has another turn id", toolCall(`{"turnId":"`+foreignID+`"}`))
	invalid(0, "the usage is negative", appserver.Usage{Tokens: appserver.Tokens{Input: 5, Output: -1}}, next)
})

func withStatus(variant string, status int) script.JSON {
	return script.JSONf(`{%v:{"httpStatusCode":%v}}`, variant, status)
}

var providerErrors = []struct {
	info  script.JSON
	class string
}{
	{`"unauthorized"`, "api-key-invalid"},
	{`"usageLimitExceeded"`, "quota-exhausted"},
	{`"rateLimitExceeded"`, "rate-limited"},
	{`"serverOverloaded"`, "service-unavailable"},
	{`"internalServerError"`, "service-unavailable"},
	{`"contextWindowExceeded"`, "budget-exceeded"},
	{`"sessionBudgetExceeded"`, "budget-exceeded"},
	{`"badRequest"`, "request-invalid"},
	{`"other"`, "request-invalid"},
	{withStatus("httpConnectionFailed", 400), "request-invalid"},
	{withStatus("httpConnectionFailed", 401), "api-key-invalid"},
	{withStatus("httpConnectionFailed", 402), "quota-exhausted"},
	{withStatus("httpConnectionFailed", 403), "permission-denied"},
	{withStatus("httpConnectionFailed", 404), "model-not-found"},
	{withStatus("responseStreamConnectionFailed", 408), "service-unavailable"},
	{withStatus("responseStreamDisconnected", 409), "service-unavailable"},
	{withStatus("responseTooManyFailedAttempts", 429), "rate-limited"},
	{withStatus("httpConnectionFailed", 503), "service-unavailable"},
	{`{"responseStreamDisconnected":{"httpStatusCode":null}}`, "service-unavailable"},
}

func (t *client) providerFailure(ctx context.Context, info script.JSON) *call {
	call := t.Call(ctx, turn(appserver.FailTurn{Message: t.KeyRefusal(), Info: info}),
		when(fmt.Sprintf("the turn fails with the codexErrorInfo %s", info)))
	call.Sent(ctx, "turn/start")
	return call
}

var _ = rule("app-client/protocol/provider-errors-classified", func(ctx context.Context, t *client) {
	for _, failure := range providerErrors {
		call := t.providerFailure(ctx, failure.info)
		done := call.Done(ctx)
		call.ExpectError(done, failure.class)
		call.ExpectNoKey(done)
	}
	// This name is newer than the contract, which puts it with all the unknown ones.
	call := t.providerFailure(ctx, `"modelNotFound"`)
	if done := call.Done(ctx); done.Error == nil || done.Error.Class != "request-invalid" {
		call.ExpectError(done, "model-not-found")
	}
}, harness.Lengthy)
