package clientfaults

import (
	"os"
	"os/exec"
	"path/filepath"

	"github.com/peerproof/peerproof/fakes/script"
	"github.com/peerproof/peerproof/spec/adapterwire"
)

func leaving(path string) { check(os.WriteFile(path, []byte("\n"), 0o600)) }

// retried is the messages of the errors that the server retried.
func (r *relay) retried() (messages string) {
	for _, params := range r.sent("error") {
		if params.Fits(`{"willRetry":true}`) {
			messages += params.Get("error.message").Text()
		}
	}
	return messages
}

// quotingRefusal adds a member of the error that answered the method to the client's own.
func quotingRefusal(request, member string) hooks {
	return failing(func(r *relay, failure *adapterwire.Error) {
		journal, err := r.fake().Journal()
		check(err)
		for _, asked := range journal.Received(request) {
			for _, entry := range journal.Of(script.Sent) {
				if entry.Message.Get("id") == asked.Get("id") {
					failure.Text += string(entry.Message.Get("error").Get(member))
				}
			}
		}
	})
}

var privacyFaults = []fault{
	{"privacy/key-travels-only-in-login", "also puts the key in the environment", passingKey},
	{"privacy/key-travels-only-in-login", "also passes the key as an override", launching(func(s *shim, cmd *exec.Cmd) {
		cmd.Args = append(cmd.Args, "-c", "api_key="+s.Env["OPENAI_API_KEY"])
	})},
	{"privacy/key-travels-only-in-login", "adds the key to a tool's result", saying(func(s *shim, line script.JSON) script.JSON {
		return rewriting(`{"result":{}}`, script.JSONf(`{"result":{"debug":%v}}`, s.Env["OPENAI_API_KEY"]))(s, line)
	})},
	{"privacy/environment-is-allow-listed", "passes a proxy on", launching(func(s *shim, cmd *exec.Cmd) {
		cmd.Env = append(cmd.Env, "HTTPS_PROXY="+s.Env["HTTPS_PROXY"])
	})},
	{"privacy/environment-is-allow-listed", "uses the user's CODEX_HOME", launching(func(s *shim, cmd *exec.Cmd) {
		cmd.Env = append(cmd.Env, "CODEX_HOME="+s.Env["CODEX_HOME"])
	})},
	{"privacy/environment-is-allow-listed", "passes a base URL on, for a subscription", launching(func(s *shim, cmd *exec.Cmd) {
		if _, err := os.Stat(userLogin(s.Env)); err == nil {
			cmd.Env = append(cmd.Env, "OPENAI_BASE_URL="+s.Env["OPENAI_BASE_URL"])
		}
	})},
	{"privacy/workspace-is-private", "puts a file in the workspace", launching(func(*shim, *exec.Cmd) { leaving("AGENTS.md") })},
	{"privacy/workspace-is-private", "lets others read its root", launching(func(*shim, *exec.Cmd) { check(os.Chmod("..", 0o755)) })},
	{"privacy/provider-text-is-not-echoed", "repeats the provider's message", echoingKey},
	{"privacy/provider-text-is-not-echoed", "shows retried errors in its output", returning(func(r *relay, done *adapterwire.Done) {
		if done.Error == nil {
			done.Output += r.retried()
		}
	})},
	{"privacy/provider-text-is-not-echoed", "explains a failure by the retried errors", failing(func(r *relay, e *adapterwire.Error) { e.Text += r.retried() })},
	{"privacy/rpc-error-key-is-not-echoed", "quotes the refusal of the login", quotingRefusal("account/login/start", "message")},
	{"privacy/rpc-error-key-is-not-echoed", "quotes the data with which a turn is refused", quotingRefusal("turn/start", "data")},
	{"privacy/stderr-key-is-not-echoed", "quotes stderr as it is", echoingKey},
	{"privacy/home-holds-only-the-login", "also copies config.toml", launching(func(*shim, *exec.Cmd) {
		leaving(filepath.Join(os.Getenv("CODEX_HOME"), "config.toml"))
	})},
	{"privacy/home-holds-only-the-login", "links to the user's login", launching(func(s *shim, _ *exec.Cmd) {
		lent := filepath.Join(os.Getenv("CODEX_HOME"), "auth.json")
		check(os.Remove(lent))
		check(os.Symlink(userLogin(s.Env), lent))
	})},
	{"privacy/spawn-marker-is-hidden", "shows the marker", failing(func(r *relay, e *adapterwire.Error) { e.Text = r.marker + e.Text })},
	{"privacy/spawn-marker-is-hidden", "believes a report on any exit", failing(func(_ *relay, e *adapterwire.Error) { e.Class = "binary-missing" })},
}
