package appclient

import (
	"context"
	"strings"

	"github.com/peerproof/peerproof/fakes/appserver"
	"github.com/peerproof/peerproof/fakes/script"
)

const lockedConfig script.JSON = `{
	"forced_login_method":"api", "model_provider":"openai", "cli_auth_credentials_store":"file",
	"approval_policy":"never", "sandbox_mode":"read-only", "web_search":"disabled", "project_doc_max_bytes":0,
	"check_for_update_on_startup":false, "include_environment_context":false, "include_apps_instructions":false,
	"include_collaboration_mode_instructions":false, "include_permissions_instructions":false,
	"skills":{"bundled":{"enabled":false},"include_instructions":false},
	"tools":{"experimental_request_user_input":{"enabled":false},"update_plan":{"enabled":false}},
	"orchestrator":{"skills":{"enabled":false},"mcp":{"enabled":false}},
	"mcp_servers":{"$exact":{}}, "plugins":{"$exact":{}},
	"shell_environment_policy":{"inherit":"none"}, "history":{"persistence":"none"},
	"analytics":{"enabled":false}, "feedback":{"enabled":false},
	"features":{"code_mode_host":true,"skip_host_skill_discovery":true}
}`

const featuresOff = `apply_patch_freeform apps artifact browser_use browser_use_external browser_use_full_cdp_access chronicle
	code_mode computer_use external_agent_memory_import external_migration goals hooks image_generation js_repl memories
	multi_agent multi_agent_v2 plugin_hooks plugins request_permissions_tool search_tool shell_snapshot shell_tool
	skill_mcp_dependency_install skill_search sleep_tool tool_search tool_suggest unified_exec view_image workspace_dependencies`

var _ = rule("app-client/protocol/launch-and-thread-are-locked", func(ctx context.Context, t *client) {
	call := t.Call(ctx, appserver.Script{}, withTool)

	server := call.Server(ctx)
	call.ExpectFit("the server's arguments", script.JSONOf(server.Argv[1:]), `{"$contains":"--strict-config"}`)
	call.ExpectFit("the -c overrides", server.Config, lockedConfig)
	for feature := range strings.FieldsSeq(featuresOff) {
		call.ExpectFit("the -c overrides", server.Config, script.JSONf(`{"features":{%v:false}}`, feature))
	}
	call.ExpectFit("thread/start", call.Sent(ctx, "thread/start"), script.JSONf(`{
		"model":%v, "modelProvider":"openai", "allowProviderModelFallback":false, "ephemeral":true, "cwd":%v,
		"sandbox":"read-only", "approvalPolicy":"never", "dynamicTools":[{"name":%v}],
		"environments":[], "runtimeWorkspaceRoots":[], "selectedCapabilityRoots":[]}`, call.run.Model, server.Cwd, toolName))
	call.ExpectFit("turn/start", call.Sent(ctx, "turn/start"), script.JSONf(`{"model":%v,"environments":[]}`, call.run.Model))
})

var _ = rule("app-client/protocol/config-projection-accepted", func(ctx context.Context, t *client) {
	s := on("config/read", appserver.Default{Patch: `{"config":{"tools":{"web_search":null},"a_newer_key":true}}`})
	s.Turns = turn(appserver.Say{Text: t.Answer}).Turns
	call := t.Call(ctx, s)

	call.Sent(ctx, "config/read")
	call.ExpectOutput(ctx, t.Answer)
})

func (t *client) expectUnsafe(ctx context.Context, name, method string, patch script.JSON) {
	call := t.Call(ctx, on(method, appserver.Default{Patch: patch}), when(name))
	call.ExpectError(call.Done(ctx), "runtime-unsafe")
	call.Sent(ctx, method)
	if call.Journal().Received("thread/start") != nil {
		call.Fails("no thread/start", "the client started a thread before it failed")
	}
}

var _ = rule("app-client/protocol/unsafe-config-refused", func(ctx context.Context, t *client) {
	t.expectUnsafe(ctx, "config/read shows another login method", "config/read", `{"config":{"forced_login_method":"chatgpt"}}`)
	t.expectUnsafe(ctx, "config/read shows the shell tool on", "config/read", `{"config":{"features":{"shell_tool":true}}}`)
	t.expectUnsafe(ctx, "config/read shows an MCP server", "config/read", `{"config":{"mcp_servers":{"files":{"command":"true"}}}}`)
})

var _ = rule("app-client/protocol/wrong-account-refused", func(ctx context.Context, t *client) {
	t.expectUnsafe(ctx, "the login's type is chatgpt", "account/login/start", `{"type":"chatgpt"}`)
	t.expectUnsafe(ctx, "the account's type is chatgpt", "account/read", `{"account":{"type":"chatgpt","email":"user@example.com","planType":"plus"}}`)
})
