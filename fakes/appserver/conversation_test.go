package appserver_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/peerproof/peerproof/fakes/appserver"
	"github.com/peerproof/peerproof/fakes/script"
)

func TestDefaultConversationHasTheRealOrder(t *testing.T) {
	fake, conn, c := connect(t, "")
	fits(t, c.turn(c.thread()), `{"status":"completed","items":[{"type":"agentMessage","text":"done"}]}`)
	var order []string
	for _, message := range c.seen {
		order = append(order, message.Get("method").Text()+message.Get("id").Text())
		if (message.Get("emittedAtMs") != "") != (message.Get("id") == "") {
			t.Errorf("only notifications have a time: %s", message)
		}
	}
	const want = "1 remoteControl/status/changed 2 thread/started 3 thread/status/changed turn/started item/started item/completed " +
		"item/started item/agentMessage/delta item/completed thread/tokenUsage/updated account/rateLimits/updated thread/status/changed turn/completed"
	if got := strings.Join(order, " "); got != want {
		t.Error(got)
	}
	if conn.Stdin.Close(); conn.Wait() != 0 {
		t.Error("the end of stdin gave", conn.Wait())
	}
	must(t, fake.Verify())
}

func TestBadRequestsAreRefusedAsCodexDoes(t *testing.T) {
	_, _, c := connect(t, "", "-c", `forced_login_method="chatgpt"`)
	refused := func(method string, params script.JSON, message string) {
		t.Helper()
		fits(t, c.call(method, params), script.JSONf(`{"error":{"code":-32600,"message":{"$contains":%v}}}`, message))
	}
	refused("thread/start", `{}`, "Not initialized")
	fmt.Fprint(c.stdin, "not json\n\n[1]\n{\"id\":9,\"result\":{}}\n")
	c.call("initialize", `{"clientInfo":{"name":"a","version":"1"}}`)
	refused("initialize", hello, "Already initialized")
	refused("no/such", `{}`, "unknown variant")
	refused("thread/start", `{"dynamicTools":[]}`, "experimentalApi")
	refused("turn/start", `{"threadId":"x","input":[]}`, "thread not found")
	refused("turn/interrupt", `{"threadId":"x"}`, "turnId")
	refused("account/login/start", `{"type":"apiKey","apiKey":"k"}`, "disabled")
}

func TestConfigEchoesOverridesAndHidesTools(t *testing.T) {
	_, _, c := connect(t, "", "--new-flag", "-c", "a.b=9007199254740993", "--config=a={c=false}", "-c", "model=plain text",
		"--disable", "apps", "-c", "tools={update_plan={enabled=false}}", "-c", "mcp_servers={}", "-c", `forced_login_method="api"`)
	c.call("initialize", hello)
	fits(t, c.call("config/read", `{"includeLayers":true}`).Get("result"), `{
		"config":{"$exact":{"a":{"b":9007199254740993,"c":false},"model":"plain text","features":{"apps":false},
			"tools":{"web_search":null},"mcp_servers":{},"forced_login_method":"api"}},
		"origins":{"tools.update_plan.enabled":{}},"layers":[{"config":{"tools":{"update_plan":{"enabled":false}}}}]}`)
	fits(t, c.call("account/read", `{}`), `{"result":{"account":null}}`)
	c.call("account/login/start", `{"type":"apiKey","apiKey":"k"}`)
	fits(t, c.call("account/read", `{}`), `{"result":{"account":{"type":"apiKey"}}}`)
}

func TestTurnsPlayInOrderAndUsageAddsUp(t *testing.T) {
	fake, _, c := connect(t, `
turns:
  - - tool: observe
      arguments: {n: 18446744073709551617}
      result: {success: true}
      as: seen
    - say: "é${seen.result.success} ${request.params.input.0.text}"
      chunk: 4
    - usage: {input: 100, output: 1}
  - - retry: again
    - fail-turn: no luck
      info: {httpConnectionFailed: {httpStatusCode: 401}}
`)
	thread := c.thread()
	fits(t, c.turn(thread), `{"status":"completed","items":[{"text":"étrue go"}]}`)
	fits(t, c.all("item/agentMessage/delta"), `[{"delta":"étru"},{"delta":"e go"}]`)
	fits(t, c.all("item/tool/call"), `[{"tool":"observe","arguments":{"n":18446744073709551617}}]`)
	fits(t, c.turn(thread), `{"status":"failed","error":{"codexErrorInfo":{"httpConnectionFailed":{"httpStatusCode":401}}}}`)
	fits(t, c.all("error"), `[{"willRetry":true},{"willRetry":false}]`)
	fits(t, c.turn(thread), `{"items":[{"text":"done"}]}`)
	fits(t, c.all("thread/tokenUsage/updated"), `[{},{"tokenUsage":{"total":{"inputTokens":112},"last":{"inputTokens":12}}}]`)
	must(t, fake.Verify())
}

func TestApprovalFollowsTheDecision(t *testing.T) {
	for decision, want := range map[string][2]string{
		"accept": {"completed", "completed"}, "decline": {"declined", "completed"},
		"cancel": {"declined", "interrupted"}, "": {"failed", "completed"},
	} {
		_, _, c := connect(t, "turns: [[{approve: echo hi}]]")
		c.answer = script.JSONf(`{"decision":%v}`, decision)
		fits(t, c.turn(c.thread()), script.JSONf(`{"status":%v}`, want[1]))
		fits(t, c.all("item/completed"), script.JSONf(`[{},{"item":{"status":%v}}]`, want[0]))
		fits(t, c.all("serverRequest/resolved"), `[{"requestId":0}]`)
	}
}

func TestInterruptFailsThePendingCall(t *testing.T) {
	fake, _, c := connect(t, "turns: [[{tool: slow}]]")
	c.answer = ""
	c.startTurn(c.thread())
	call := c.until(`{"method":"item/tool/call"}`).Get("params")
	fits(t, c.call("turn/interrupt", call), `{"result":{"$exact":{}}}`)
	fits(t, c.until(`{"method":"turn/completed"}`), `{"params":{"turn":{"status":"interrupted","error":null}}}`)
	fits(t, c.all("item/completed"), `[{},{"item":{"status":"failed"}}]`)
	must(t, fake.Verify())
}

func TestEventsCanPrecedeTheResponseAndWaitAtAGate(t *testing.T) {
	fake, _, c := connect(t, "turns: [[{complete: completed}, {gate: late}, {default: {}}]]")
	response := c.startTurn(c.thread())
	c.until(`{"method":"turn/completed"}`)
	await(t, fake, script.AtGate, "late")
	c.call("model/list", `{}`)
	fits(t, script.JSONOf(script.JSONOf(c.seen).Fits(script.JSONf(`{"$contains":%v}`, response))), `false`)
	must(t, fake.Open("late"))
	fits(t, c.until(response), `{"result":{"turn":{"status":"inProgress"}}}`)
}

func TestHandlersAndExpectationsTakeOverAnswers(t *testing.T) {
	fake, _, c := connect(t, `
on:
  - {method: model/list, times: 1, steps: [{fail: busy, code: -1, data: [1]}]}
  - {method: skills/list}
  - method: thread/start
    steps: [{default: {thread: {id: mine}}}]
steps:
  - {expect: a, as: first}
  - {expect: b, params: {same: "${first.params.n}"}}
  - reply: second
  - {reply: "${first.id}", to: first}
`)
	fits(t, c.turn(c.thread()), `{"status":"completed"}`)
	fits(t, c.all("turn/completed"), `[{"threadId":"mine"}]`)
	fits(t, c.call("model/list", `{}`), `{"error":{"code":-1,"message":"busy","data":[1]}}`)
	silent := c.send("skills/list", `{}`)
	fits(t, c.call("model/list", `{}`), `{"result":{"data":[{}]}}`)
	first := c.send("a", `{"n":7}`)
	fits(t, c.call("b", `{"same":7}`), `{"result":"second"}`)
	fits(t, c.until(first), script.JSONf(`{"result":%v}`, first.Get("id")))
	fits(t, script.JSONOf(script.JSONOf(c.seen).Fits(script.JSONf(`{"$contains":%v}`, silent))), `false`)
	must(t, fake.Verify())
}

func TestProblemsNameTheNearestMessage(t *testing.T) {
	fake, conn, c := connect(t, `
steps:
  - {expect: thread/start, params: {model: other}}
  - notify: never
on: [{method: thread/stars}]
turns: [[], []]
launches: [{}, {}]
`)
	c.turn(c.thread())
	conn.Stdin.Close()
	conn.Wait()
	for _, want := range []string{
		`params.model: expected "other", got "m"`, `unused: script:`, `{"notify":"never"}`, "turn 2 of the script",
		"1 such message came", `method: expected "thread/stars", got "thread/start"`, "was started 1 time",
	} {
		if err := fake.Verify(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("no %q in:\n%v", want, err)
		}
	}
}

func TestAFailedStepEndsTheFake(t *testing.T) {
	fake, conn, c := connect(t, "turns: [[{tool: t, result: {success: false}}]]")
	c.startTurn(c.thread())
	c.until(`{"method":"item/tool/call"}`)
	if code, err := conn.Wait(), fake.Verify(); code != appserver.ExitFailed || !strings.Contains(fmt.Sprint(err), "result.success: expected false, got true") {
		t.Error(code, err)
	}
}

func TestAScriptAtItsLimitsLoads(t *testing.T) {
	if s := parse(t, "lifetime: 24h\nsteps: [{stderr: ab, repeat: 134217728}]"); len(s.Steps) != 1 || s.Lifetime.Hours() != 24 {
		t.Errorf("%+v", s)
	}
}

func TestMistakesInAScriptGetLineAndCause(t *testing.T) {
	for source, want := range map[string]string{
		"turns:\n  - - sya: a":                                           `s:3: turns: unknown step "sya"; did you mean "say"?`,
		"turns:\n  - say: a":                                             `s:3: turns: expected a list of steps`,
		"steps:\n  - say: a\n    exit: 1":                                `s:3: steps: "say" and "exit" are two steps`,
		"steps:\n  - tool: a\n    argumnets: {}":                         `s:4: unknown key "argumnets"`,
		"steps:\n  - reply: {ok: no}":                                    `s:3: ok: no is ambiguous`,
		"steps:\n  - reply: {id: ${a}}":                                  `a variable needs quotes`,
		"steps:\n  - exit: 256":                                          `s:3: steps: exit: the code must be`,
		"steps:\n  - gate: ../x":                                         `cannot name a gate`,
		"steps:\n  - write: {hex: f}":                                    `s:3: write:`,
		"steps:\n  - say: a\n  - chunk: 3":                               `s:4: steps: "chunk" is no step, but an option of say;`,
		"steps:\n  - {stderr: ab, repeat: 134217729}":                    `more than 256 MiB`,
		"steps:\n  - {expect: a, params: {$regex: \"(\"}}":               `s:3: steps: expect: error parsing regexp`,
		"ignore: [sigtrem]":                                              `s:2: ignore: unknown stop "sigtrem"; did you mean "sigterm"?`,
		"steps:\n  - {expect: a, as: first}\n  - reply: ['${frist.id}']": `s:4: reply: ${frist.id}: unknown variable "frist"; did you mean "first"?`,
		"on:\n  - {method: a, params: {b: '${c}'}}":                      `s:3: ${c}: unknown variable`,
		"launches:\n  - steps: [together: [write: '${HOME}']]":           `s:3: write: ${HOME}: unknown variable`,
		"steps:\n  - {expect: a, as: first}\n  - {reply: 1, to: frist}":  `s:4: reply: unknown variable "frist"; did you mean "first"?`,
		"steps:\n  - await: call":                                        `s:3: await: unknown variable "call"`,
		"lifetime: 24h1s":                                                `s:2: lifetime: the longest is 24h`,
		"launches:\n  - on:\n    - {method: a, times: -1}":               `s:4: times must not be negative`,
		"steps:\n  - {tool: a, no-wait: true, result: {}}":               `with no-wait nothing sees the response`,
		"launches:\n  - account: none\n    launches: [{}]":               `s:4: a launch has no launches`,
		"steps:\n  - {request: a, result: {}, error: {}}\n":              `not both`,
	} {
		if _, err := appserver.Parse("s", []byte("version: 1\n"+source)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", source, err, want)
		}
	}
}
