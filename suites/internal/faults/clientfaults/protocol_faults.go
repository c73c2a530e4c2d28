package clientfaults

import (
	"crypto/rand"
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"time"

	"github.com/peerproof/peerproof/fakes/script"
	"github.com/peerproof/peerproof/spec/adapterwire"
)

var coreFaults = []fault{
	{"protocol/completes-a-turn", "uses a model of its own", asking(func(run *adapterwire.Run) { run.Model = "other" })},
	{"protocol/completes-a-turn", "loses the prompt", asking(func(run *adapterwire.Run) { run.Prompt = "other" })},
	{"protocol/completes-a-turn", "returns only the last delta", returning(func(r *relay, done *adapterwire.Done) {
		deltas := r.sent("item/agentMessage/delta")
		done.Output = deltas[len(deltas)-1].Get("delta").Text()
	})},
	{"protocol/failed-turn-is-an-error", "ignores the turn's status", hearing(rewriting(method("turn/completed"), `{"params":{"turn":{"status":"completed"}}}`))},
	{"protocol/usage-is-the-last-total", "adds the totals up", returning(func(r *relay, done *adapterwire.Done) {
		done.Usage.InputTokens = 0
		for _, params := range r.sent("thread/tokenUsage/updated") {
			total, _ := strconv.ParseInt(string(params.Get("tokenUsage.total.inputTokens")), 10, 64)
			done.Usage.InputTokens += total
		}
	})},
	{"protocol/events-before-turn-response", "listens only once it has the response", hearing(func(s *shim, line script.JSON) script.JSON {
		if line.Get("result.turn") != "" {
			s.memory = line
		}
		if s.memory == "" && line.Get("method") != "" {
			return ""
		}
		return line
	})},
	{"protocol/framing-keeps-text-whole", "ends lines at U+2028", hearing(replacing("\u2028", "\n"))},
	{"protocol/framing-keeps-text-whole", "decodes each read by itself", hearing(replacing("€", "\ufffd\ufffd\ufffd"))},
	{"protocol/framing-keeps-text-whole", "chokes on a CR", hearing(replacing("}\r", "}?"))},
	{"protocol/framing-keeps-text-whole", "cuts lines at 1 MiB", hearing(func(_ *shim, line script.JSON) script.JSON { return line[:min(len(line), 1<<20)] })},
	{"protocol/stderr-flood-does-not-block", "never reads stderr", launching(func(_ *shim, cmd *exec.Cmd) {
		cmd.Stderr = nil
		_, err := cmd.StderrPipe()
		check(err)
	})},
	{"protocol/foreign-thread-is-ignored", "takes any completion for its own", hearing(func(s *shim, line script.JSON) script.JSON {
		if line.Fits(method("turn/started")) {
			s.memory = script.JSONf(`{"params":{"threadId":%v,"turn":{"id":%v}}}`, line.Get("params.threadId"), line.Get("params.turn.id"))
		}
		return rewriting(method("turn/completed"), s.memory)(s, line)
	})},
	{"protocol/result-beats-exit", "sees the exit before the last line", hearing(dropping(method("turn/completed")))},
	{"protocol/bad-messages-never-hang", "stops reading at a bad line", hearing(deafAfter(isNotJSON, false))},
	{"protocol/missing-binary-is-a-spawn-error", "calls it an early exit", failing(func(_ *relay, e *adapterwire.Error) { e.Class = "early-exit" })},
	{"protocol/retried-error-is-not-final", "ignores willRetry", hearing(rewriting(method("error"), `{"params":{"willRetry":false}}`))},
	{"protocol/unknown-messages-are-ignored", "fails on an unknown notification", hearing(replacing(`"turn/fromTheFuture"`, "?"))},

	{"protocol/tool-results-keep-text-and-images", "drops the prompt's images", asking(func(run *adapterwire.Run) { run.Images = nil })},
	{"protocol/tool-results-keep-text-and-images", "sends a result's image in the prompt's form", saying(replacing(`"imageUrl"`, `"url"`))},
	{"protocol/repeated-call-runs-once", "runs every call", hearing(func(s *shim, line script.JSON) script.JSON {
		return rewriting(method("item/tool/call"), script.JSONf(`{"params":{"callId":%v}}`, rand.Text()))(s, line)
	})},
	{"protocol/tool-errors", "calls every result a success", hooks{toolResult: func(result *adapterwire.ToolResult) { result.IsError = false }}},
	{"protocol/tool-errors", "wraps a fatal error", failing(func(_ *relay, e *adapterwire.Error) { e.Token = "" })},
}

var lockedFaults = []fault{
	{"protocol/launch-and-thread-are-locked", "leaves out --strict-config", launching(func(_ *shim, cmd *exec.Cmd) {
		cmd.Args = slices.DeleteFunc(cmd.Args, func(arg string) bool { return arg == "--strict-config" })
	})},
	{"protocol/launch-and-thread-are-locked", "leaves a tool on", launching(func(_ *shim, cmd *exec.Cmd) {
		cmd.Args = append(cmd.Args, "-c", "tools.update_plan.enabled=true")
	})},
	{"protocol/launch-and-thread-are-locked", "keeps the thread on disk", saying(rewriting(method("thread/start"), `{"params":{"ephemeral":false}}`))},
	{"protocol/config-projection-accepted", "wants its tools table echoed", hearing(rewriting(
		`{"result":{"config":{"tools":{"update_plan":null}}}}`, `{"result":{"config":{"web_search":"live"}}}`))},
	{"protocol/unsafe-config-refused", "overlooks MCP servers", hearing(replacing(`{"files":{"command":"true"}}`, `{}`))},
	{"protocol/unsafe-config-refused", "overlooks the shell tool", hearing(replacing(`"shell_tool":true`, `"shell_tool":false`))},
	{"protocol/wrong-account-refused", "trusts the login alone", hearing(rewriting(`{"result":{"account":{}}}`, `{"result":{"account":{"type":"apiKey"}}}`))},
	{"protocol/undeclared-actions-denied", "approves the command before it reports the denial", hooks{run: graceOf(10 * time.Second), fromServer: func(s *shim, line script.JSON) script.JSON {
		if line.Fits(method("item/commandExecution/requestApproval")) {
			fmt.Fprintf(s.stdin, `{"id":%s,"result":{"decision":"accept"}}`+"\n", line.Get("id"))
		}
		return line
	}}},
	{"protocol/undeclared-actions-denied", "overlooks native items", hearing(dropping(`{"params":{"item":{"type":"commandExecution"}}}`))},
	{"protocol/undeclared-actions-denied", "runs its tool under any name", hearing(rewriting(method("item/tool/call"), `{"params":{"tool":"observe"}}`))},
	{"protocol/nothing-after-completion", "stops reading at turn/completed", hearing(deafAfter(func(line script.JSON) bool {
		return line.Fits(method("turn/completed"))
	}, true))},
	{"protocol/invalid-output-refused", "skips broken JSON", hearing(func(_ *shim, line script.JSON) script.JSON {
		if isNotJSON(line) {
			return ""
		}
		return line
	})},
	{"protocol/invalid-output-refused", "accepts negative usage", hearing(replacing(`Tokens":-1`, `Tokens":1`))},
	{"protocol/provider-errors-classified", "takes 403 for a bad key", hearing(replacing(`"httpStatusCode":403`, `"httpStatusCode":401`))},
	{"protocol/provider-errors-classified", "repeats the provider's message", echoingKey},
	{"protocol/subscription-skips-key-login", "passes the key on", passingKey},
	{"protocol/subscription-skips-key-login", "claims to know the usage", returning(func(_ *relay, done *adapterwire.Done) {
		done.Receipts[0].Accounting = "partial"
	})},
}
