package appserver_test

import (
	"context"
	"fmt"
	"io"
	"os/exec"
	"testing"
	"time"

	"github.com/peerproof/peerproof/fakes/appserver"
	"github.com/peerproof/peerproof/fakes/internal/engine"
	"github.com/peerproof/peerproof/fakes/script"
	"github.com/peerproof/peerproof/spec/jsonrpc"
)

// client is the least that can hold a conversation.
type client struct {
	t     *testing.T
	stdin io.WriteCloser
	lines *jsonrpc.LineReader
	seen  []script.JSON
	// answer is the result for each request of the server. With "" it stays silent.
	answer script.JSON
	lastID int
}

func newClient(t *testing.T, stdin io.WriteCloser, stdout io.ReadCloser) *client {
	watchdog := time.AfterFunc(30*time.Second, func() { stdout.Close() })
	t.Cleanup(func() { watchdog.Stop() })
	return &client{t: t, stdin: stdin, lines: jsonrpc.NewLineReader(stdout, 64<<20), answer: `{"success":true,"contentItems":[]}`}
}

func parse(t *testing.T, source string) appserver.Script {
	t.Helper()
	s, err := appserver.Parse("s.yaml", []byte("version: 1\n"+source))
	must(t, err)
	return s
}

// connect leaves it to the test to judge the fake's problems.
func connect(t *testing.T, source string, args ...string) (*appserver.Fake, *appserver.Conn, *client) {
	t.Helper()
	fake, err := appserver.New(parse(t, source))
	must(t, err)
	t.Cleanup(func() { must(t, fake.Close()) })
	conn := fake.Connect(appserver.Launch{Args: append([]string{"app-server"}, args...), Dir: t.TempDir()})
	return fake, conn, newClient(t, conn.Stdin, conn.Stdout)
}

func spawn(t *testing.T, fake *appserver.Fake, env ...string) (*exec.Cmd, *client) {
	t.Helper()
	cmd := exec.Command(fake.Path, "app-server")
	cmd.Env, cmd.Dir = append([]string{"GORACE=atexit_sleep_ms=0"}, env...), t.TempDir()
	stdin, err := cmd.StdinPipe()
	must(t, err)
	stdout, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	return cmd, newClient(t, stdin, stdout)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func fits(t *testing.T, value, pattern script.JSON) {
	t.Helper()
	if differences := script.Diff(pattern, value); differences != nil {
		t.Errorf("%v\nin %.600s", differences, value)
	}
}

func await(t *testing.T, fake *appserver.Fake, kind script.Kind, text string) appserver.Entry {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	entry, err := fake.Await(ctx, kind, func(e appserver.Entry) bool { return text == "" || e.Text == text })
	must(t, err)
	return entry
}

func (c *client) send(method string, params script.JSON) script.JSON {
	c.lastID++
	fmt.Fprintln(c.stdin, script.JSONf(`{"id":%v,"method":%v,"params":%v}`, c.lastID, method, params))
	return script.JSONf(`{"id":%v,"method":null}`, c.lastID)
}

func (c *client) until(pattern script.JSON) script.JSON {
	c.t.Helper()
	for {
		line, err := c.lines.Read()
		if err != nil {
			c.t.Fatalf("%v\n%s", err, engine.Nearest(pattern, c.seen))
		}
		message := script.JSON(line)
		if c.seen = append(c.seen, message); message.Get("method") != "" && message.Get("id") != "" && c.answer != "" {
			fmt.Fprintln(c.stdin, script.JSONf(`{"id":%v,"result":%v}`, message.Get("id"), c.answer))
		}
		if message.Fits(pattern) {
			return message
		}
	}
}

func (c *client) call(method string, params script.JSON) script.JSON {
	c.t.Helper()
	return c.until(c.send(method, params))
}

const hello = `{"clientInfo":{"name":"test","version":"1"},"capabilities":{"experimentalApi":true}}`

func (c *client) thread() script.JSON {
	c.t.Helper()
	c.call("initialize", hello)
	return c.call("thread/start", `{"model":"m"}`).Get("result.thread.id")
}

func (c *client) startTurn(thread script.JSON) script.JSON {
	return c.send("turn/start", script.JSONf(`{"threadId":%v,"input":[{"type":"text","text":"go"}]}`, thread))
}

func (c *client) turn(thread script.JSON) script.JSON {
	c.t.Helper()
	c.startTurn(thread)
	return c.until(`{"method":"turn/completed"}`).Get("params.turn")
}

func (c *client) all(method string) script.JSON {
	params := []script.JSON{}
	for _, message := range c.seen {
		if message.Get("method").Text() == method {
			params = append(params, message.Get("params"))
		}
	}
	return script.JSONOf(params)
}
