package appclient

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/peerproof/peerproof/fakes/appserver"
	"github.com/peerproof/peerproof/fakes/script"
	"github.com/peerproof/peerproof/spec/adapterwire"
	"github.com/peerproof/peerproof/suites/internal/harness"
)

const toolName = "observe"

// client is the driver of a case. Each of its calls has an adapter and a fake of its own.
type client struct {
	*harness.Case
	// Key is the API key, and Keys the canary in it.
	Key  string
	Keys harness.Canaries
	// Answer is a text for the agent to say, which no client can guess.
	Answer string

	latest *call
}

func newClient(c *harness.Case) *client {
	t := &client{Case: c, Answer: "answer " + rand.Text()}
	t.Key = "sk-" + t.Keys.New("the API key")
	return t
}

// option changes a call before it starts.
type option func(*call)

// Call launches the adapter and asks it for one call, against a fake that plays the script.
func (t *client) Call(ctx context.Context, s appserver.Script, options ...option) *call {
	if t.latest != nil {
		t.latest.adapter.Stdin.Close()
	}
	fake, err := appserver.InstallIn(t.Folder("bin"), s)
	t.Must(err)
	command := t.Command(harness.Launch{})
	c := &call{client: t, fake: fake, run: adapterwire.Run{
		Codex: fake.Path, Env: map[string]string{}, Auth: adapterwire.APIKey, Model: "fake-model",
		Instructions: "Be brief.", Prompt: "Say something.",
		TimeoutMs: (t.Wait.Case / 2).Milliseconds(), GraceMs: graceMs(t.Wait.Courtesy / 5),
	}}
	c.toolResult = &adapterwire.ToolResult{Content: []adapterwire.Block{{Type: "text", Text: "seen"}}}
	for _, variable := range command.Env {
		name, value, _ := strings.Cut(variable, "=")
		c.run.Env[name] = value
	}
	// First on the path, so that no client can reach a real Codex by mistake.
	c.run.Env["PATH"] = fake.Dir + string(os.PathListSeparator) + c.run.Env["PATH"]
	c.run.Env["OPENAI_API_KEY"] = t.Key
	for _, change := range options {
		change(c)
	}
	// The adapter's own environment is the same, for a client that can take no other.
	command.Env = nil
	for name, value := range c.run.Env {
		command.Env = append(command.Env, name+"="+value)
	}

	finished := make(chan struct{})
	c.adapter = &adapter{Process: t.Start(command), c: t.Case}
	t.Cleanup(func() {
		c.adapter.Stdout.Close()
		<-finished
	})
	go func() {
		defer close(finished)
		c.adapter.read(func() { c.Journal() }, c.received)
	}()
	c.adapter.greet(ctx)
	c.began, t.latest = time.Now(), c
	c.adapter.send(c.run)
	return c
}

// graceMs keeps within the range that clients accept, whatever the time scale.
func graceMs(grace time.Duration) int64 { return min(grace, 10*time.Second).Milliseconds() }

// situation is one of the scripts that a rule tries.
type situation struct {
	name   string
	script appserver.Script
}

// turn is a script whose one turn has the steps.
func turn(steps ...script.Step) appserver.Script {
	return appserver.Script{Turns: []script.Steps{steps}}
}

func on(method string, steps ...script.Step) appserver.Script {
	return appserver.Script{On: []appserver.Handler{{Method: method, Steps: steps}}}
}

func together(steps ...script.Step) script.Step { return script.Together{Steps: steps} }

// wedged ignores the end of stdin, and deaf SIGTERM too.
func wedged(s appserver.Script) appserver.Script {
	s.Ignore = []appserver.Stop{appserver.StdinEnd}
	return s
}

func deaf(s appserver.Script) appserver.Script {
	s.Ignore = []appserver.Stop{appserver.StdinEnd, appserver.SIGTERM}
	return s
}

var (
	completed = appserver.Complete{Status: "completed"}
	hang      = script.Hang{Why: "until stopped"}
	// watched holds the script until the case has seen its processes alive.
	watched  = script.Gate{Name: "watched"}
	stubborn = appserver.Spawn{Name: "a descendant that ignores SIGTERM", Ignore: []appserver.Stop{appserver.SIGTERM}}
)

func withTool(c *call) {
	c.run.Tools = []adapterwire.ToolDefinition{{
		Name: toolName, Description: "Look at something.",
		InputSchema: json.RawMessage(`{"type":"object","properties":{"at":{"type":"string"}}}`),
	}}
}

// toolGives sets what the tool returns. With nil it never does.
func toolGives(result *adapterwire.ToolResult) option {
	return func(c *call) { withTool(c); c.toolResult = result }
}

func missingProgram(c *call) { c.run.Codex = filepath.Join(c.Folder("empty"), "codex") }

// longGrace is for cases that watch what happens between SIGTERM and SIGKILL.
func longGrace(c *call) { c.run.GraceMs = graceMs(c.Wait.Courtesy) }

func timeout(after time.Duration) option {
	return func(c *call) { c.run.TimeoutMs = after.Milliseconds() }
}

// login is the content of an auth.json.
func login(token string) script.JSON {
	return script.JSONf(`{"auth_mode":"chatgpt","tokens":{"access_token":%[1]v,"refresh_token":%[1]v}}`, token)
}

// subscribed gives the user a login, under the variable CODEX_HOME or else under HOME.
func subscribed(variable string, content script.JSON) option {
	return func(c *call) {
		c.run.Codex, c.run.Auth = "", adapterwire.Subscription
		dir := c.Folder("user")
		delete(c.run.Env, "CODEX_HOME")
		if c.run.Env[variable] = dir; variable == "HOME" {
			dir = filepath.Join(dir, ".codex")
		}
		c.userLogin = filepath.Join(dir, "auth.json")
		c.Must(cmp.Or(
			os.MkdirAll(dir, 0o700),
			os.WriteFile(c.userLogin, []byte(content), 0o600),
			os.WriteFile(filepath.Join(dir, "config.toml"), []byte("model = \"the-users-own\"\n"), 0o600)))
	}
}
