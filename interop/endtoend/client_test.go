//go:build interop

package endtoend_test

import (
	"bufio"
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/peerproof/peerproof/fakes/model"
	"github.com/peerproof/peerproof/fakes/script"
	"github.com/peerproof/peerproof/internal/event"
)

// client is the least that drives an app-server.
type client struct {
	program
	t      *testing.T
	lastID int
	// cwd is that of its threads.
	cwd string

	mu       event.Monitor
	received []script.JSON
	ended    bool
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
	c := &client{program: server, t: t, cwd: t.TempDir()}
	go func() {
		lines := bufio.NewScanner(server.Stdout)
		lines.Buffer(nil, 16<<20)
		for lines.Scan() {
			c.mu.Update(func() { c.received = append(c.received, script.JSON(lines.Text())) })
		}
		c.mu.Update(func() { c.ended = true })
	}()
	c.call("initialize", `{"clientInfo":{"name":"peerproof","version":"1"},"capabilities":{"experimentalApi":true}}`)
	fmt.Fprintln(c.Stdin, `{"method":"initialized","params":{}}`)
	return c
}

// saw waits for a message that fits the pattern, which may have come already.
func (c *client) saw(pattern script.JSON) script.JSON {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(c.t.Context(), patience)
	defer cancel()
	c.mu.Lock()
	defer c.mu.Unlock()
	found := -1
	_ = c.mu.Await(ctx, func() bool {
		found = slices.IndexFunc(c.received, func(message script.JSON) bool { return message.Fits(pattern) })
		return found >= 0 || c.ended
	})
	if found < 0 {
		c.t.Fatalf("no message fits %s:\n%.500s", pattern, c.received)
	}
	return c.received[found]
}

func (c *client) call(method string, params script.JSON) script.JSON {
	c.t.Helper()
	c.lastID++
	fmt.Fprintln(c.Stdin, script.JSONf(`{"id":%v,"method":%v,"params":%v}`, c.lastID, method, params))
	response := c.saw(script.JSONf(`{"id":%v,"method":null}`, c.lastID))
	if !response.Fits(`{"result":{}}`) {
		c.t.Fatalf("%s got %s", method, response)
	}
	return response.Get("result")
}

// turn plays one turn in a new thread, and returns it as it completed.
func (c *client) turn(sandbox, prompt string) script.JSON {
	c.t.Helper()
	thread := c.call("thread/start", script.JSONf(`{"cwd":%v,"ephemeral":true,"sandbox":%v,"approvalPolicy":"never"}`, c.cwd, sandbox)).Get("thread.id")
	c.call("turn/start", script.JSONf(`{"threadId":%v,"input":[{"type":"text","text":%v}]}`, thread, prompt))
	return c.saw(script.JSONf(`{"method":"turn/completed","params":{"threadId":%v}}`, thread)).Get("params.turn")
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
