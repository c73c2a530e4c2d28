package execserver

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/peerproof/peerproof/internal/text"
	"github.com/peerproof/peerproof/spec/execwire"
)

var (
	coreVariables   = []string{"PATH", "SHELL", "TMPDIR", "TEMP", "TMP", "HOME", "LANG", "LC_ALL", "LC_CTYPE", "LOGNAME", "USER"}
	defaultExcludes = []string{"*KEY*", "*SECRET*", "*TOKEN*"}
	serverVariables = []string{"CODEX_EXEC_SERVER_EXIT_ON_STDIN_CLOSE", "OPENAI_IDENTITY_TOKEN_FILE"}
)

func checkEnvPolicy(policy *execwire.EnvPolicy) error {
	if policy != nil && !slices.Contains([]execwire.Inherit{execwire.InheritAll, execwire.InheritCore, execwire.InheritNone}, policy.Inherit) {
		return errors.New("field `envPolicy`: field `inherit`: expected `all`, `core` or `none`")
	}
	return nil
}

type variables map[string]string

func parseEnviron(environ []string) variables {
	env := variables{}
	for _, entry := range environ {
		if name, value, found := strings.Cut(entry, "="); found && name != "" {
			env[name] = value
		}
	}
	return env
}

func (v variables) drop(patterns []string) {
	maps.DeleteFunc(v, func(name, _ string) bool { return matchesAny(patterns, name) })
}

func (v variables) keepOnly(patterns []string) {
	maps.DeleteFunc(v, func(name, _ string) bool { return !matchesAny(patterns, name) })
}

func childEnvironment(environ []string, shell execwire.Shell, params execwire.StartParams) variables {
	env := variables{}
	if params.EnvPolicy != nil {
		env = applyPolicy(environ, *params.EnvPolicy)
	}
	maps.Copy(env, params.Env)
	env.drop(serverVariables)
	if params.Metadata != nil && params.Metadata.ThreadID != nil {
		env["CODEX_THREAD_ID"] = *params.Metadata.ThreadID
	}
	if params.Metadata != nil && params.Metadata.ToolCallID != nil {
		env["CODEX_TOOL_CALL_ID"] = *params.Metadata.ToolCallID
	}
	if _, set := env["SHELL"]; params.TTY && !set {
		env["SHELL"] = shell.Path
	}
	return env
}

func applyPolicy(environ []string, policy execwire.EnvPolicy) variables {
	env := parseEnviron(environ)
	switch policy.Inherit {
	case execwire.InheritAll:
	case execwire.InheritCore:
		env.keepOnly(coreVariables)
	case execwire.InheritNone:
		clear(env)
	}
	if !policy.IgnoreDefaultExcludes {
		env.drop(defaultExcludes)
	}
	env.drop(policy.Exclude)
	maps.Copy(env, policy.Set)
	if len(policy.IncludeOnly) > 0 {
		env.keepOnly(policy.IncludeOnly)
	}
	return env
}

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		return text.Glob(strings.ToUpper(pattern), strings.ToUpper(name))
	})
}
