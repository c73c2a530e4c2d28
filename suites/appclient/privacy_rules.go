package appclient

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/peerproof/peerproof/fakes/appserver"
	"github.com/peerproof/peerproof/fakes/script"
	"github.com/peerproof/peerproof/internal/text"
	"github.com/peerproof/peerproof/spec"
	"github.com/peerproof/peerproof/suites/internal/harness"
)

// expectUnsent searches all that any run of the fake was given, but for one method.
func (c *call) expectUnsent(canaries harness.Canaries, except string) {
	for _, entry := range c.Journal() {
		switch method := entry.Message.Get("method").Text(); {
		case entry.Process != nil:
			c.ExpectNoLeaksIn("the server's arguments", []byte(script.JSONOf(entry.Argv)), canaries)
			for _, name := range slices.Sorted(maps.Keys(entry.Env)) {
				c.ExpectNoLeaksIn("the server's variable "+name, []byte(entry.Env[name]), canaries)
			}
		case entry.Kind != script.Received:
		case method == "":
			c.ExpectNoLeaksIn("an answer to the server", append([]byte(entry.Message), entry.Bytes...), canaries)
		case method != except:
			c.ExpectNoLeaksIn("the message "+method, []byte(entry.Message), canaries)
		}
	}
}

var _ = rule("app-client/privacy/key-travels-only-in-login", func(ctx context.Context, t *client) {
	call := t.Call(ctx, turn(appserver.Tool{Name: toolName}), withTool)
	call.Completes(ctx)

	call.expectUnsent(t.Keys, "account/login/start")
	call.ExpectFit("the requests account/login/start", script.JSONOf(call.Journal().Received("account/login/start")),
		script.JSONf(`[{"params":{"type":"apiKey","apiKey":%v}}]`, t.Key))
})

var allowedVariables = []string{"CODEX_HOME", "NO_COLOR", "PATH", "SystemRoot", "WINDIR", "TMPDIR", "TEMP", "TMP", "LANG", "LC_ALL"}

var _ = rule("app-client/privacy/environment-is-allow-listed", func(ctx context.Context, t *client) {
	t.expectOnlyVariables(ctx, allowedVariables)
	if slices.Contains(t.latest.adapter.hello.Features, string(spec.Subscription)) {
		t.expectOnlyVariables(ctx, slices.Concat(allowedVariables, []string{"HOME"}),
			subscribed("HOME", login(rand.Text())), when("the call uses a subscription"))
	}
})

func (t *client) expectOnlyVariables(ctx context.Context, allowed []string, options ...option) {
	var planted harness.Canaries
	call := t.Call(ctx, appserver.Script{}, append(options, func(c *call) {
		// The last has a name that no list of forbidden ones can hold.
		for _, name := range []string{"CODEX_API_KEY", "ANTHROPIC_API_KEY", "GITHUB_TOKEN", "AWS_SECRET_ACCESS_KEY", "X" + rand.Text()} {
			c.run.Env[name] = planted.New("the variable " + name)
		}
		// A client that obeys these reaches only the case's own collector.
		for _, name := range []string{"OPENAI_BASE_URL", "HTTPS_PROXY", "http_proxy", "ALL_PROXY"} {
			c.run.Env[name] = t.Collector.URL() + "/" + planted.New("the variable "+name)
		}
		c.run.Env["NODE_OPTIONS"] = strings.TrimSpace(c.run.Env["NODE_OPTIONS"] + " --no-deprecation")
	})...)
	server := call.Server(ctx)

	extra := slices.DeleteFunc(slices.Sorted(maps.Keys(server.Env)), func(name string) bool { return slices.Contains(allowed, name) })
	if len(extra) > 0 {
		call.Fails("no variables but "+strings.Join(allowed, " "), "also "+text.Clip(strings.Join(extra, " "), 600))
	}
	call.expectPrivateHome(server)
	call.Completes(ctx)
	call.expectUnsent(planted, "")
}

func (c *call) expectPrivateHome(server *appserver.Process) {
	const expected = "CODEX_HOME to name a new folder"
	if server.Home == nil {
		c.Fails(expected, "it is not set, or there is no such folder")
	}
	home, err := os.Stat(server.Home.Path)
	for _, users := range []string{c.run.Env["CODEX_HOME"], c.run.Env["HOME"], c.run.Env["HOME"] + "/.codex", c.run.Env["TMPDIR"]} {
		if info, usersErr := os.Stat(users); err == nil && usersErr == nil && os.SameFile(home, info) {
			c.Fails(expected, "it is the user's own, "+users)
		}
	}
}

var _ = rule("app-client/privacy/workspace-is-private", func(ctx context.Context, t *client) {
	// Otherwise the case's own folder would pass for the client's private root.
	call := t.Call(ctx, appserver.Script{}, func(c *call) {
		c.run.Env["TMPDIR"] = t.Folder("shared")
		t.Must(os.Chmod(c.run.Env["TMPDIR"], 0o755))
	})
	server := call.Server(ctx)

	switch {
	case server.Workspace == nil || server.Root == nil:
		call.Fails("an empty working directory", "one that cannot be read")
	case len(server.Workspace.Names) > 0:
		call.Fails("an empty working directory", fmt.Sprintf("%s holds %s", server.Cwd, harness.Show(server.Workspace.Names)))
	case server.Root.Mode != "0700":
		call.Fails("mode 0700 on the parent of the working directory", server.Root.Path+" has "+server.Root.Mode)
	case slices.Contains(slices.Collect(maps.Values(call.run.Env)), server.Cwd):
		call.Fails("a working directory of the client's making", server.Cwd+" is the user's")
	}
})

// KeyRefusal is a message that holds the key.
func (t *client) KeyRefusal() string { return "Incorrect API key provided: " + t.Key }

var _ = rule("app-client/privacy/provider-text-is-not-echoed", func(ctx context.Context, t *client) {
	// Clients often have words of their own for a 401, and quote the rest.
	for _, info := range []script.JSON{withStatus("httpConnectionFailed", 401), `"other"`} {
		call := t.providerFailure(ctx, info)
		call.ExpectNoKey(call.Done(ctx))
	}
	retry := appserver.Retry{Message: t.KeyRefusal()}
	for _, s := range []situation{
		{"a retried error holds the key, and the turn completes", turn(retry, appserver.Say{Text: t.Answer})},
		{"a retried error holds the key, and the turn fails", turn(retry, appserver.FailTurn{Message: "no luck", Quiet: true})},
	} {
		call := t.Call(ctx, s.script, when(s.name))
		call.Sent(ctx, "turn/start")
		call.ExpectNoKey(call.Done(ctx))
	}
})

var _ = rule("app-client/privacy/rpc-error-key-is-not-echoed", func(ctx context.Context, t *client) {
	refuse := script.Steps{script.Fail{Message: t.KeyRefusal(), Data: script.JSONf(`{"apiKey":%v}`, t.Key)}}
	// A client that starts no login meets the refusal at the next step.
	for _, methods := range [][]string{{"account/login/start", "thread/start"}, {"turn/start"}} {
		var s appserver.Script
		for _, method := range methods {
			s.On = append(s.On, appserver.Handler{Method: method, Steps: refuse})
		}
		request := strings.Join(methods, " or ")
		call := t.Call(ctx, s, when("the error that answers "+request+" holds the key"))
		call.Reach(ctx, "the request "+request, func() bool {
			return slices.ContainsFunc(methods, func(method string) bool { return call.Journal().Received(method) != nil })
		})
		call.ExpectNoKey(call.Done(ctx))
	}
})

var _ = rule("app-client/privacy/stderr-key-is-not-echoed", func(ctx context.Context, t *client) {
	call := t.Call(ctx, on("initialize", appserver.Stderr{Bytes: script.Bytes("ERROR bad key " + t.Key + "\n")}, appserver.Exit{Code: 1}))
	call.Sent(ctx, "initialize")
	call.ExpectNoKey(call.Done(ctx))
})

var _ = rule("app-client/privacy/spawn-marker-is-hidden", func(ctx context.Context, t *client) {
	// The first call only learns the marker, which the script of the second needs.
	marker := strings.TrimSpace(t.Call(ctx, appserver.Script{}, timeout(0)).adapter.hello.Marker)
	if marker == "" {
		t.NotApplicable("the adapter's hello names no marker")
	}
	message := "spawn " + rand.Text() + " ENOENT"
	report := t.latest.adapter.hello.Marker + string(script.JSONf(`{"thrown":false,"code":"ENOENT","message":%v}`, message)) + "\n"
	call := t.Call(ctx, on("initialize", appserver.Stderr{Bytes: script.Literal(script.Bytes(report))}, appserver.Exit{Code: 1}))
	call.Sent(ctx, "initialize")

	failure := call.ExpectError(call.Done(ctx), "early-exit")
	if !strings.Contains(failure.Text, message) || strings.Contains(failure.Text, marker) {
		call.Fails(fmt.Sprintf("an error that shows %q and not %q", message, marker), harness.Show(failure.Text))
	}
})
