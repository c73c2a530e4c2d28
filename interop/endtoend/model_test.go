//go:build interop

package endtoend_test

import (
	"path/filepath"
	"testing"

	"github.com/peerproof/peerproof/fakes/model"
	"github.com/peerproof/peerproof/fakes/script"
)

func TestCodexReadsTextReasoningAndUsage(t *testing.T) {
	_, env := startModel(t, script.Steps{
		model.Think{Summary: "hm"},
		script.Together{Steps: script.Steps{model.Say{Text: "héllo 😀", Chunk: 5}}, SplitCharacters: true},
		model.Usage{Tokens: model.Tokens{Input: 100, Cached: 30, Output: 20, Reasoning: 5}},
	})
	c := startCodex(t, env)
	c.turn("read-only", "go")
	c.saw(`{"method":"item/completed","params":{"item":{"type":"reasoning","summary":["hm"]}}}`)
	c.saw(`{"method":"item/agentMessage/delta","params":{"delta":" 😀"}}`)
	c.saw(`{"method":"turn/completed","params":{"turn":{"status":"completed","items":[{"text":"héllo 😀"}]}}}`)
	c.saw(`{"params":{"tokenUsage":{"total":{"totalTokens":120,"cachedInputTokens":30,"reasoningOutputTokens":5}}}}`)
}

// This is the table in docs/fake-model.md.
func TestCodexReportsEachFailure(t *testing.T) {
	want := map[script.Step]script.JSON{
		model.HTTPError{Status: 400}:                               `"other"`,
		model.HTTPError{Status: 401}:                               `{"httpConnectionFailed":{"httpStatusCode":401}}`,
		model.HTTPError{Status: 404, Code: "model_not_found"}:      `"modelNotFound"`,
		model.HTTPError{Status: 429}:                               `{"responseTooManyFailedAttempts":{"httpStatusCode":429}}`,
		model.HTTPError{Status: 429, Type: "usage_limit_reached"}:  `"usageLimitExceeded"`,
		model.HTTPError{Status: 500}:                               `"internalServerError"`,
		model.HTTPError{Status: 503, Code: "server_is_overloaded"}: `"serverOverloaded"`,
		model.FailResponse{Code: "rate_limit_exceeded"}:            `"rateLimitExceeded"`,
		model.FailResponse{Code: "context_length_exceeded"}:        `"contextWindowExceeded"`,
		model.Cut{What: model.Stream}:                              `"other"`,
		model.Cut{What: model.Connection}:                          `"other"`,
	}
	var responses []script.Steps
	for step := range want {
		responses = append(responses, script.Steps{step})
	}
	fake, env := startModel(t, responses...)
	c := startCodex(t, env)
	for i, steps := range responses {
		turn := c.turn("read-only", "go")
		if !turn.Fits(script.JSONf(`{"status":"failed","error":{"codexErrorInfo":%v}}`, want[steps[0]])) || len(fake.Requests()) != i+1 {
			t.Fatalf("%+v gave %s after %d requests", steps[0], turn, len(fake.Requests()))
		}
	}
}

func TestTheCommandConfiguresCodexAndJudgesTheScript(t *testing.T) {
	for expected, status := range map[string]int{"sum 42": 0, "sum 43": 1} {
		file := writeFile(t, filepath.Join(t.TempDir(), "model.yaml"), `version: 1
responses:
  - - shell: echo sum $((40 + 2))
      arguments: {yield_time_ms: 30000}
  - - expect-output: `+expected+`
    - say: done
`)
		c := connect(t, start(t, privateEnv(t), peerproof, "fake", "model", "--script", file, "--", codex, "app-server"))
		c.turn(fullAccess, "go")
		c.Stdin.Close()
		if exit := c.Exit(); exit.Code != status || exit.Signal != 0 {
			t.Errorf("expecting %q, it %v", expected, exit)
		}
	}
}

func TestAnEscalatedCommandMakesCodexAskForApproval(t *testing.T) {
	_, env := startModel(t, script.Steps{model.Shell{Command: "true", Arguments: `{"sandbox_permissions":"require_escalated","justification":"why"}`}})
	c := startCodex(t, env)
	thread := c.call("thread/start", script.JSONf(`{"cwd":%v,"ephemeral":true,"approvalPolicy":"on-request"}`, c.cwd)).Get("thread.id")
	c.call("turn/start", script.JSONf(`{"threadId":%v,"input":[{"type":"text","text":"go"}]}`, thread))
	c.saw(`{"method":"item/commandExecution/requestApproval","params":{"reason":"why"}}`)
}
