package execserver

import (
	"context"
	"maps"
	"strings"

	"github.com/google/uuid"
	. "github.com/onsi/gomega"

	"github.com/peerproof/peerproof/spec/execwire"
	"github.com/peerproof/peerproof/spec/jsonrpc"
	"github.com/peerproof/peerproof/suites/internal/harness"
)

type variables = map[string]string

// ConnectWith launches the server with some more variables of its own.
func (t *server) ConnectWith(ctx context.Context, env variables) *client {
	t.Launch(ctx, harness.Launch{Env: env})
	return t.Connect(ctx)
}

// Sees returns which of the named variables a child gets. No other is ever shown,
// since the user's own may be among them.
func (c *client) Sees(ctx context.Context, change func(*execwire.StartParams), named ...variables) variables {
	script := ""
	for _, set := range named {
		for name := range set {
			script += `printf '%s\0' "${` + name + `+` + name + `=$` + name + `}"; `
		}
	}
	params := c.t.Shell(script)
	params.Env = variables{}
	change(&params)
	seen := variables{}
	for entry := range strings.SplitSeq(c.Outcome(ctx, params).Output(), "\x00") {
		if name, value, isSet := strings.Cut(entry, "="); isSet {
			seen[name] = value
		}
	}
	return seen
}

func withPolicy(policy execwire.EnvPolicy, env variables) func(*execwire.StartParams) {
	return func(params *execwire.StartParams) { params.EnvPolicy, params.Env = &policy, env }
}

func withEnv(env variables) func(*execwire.StartParams) {
	return func(params *execwire.StartParams) { params.Env = env }
}

func merged(sets ...variables) variables {
	all := variables{}
	for _, set := range sets {
		maps.Copy(all, set)
	}
	return all
}

var _ = rule("exec-server/protocol/env-is-the-whole-environment", func(ctx context.Context, t *server) {
	own, given := variables{"SERVERS_OWN": "1", "LOGNAME": "server"}, variables{"GIVEN": "a=b é\n", "EMPTY": ""}
	c := t.ConnectWith(ctx, own)

	Expect(c.Sees(ctx, withEnv(given), own, given)).To(be(given), "the child's variables")
	Expect(c.Sees(ctx, withEnv(nil), own)).To(be(variables{}), "the child's variables, with an empty env")
}, harness.NeedsLaunch)

var _ = rule("exec-server/protocol/env-policy-inherits", func(ctx context.Context, t *server) {
	core, other := variables{"LOGNAME": "server", "USER": "server"}, variables{"SERVERS_OWN": "1"}
	c := t.ConnectWith(ctx, merged(core, other))
	inheriting := func(inherit execwire.Inherit) variables {
		return c.Sees(ctx, withPolicy(execwire.EnvPolicy{Inherit: inherit}, nil), core, other)
	}

	Expect(inheriting("all")).To(be(merged(core, other)), "inherit all")
	Expect(inheriting("core")).To(be(core), "inherit core")
	Expect(inheriting("none")).To(be(variables{}), "inherit none")
}, harness.NeedsLaunch)

var _ = rule("exec-server/protocol/env-policy-hides-secrets", func(ctx context.Context, t *server) {
	plain, secret := variables{"PLAIN": "1"}, variables{"A_KEY_B": "1", "MY_SECRET": "1", "TOKENS": "1", "lower_token": "1"}
	c := t.ConnectWith(ctx, merged(plain, secret))

	Expect(c.Sees(ctx, withPolicy(execwire.EnvPolicy{Inherit: "all"}, nil), plain, secret)).To(be(plain), "by default")
	Expect(c.Sees(ctx, withPolicy(execwire.EnvPolicy{Inherit: "all", IgnoreDefaultExcludes: true}, nil), plain, secret)).
		To(be(merged(plain, secret)), "with ignoreDefaultExcludes")
}, harness.NeedsLaunch)

var _ = rule("exec-server/protocol/env-policy-applies-in-order", func(ctx context.Context, t *server) {
	own := variables{"IN_KEPT": "own", "IN_DROP1": "own", "IN_DROP2": "own", "IN_BOTH": "own", "OUT_OWN": "own"}
	policy := execwire.EnvPolicy{
		Inherit: "all", Exclude: []string{"in_drop?"}, IncludeOnly: []string{"in_*"},
		Set: variables{"IN_DROP2": "set", "IN_TOKEN": "set", "IN_BOTH": "set", "OUT_SET": "set"},
	}
	env := variables{"IN_BOTH": "env", "OUT_SECRET": "env"}

	Expect(t.ConnectWith(ctx, own).Sees(ctx, withPolicy(policy, env), own, policy.Set, env)).
		To(be(variables{"IN_KEPT": "own", "IN_DROP2": "set", "IN_TOKEN": "set", "IN_BOTH": "env", "OUT_SECRET": "env"}), "the child's variables")
}, harness.NeedsLaunch)

var _ = rule("exec-server/protocol/incomplete-env-policy-is-refused", func(ctx context.Context, t *server) {
	c, params := t.Connect(ctx), t.Shell("true")
	params.EnvPolicy = &execwire.EnvPolicy{Inherit: "none"}

	for _, field := range []string{"inherit", "ignoreDefaultExcludes", "exclude", "set", "includeOnly"} {
		Expect(c.Call(ctx, execwire.MethodStart, edited(params, "envPolicy."+field, ""))).To(beRefused(jsonrpc.CodeInvalidParams), "a policy with no %s", field)
	}
})

var _ = rule("exec-server/protocol/server-variables-are-removed", func(ctx context.Context, t *server) {
	plain := variables{"PLAIN": "1"}
	all := merged(plain, variables{"CODEX_EXEC_SERVER_EXIT_ON_STDIN_CLOSE": "false", "OPENAI_IDENTITY_TOKEN_FILE": "/no/such/file"})
	c := t.Connect(ctx)

	Expect(c.Sees(ctx, withEnv(all), all)).To(be(plain), "given in env")
	Expect(c.Sees(ctx, withPolicy(execwire.EnvPolicy{Inherit: "none", IgnoreDefaultExcludes: true, Set: all}, nil), all)).To(be(plain), "given in envPolicy.set")
})

var _ = rule("exec-server/protocol/metadata-reaches-the-environment", func(ctx context.Context, t *server) {
	want := variables{"CODEX_THREAD_ID": uuid.NewString(), "CODEX_TOOL_CALL_ID": "call_1"}

	Expect(t.Connect(ctx).Sees(ctx, func(params *execwire.StartParams) {
		params.Env["CODEX_THREAD_ID"] = "from env"
		params.Metadata = &execwire.Metadata{ThreadID: new(want["CODEX_THREAD_ID"]), ToolCallID: new(want["CODEX_TOOL_CALL_ID"])}
	}, want)).To(be(want), "the child's variables")
})

var _ = rule("exec-server/protocol/thread-id-is-a-uuid", func(ctx context.Context, t *server) {
	Expect(t.Connect(ctx).Call(ctx, execwire.MethodStart, edited(t.Shell("true"), "metadata.threadId", `"free text"`))).
		To(beRefused(jsonrpc.CodeInvalidParams))
})
