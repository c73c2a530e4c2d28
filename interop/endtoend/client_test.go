//go:build interop

package endtoend_test

import (
	"bufio"
	"errors"
	"sync"
	"testing"

	"github.com/peerproof/peerproof/fakes/model"
	"github.com/peerproof/peerproof/fakes/script"
)

// client is the least that drives an app-server.
type client struct {
	program
	t   *testing.T
	run *script.Run
	// cwd is that of its threads.
	cwd string

	mu       sync.Mutex
	received []script.JSON
}

// startModel starts a model with these responses, and returns the environment that leads to it.
func startModel(t *testing.T, responses ...script.Steps) (*model.Model, []string) {
	m := model.Start(t, model.Script{Responses: responses})
	return m, privateEnv(t, must(m.WriteHome(t.TempDir()))...)
}

func startCodex(t *testing.T, env []string, args ...string) *client {
	t.Helper()
	return connect(t, start(t, env, append([]string{codex, "app-server", "--strict-config"}, args...)...))
}

func connect(t *testing.T, server program) *client {
	t.Helper()
	session := script.NewSession(script.Options{Timeout: patience})
	peer := session.NewPeer("codex", server.Stdin)
	c := &client{program: server, t: t, run: &script.Run{Session: session, Peer: peer}, cwd: t.TempDir()}
	go func() {
		lines := bufio.NewScanner(server.Stdout)
		lines.Buffer(nil, 16<<20)
		for lines.Scan() {
			c.mu.Lock()
			c.received = append(c.received, script.JSON(lines.Text()))
			c.mu.Unlock()
			peer.Receive(lines.Bytes())
		}
		peer.End(errors.New("the app-server closed its stdout"))
	}()
	c.call("initialize", `{"clientInfo":{"name":"peerproof","version":"1"},"capabilities":{"experimentalApi":true}}`)
	if err := c.run.Notify("initialized", "{}"); err != nil {
		t.Fatal(err)
	}
	return c
}

func (c *client) call(method string, params script.JSON) script.JSON {
	c.t.Helper()
	request, err := c.run.Call(method, params, "")
	if err != nil {
		c.t.Fatal(err)
	}
	response, err := c.run.Response(c.t.Context(), request, `{"result":{}}`, 0)
	if err != nil {
		c.t.Fatal(err)
	}
	return response.Get("result")
}

// turn plays one turn in a new thread, and returns it as it completed.
func (c *client) turn(sandbox, prompt string) script.JSON {
	c.t.Helper()
	thread := c.call("thread/start", script.JSONf(`{"cwd":%v,"ephemeral":true,"sandbox":%v,"approvalPolicy":"never"}`, c.cwd, sandbox)).Get("thread.id")
	c.call("turn/start", script.JSONf(`{"threadId":%v,"input":[{"type":"text","text":%v}]}`, thread, prompt))
	completed, err := c.run.Take(c.t.Context(), script.JSONf(`{"method":"turn/completed","params":{"threadId":%v}}`, thread), 0)
	if err != nil {
		c.t.Fatal(err)
	}
	return completed.Message.Get("params.turn")
}

// saw fails the test unless a message that fits the pattern has come.
func (c *client) saw(pattern script.JSON) {
	c.t.Helper()
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, message := range c.received {
		if message.Fits(pattern) {
			return
		}
	}
	c.t.Error(script.Nearest(pattern, c.received))
}

// toldToModel is the tool output in the model's latest request. A turn completes even
// with a dead peer, so only this shows what happened.
func toldToModel(t *testing.T, m *model.Model) string {
	t.Helper()
	requests := m.Requests()
	if len(requests) == 0 {
		t.Fatal("the model got no request")
	}
	output, found := requests[len(requests)-1].Output()
	if !found {
		t.Fatal("the model's last request has no tool output")
	}
	t.Log("the model was told:\n" + output)
	return output
}
