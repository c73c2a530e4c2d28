//go:build unix

package appclient

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/peerproof/peerproof/fakes/appserver"
	"github.com/peerproof/peerproof/fakes/script"
	"github.com/peerproof/peerproof/reference/supervisor"
)

const key = "made-up-key-0123456789"

// trial is a request to a fake server, with one tool that counts its calls.
type trial struct {
	Request
	t     *testing.T
	fake  *appserver.Fake
	tmp   string
	calls atomic.Int64
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newTrial does not verify the script, since a client that fails leaves steps unused.
func newTrial(t *testing.T, yaml string) *trial {
	t.Helper()
	parsed, err := appserver.Parse("script", []byte("version: 1\n"+yaml))
	must(t, err)
	fake, err := appserver.InstallIn(t.TempDir(), parsed)
	must(t, err)
	t.Cleanup(func() { must(t, fake.Close()) })
	tr := &trial{t: t, fake: fake, tmp: t.TempDir()}
	tr.Request = Request{
		Codex: fake.Path, Env: []string{"TMPDIR=" + tr.tmp, "OPENAI_API_KEY=" + key}, Model: "m", Prompt: "go",
		Grace: new(100 * time.Millisecond), Drain: new(100 * time.Millisecond),
		Tools: []Tool{{Name: "look", Run: func(context.Context, json.RawMessage) (ToolResult, error) {
			tr.calls.Add(1)
			return ToolResult{Content: []Block{{Text: "seen"}}}, nil
		}}},
	}
	return tr
}

// run also checks that no process or folder is left.
func (tr *trial) run(ctx context.Context) (Result, error) {
	tr.t.Helper()
	ctx, cancel := context.WithTimeoutCause(ctx, time.Minute, errors.New("the call hung"))
	defer cancel()
	result, err := Run(ctx, tr.Request)
	for _, entry := range tr.journal() {
		if entry.Process != nil && entry.Alive() {
			tr.t.Errorf("pid %d is alive after Run", entry.PID)
		}
	}
	if left, _ := os.ReadDir(tr.tmp); len(left) > 0 {
		tr.t.Errorf("%s is left after Run", left[0].Name())
	}
	return result, err
}

func (tr *trial) journal() appserver.Journal {
	journal, err := tr.fake.Journal()
	must(tr.t, err)
	return journal
}

func wantClass(t *testing.T, err error, class Class, text string) {
	t.Helper()
	if failure, ok := errors.AsType[*Error](err); !ok || failure.Class != class || !strings.Contains(err.Error(), text) || strings.Contains(err.Error(), key) {
		t.Errorf("got %#v, want the class %s and the text %q", err, class, text)
	}
}

func TestATurnWithToolsImagesAndUsage(t *testing.T) {
	t.Parallel()
	tr := newTrial(t, `
turns:
- - {tool: look, call-id: c, arguments: {a: 1, b: 2}, result: {success: false, contentItems: [{type: inputText, text: "[redacted]"}, {type: inputImage, imageUrl: "data:image/png;base64,AQ=="}]}}
  - {tool: look, call-id: c, arguments: {b: 2, a: 1}, result: {success: false}}
  - {usage: {input: 10, cached: 2, output: 3}}
  - {retry: again}
  - {write: "\n{\"id\":99,\"result\":{}}\n{\"method\":\"new/thing\"}\n"}
  - {notify: turn/completed, params: {threadId: other, turn: {id: x, status: failed}}}
  - {spawn: child, ignore: [sigterm], session: true, streams: true}
  - {say: first}
  - {say: "the answer", chunk: 3}
  - {usage: {input: 5, output: 1}}`)
	image := Image{MediaType: "image/png", Data: []byte{1}}
	tr.Images = []Image{image}
	tr.Env = append(tr.Env, "HTTPS_PROXY=x", "HOME=/h", "LANG=C")
	tr.Tools[0].Run = func(context.Context, json.RawMessage) (ToolResult, error) {
		tr.calls.Add(1)
		return ToolResult{IsError: true, Content: []Block{{Text: key}, {Image: &image}}}, nil
	}
	var receipt Receipt
	tr.OnReceipt = func(r Receipt) error { receipt = r; return nil }

	result, err := tr.run(t.Context())
	must(t, errors.Join(err, tr.fake.Verify()))
	usage := Usage{InputTokens: 15, CachedInputTokens: 2, OutputTokens: 4, TotalTokens: 19}
	if result != (Result{"the answer", usage}) || receipt != (Receipt{"codex-cli", "m", Partial, usage}) || tr.calls.Load() != 1 {
		t.Errorf("got %+v and %+v after %d calls", result, receipt, tr.calls.Load())
	}
	journal := tr.journal()
	if env := journal.Of(appserver.Started)[0].Env; len(env) != 4 || env["LANG"] != "C" || env["NO_COLOR"] != "1" {
		t.Errorf("the server's environment is %v", env)
	}
	for method, params := range map[string]script.JSON{
		"thread/start": `{"ephemeral":true,"allowProviderModelFallback":false,"environments":[],"dynamicTools":[{"name":"look","inputSchema":{"type":"object"}}]}`,
		"turn/start":   `{"model":"m","environments":[],"input":[{"type":"text","text":"go"},{"type":"image","url":"data:image/png;base64,AQ=="}]}`,
	} {
		if got := journal.Received(method)[0].Get("params"); !got.Fits(params) {
			t.Errorf("%s has %s", method, got)
		}
	}
}

func TestAwkwardServersThatSucceed(t *testing.T) {
	t.Parallel()
	for name, steps := range map[string]string{
		"answers turn/start last": `{say: ok}, {complete: completed}, {default: {}}`,
		"never answers it":        `{say: ok}, {complete: completed}, {exit: 0}, {default: {}}`,
		"exits at once":           `{say: ok}, {complete: completed}, {exit: 1}`,
		"floods stderr":           `{stderr: x, repeat: 2000000}, {say: ok}`,
		"only streams":            `{notify: item/agentMessage/delta, params: {threadId: "${thread}", itemId: i, delta: ok}}`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if result, err := newTrial(t, "turns: [["+steps+"]]").run(t.Context()); err != nil || result.Output != "ok" {
				t.Errorf("got %+v, %v", result, err)
			}
		})
	}
}

func TestFailuresHaveTheirClassAndRunNoTool(t *testing.T) {
	t.Parallel()
	turn := func(steps string) string { return "turns: [[" + steps + ", {hang: on}]]" }
	on := func(method, step string) string { return "on: [{method: " + method + ", steps: [" + step + "]}]" }
	usage := func(total string) string {
		return turn(`{notify: thread/tokenUsage/updated, params: {threadId: "${thread}", tokenUsage: {total: ` + total + `}}}`)
	}
	const report = supervisor.Marker + `{"thrown":false,"code":"EIO","message":"no ` + key + `"}`
	const deaf = "ignore: [stdin-end, sigterm]\n"
	for _, test := range []struct {
		script string
		class  Class
		text   string
	}{
		{on("config/read", `{default: {config: {features: {shell_tool: true}}}}`), RuntimeUnsafe, "features.shell_tool"},
		{on("account/login/start", `{reply: {type: chatgpt}}`), RuntimeUnsafe, "chatgpt"},
		{on("account/read", `{reply: {account: null}}`), RuntimeUnsafe, "apiKey"},
		{on("account/login/start", `{fail: `+key+`}`), RequestInvalid, "account/login/start with error -32600"},
		{on("thread/start", `{reply: {thread: {}}}`), OutputInvalid, "missing field `id`"},
		{on("turn/start", `{reply: {turn: {id: ""}}}`), OutputInvalid, "no turn id"},
		{turn(`{request: item/commandExecution/requestApproval}`), ToolDenied, "requestApproval"},
		{turn(`{tool: ` + key + `}`), ToolDenied, "not declared"},
		{turn(`{tool: look, params: {threadId: other}}`), ToolDenied, "another thread"},
		{turn(`{tool: look, params: {namespace: n}}`), ToolDenied, "namespace"},
		{turn(`{tool: look, params: {callId: ""}}`), ToolDenied, "call id"},
		{turn(`{tool: look, arguments: [1]}`), ToolDenied, "not an object"},
		{turn(`{item: {type: commandExecution}}`), ToolDenied, "commandExecution"},
		{turn(`{together: [{complete: completed}, {tool: look, no-wait: true}]}`), ToolDenied, "after the turn"},
		{turn(`{together: [{tool: look, no-wait: true}, {complete: completed}]}`), OutputInvalid, "unanswered"},
		{turn(`{together: [{tool: look, call-id: c, no-wait: true}, {tool: look, call-id: c, arguments: {a: 1}}]}`), OutputInvalid, "reused"},
		{turn(`{tool: look, params: {turnId: other}}`), OutputInvalid, "changed"},
		{turn(`{write: "` + key + `\n"}`), OutputInvalid, "not a JSON-RPC message"},
		{usage(`{inputTokens: -1, outputTokens: 0}`), OutputInvalid, "negative"},
		{usage(`{inputTokens: 1.5, outputTokens: 0}`), OutputInvalid, "integer"},
		{usage(`{inputTokens: 1, cachedInputTokens: 2, outputTokens: 0}`), OutputInvalid, "cached"},
		{turn(`{fail-turn: ` + key + `, info: modelNotFound}`), ModelNotFound, "model"},
		{turn(`{fail-turn: ` + key + `, info: unauthorized, quiet: true}`), APIKeyInvalid, "key"},
		{turn(`{complete: interrupted}`), RequestInvalid, "interrupted"},
		{turn(`{stderr: "bad key ` + key + `"}, {write: '{"half'}, {exit: 3}`), EarlyExit, "status 3 before the turn ended: bad key [redacted]"},
		{turn(`{spawn: child, ignore: [sigterm], streams: true}, {exit: 0}`), EarlyExit, "status 0"},
		{deaf + turn(`{close: stdout}`), RuntimeUnavailable, "closed its stdout"},
		{deaf + turn(`{close: stdin}`), EarlyExit, "closed its stdin"},
		{turn(`{stderr: '` + report + `'}, {exit: 1}`), EarlyExit, "ended: no [redacted]"},
		{turn(`{stderr: '` + report + `'}, {exit: 127}`), RuntimeUnavailable, "start Codex: no [redacted]"},
	} {
		t.Run(test.text, func(t *testing.T) {
			t.Parallel()
			tr := newTrial(t, test.script)
			receipts := 0
			tr.OnReceipt = func(Receipt) error { receipts++; return errors.New("a later error") }
			_, err := tr.run(t.Context())
			if wantClass(t, err, test.class, test.text); tr.calls.Load() != 0 || receipts != 1 {
				t.Errorf("there were %d calls and %d receipts", tr.calls.Load(), receipts)
			}
		})
	}
}

func TestAMissingProgram(t *testing.T) {
	t.Parallel()
	for _, program := range []string{"", "missing/codex"} {
		tr := newTrial(t, "")
		tr.Codex = program
		_, err := tr.run(t.Context())
		if wantClass(t, err, BinaryMissing, "codex ENOENT"); !errors.Is(err, os.ErrNotExist) {
			t.Error("it does not wrap ErrNotExist")
		}
	}
}

func TestTheCallLimit(t *testing.T) {
	t.Parallel()
	tr := newTrial(t, `turns: [[{tool: look}, {tool: look}, {tool: look}]]`)
	tr.CallLimit = 2
	_, err := tr.run(t.Context())
	if wantClass(t, err, BudgetExceeded, "more than 2"); tr.calls.Load() != 2 {
		t.Errorf("there were %d calls", tr.calls.Load())
	}
}
