//go:build interop

package appserver_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/peerproof/peerproof/fakes/appserver"
	"github.com/peerproof/peerproof/fakes/script"
)

// resultSchemas names the schema of each built-in answer.
var resultSchemas = map[string]string{
	"initialize": "v1/InitializeResponse", "config/read": "v2/ConfigReadResponse",
	"account/login/start": "v2/LoginAccountResponse", "account/logout": "v2/LogoutAccountResponse",
	"account/read": "v2/GetAccountResponse", "account/rateLimits/read": "v2/GetAccountRateLimitsResponse",
	"collaborationMode/list": "v2/CollaborationModeListResponse", "configRequirements/read": "v2/ConfigRequirementsReadResponse",
	"experimentalFeature/list": "v2/ExperimentalFeatureListResponse", "mcpServerStatus/list": "v2/ListMcpServerStatusResponse",
	"model/list": "v2/ModelListResponse", "permissionProfile/list": "v2/PermissionProfileListResponse", "skills/list": "v2/SkillsListResponse",
	"thread/start": "v2/ThreadStartResponse", "thread/resume": "v2/ThreadResumeResponse", "thread/list": "v2/ThreadListResponse",
	"thread/archive": "v2/ThreadArchiveResponse", "thread/unsubscribe": "v2/ThreadUnsubscribeResponse",
	"turn/start": "v2/TurnStartResponse", "turn/interrupt": "v2/TurnInterruptResponse",
}

// realSchemas has real Codex write its schemas, and returns a validator.
func realSchemas(t *testing.T) func(name string, value script.JSON) error {
	programs, _ := filepath.Glob("../../.interop/codex-" + appserver.CodexVersion + "/node_modules/@openai/codex-*/vendor/*/bin/codex")
	if programs == nil {
		t.Fatal("Codex is not installed; run make interop-app-client")
	}
	dir, home := t.TempDir(), t.TempDir()
	cmd := exec.Command(programs[0], "app-server", "generate-json-schema", "--experimental", "--out", dir)
	cmd.Env = []string{"HOME=" + home, "CODEX_HOME=" + home, "TMPDIR=" + t.TempDir()}
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	compiler := jsonschema.NewCompiler()
	return func(name string, value script.JSON) error {
		schema, err := compiler.Compile(filepath.Join(dir, name+".json"))
		must(t, err)
		parsed, err := jsonschema.UnmarshalJSON(strings.NewReader(string(value)))
		must(t, err)
		return schema.Validate(parsed)
	}
}

func TestInteropEveryMessageFitsTheSchemaOfRealCodex(t *testing.T) {
	validate := realSchemas(t)
	if validate("ServerNotification", `{"method":"turn/completed","params":{"threadId":"t","turn":{"id":"u"}}}`) == nil {
		t.Fatal("the schema accepts a turn with no status, so it shows nothing")
	}
	// The first turn is the default one. The rest use every step that builds messages.
	fake, _, c := connect(t, `
account: chatgpt
turns:
  - [{say: done}]
  - [{retry: again}, {tool: observe}, {approve: ls, reason: why, output: a}, {approve: /a, edit: true}, {say: abc, chunk: 1}]
  - [{fail-turn: refused, info: {httpConnectionFailed: {httpStatusCode: 401}}}]
  - [{tool: slow}]
`, "-c", `sandbox_mode="read-only"`, "-c", "tools={update_plan={enabled=false}}")
	c.answer = `{"success":true,"contentItems":[{"type":"inputText","text":"seen"}],"decision":"accept"}`
	thread := c.thread()
	for range 3 {
		c.turn(thread)
	}
	c.answer = ""
	c.startTurn(thread)
	c.call("turn/interrupt", c.until(`{"method":"item/tool/call"}`).Get("params"))
	c.until(`{"method":"turn/completed"}`)
	c.turn(thread)
	c.call("account/read", `{}`)
	for method := range resultSchemas {
		if method != "initialize" && !strings.HasPrefix(method, "turn/") {
			c.call(method, script.JSONf(`{"threadId":%v,"type":"apiKey","apiKey":"made-up","includeLayers":true,"sandbox":"workspace-write"}`, thread))
		}
	}
	c.call("account/read", `{}`)

	journal, err := fake.Journal()
	must(t, err)
	methods, checked := map[script.JSON]string{}, map[string]int{}
	for _, entry := range journal {
		message, name := entry.Message, "ServerNotification"
		switch id, method := message.Get("id"), message.Get("method").Text(); {
		case entry.Kind == script.Received && method != "":
			methods[id] = method
			continue
		case entry.Kind != script.Sent:
			continue
		case method == "":
			message, name = message.Get("result"), resultSchemas[methods[id]]
		case id != "":
			name = "ServerRequest"
		}
		if err := validate(name, message); err != nil {
			t.Errorf("%s is no %s: %.1500s", message, name, fmt.Sprint(err))
		}
		checked[name]++
	}
	if len(checked) != len(resultSchemas)+2 {
		t.Errorf("some schema was not used: %v", checked)
	}
	t.Log(checked)
}
