package appclient

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// table is a TOML table, or the JSON object that config/read makes of one. Its values
// are strings, booleans, numbers and tables.
type table = map[string]any

var disabledFeatures = strings.Fields(`
	apply_patch_freeform apps artifact browser_use browser_use_external browser_use_full_cdp_access
	chronicle code_mode computer_use external_agent_memory_import external_migration goals hooks
	image_generation js_repl memories multi_agent multi_agent_v2 plugin_hooks plugins
	request_permissions_tool search_tool shell_snapshot shell_tool skill_mcp_dependency_install
	skill_search sleep_tool tool_search tool_suggest unified_exec view_image workspace_dependencies`)

// lockedConfig takes from the model every tool and instruction that is Codex's own.
func lockedConfig(auth Auth) table {
	features := table{"code_mode_host": true, "skip_host_skill_discovery": true}
	for _, name := range disabledFeatures {
		features[name] = false
	}
	login := "api"
	if auth == Subscription {
		login = "chatgpt"
	}
	off := table{"enabled": false}
	return table{
		"forced_login_method":        login,
		"model_provider":             "openai",
		"cli_auth_credentials_store": "file",
		"approval_policy":            "never",
		"sandbox_mode":               "read-only",
		"web_search":                 "disabled",
		"project_doc_max_bytes":      0.0,

		"check_for_update_on_startup":             false,
		"include_environment_context":             false,
		"include_apps_instructions":               false,
		"include_collaboration_mode_instructions": false,
		"include_permissions_instructions":        false,

		"skills":                   table{"bundled": off, "include_instructions": false},
		"tools":                    table{"experimental_request_user_input": off, "update_plan": off},
		"orchestrator":             table{"skills": off, "mcp": off},
		"mcp_servers":              table{},
		"plugins":                  table{},
		"shell_environment_policy": table{"inherit": "none"},
		"history":                  table{"persistence": "none"},
		"analytics":                off,
		"feedback":                 off,
		"features":                 features,
	}
}

func serverArguments(auth Auth) []string {
	args := []string{"app-server", "--listen", "stdio://", "--strict-config"}
	for _, setting := range assignments(lockedConfig(auth)) {
		args = append(args, "-c", setting)
	}
	return args
}

func assignments(settings table) []string {
	var all []string
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		all = append(all, key+"="+inlineTOML(settings[key]))
	}
	return all
}

func inlineTOML(value any) string {
	if inner, ok := value.(table); ok {
		return "{" + strings.Join(assignments(inner), ",") + "}"
	}
	return fmt.Sprintf("%#v", value) // Go and TOML spell these few values alike.
}

// checkConfig refuses a server on which something, such as a system-wide file,
// outranks our arguments.
func checkConfig(auth Auth, actual table) error {
	want := lockedConfig(auth)
	delete(want, "tools") // config/read leaves these two keys out.
	if key, value := firstDifference(want, actual); key != "" {
		return failf(RuntimeUnsafe, "Codex is not locked down: its setting %s is not %s", key, inlineTOML(value))
	}
	return nil
}

// firstDifference allows extra keys, except in a table that must be empty.
func firstDifference(want, actual table) (key string, wanted any) {
	for _, key := range slices.Sorted(maps.Keys(want)) {
		wantInner, isTable := want[key].(table)
		actualInner, gotTable := actual[key].(table)
		switch {
		case !isTable && want[key] == actual[key]:
		case !isTable, !gotTable, len(wantInner) == 0 && len(actualInner) > 0:
			return key, want[key]
		default:
			if inner, wanted := firstDifference(wantInner, actualInner); inner != "" {
				return key + "." + inner, wanted
			}
		}
	}
	return "", nil
}
