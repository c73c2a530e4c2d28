//go:build unix

package ready_test

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"unicode/utf8"

	"github.com/peerproof/peerproof/fakes/appserver"
	"github.com/peerproof/peerproof/fakes/ready"
	"github.com/peerproof/peerproof/fakes/script"
)

// client has started a turn, whose request has the id 3.
type client struct {
	t      *testing.T
	fake   *appserver.Fake
	stdin  io.WriteCloser
	lines  *bufio.Scanner
	seen   []script.JSON
	reads  [][]byte
	stdout io.Reader
}

func (c *client) Read(buffer []byte) (int, error) {
	n, err := c.stdout.Read(buffer)
	c.reads = append(c.reads, bytes.Clone(buffer[:n]))
	return n, err
}

func load(t *testing.T, name string) appserver.Script {
	t.Helper()
	loaded, err := ready.Load(name)
	if err != nil {
		t.Fatal(err)
	}
	return loaded
}

func converse(t *testing.T, fake *appserver.Fake, stdin io.WriteCloser, stdout io.Reader) *client {
	c := &client{t: t, fake: fake, stdin: stdin, stdout: stdout}
	c.lines = bufio.NewScanner(c)
	c.send(`{"id":1,"method":"initialize","params":{"clientInfo":{"name":"test","version":"1"}}}`)
	c.send(`{"id":2,"method":"thread/start","params":{}}`)
	c.startTurn(3, c.until(`{"id":2}`).Get("result.thread.id"))
	return c
}

func inMemory(t *testing.T, name string) (*client, *appserver.Conn) {
	fake := appserver.InMemory(t, load(t, name))
	conn := fake.Connect(appserver.Launch{})
	return converse(t, fake, conn.Stdin, conn.Stdout), conn
}

func (c *client) send(format string, values ...any) {
	fmt.Fprintln(c.stdin, script.JSONf(format, values...))
}

func (c *client) startTurn(id int, thread script.JSON) {
	c.send(`{"id":%v,"method":"turn/start","params":{"threadId":%v,"input":[]}}`, id, thread)
}

// until returns "" at the end of the output.
func (c *client) until(pattern script.JSON) script.JSON {
	for c.lines.Scan() {
		message := script.JSON(c.lines.Text())
		if c.seen = append(c.seen, message); message.Fits(pattern) {
			return message
		}
	}
	return ""
}

func (c *client) all(pattern script.JSON) []script.JSON {
	return slices.DeleteFunc(slices.Clone(c.seen), func(message script.JSON) bool { return !message.Fits(pattern) })
}

func (c *client) completes(turn script.JSON) script.JSON {
	c.t.Helper()
	completed := c.until(turnCompleted)
	if differences := script.Diff(turn, completed.Get("params.turn")); differences != nil {
		c.t.Errorf("turn/completed: %v", differences)
	}
	return completed
}

const (
	turnCompleted = `{"method":"turn/completed"}`
	delta         = `{"method":"item/agentMessage/delta"}`
)

var proofs = map[string]func(t *testing.T, name string){
	"approval": func(t *testing.T, name string) {
		for answer, want := range map[script.JSON]script.JSON{
			`"result":{"decision":"accept"}`:    `{"status":"completed","items":[{"text":{"$contains":"accept"}}]}`,
			`"result":{"decision":"decline"}`:   `{"status":"completed","items":[{"text":{"$contains":"decline"}}]}`,
			`"error":{"code":1,"message":"no"}`: `{"status":"completed"}`,
			`"result":{"decision":"cancel"}`:    `{"status":"interrupted"}`,
		} {
			fake, err := appserver.New(load(t, name))
			if err != nil {
				t.Fatal(err)
			}
			conn := fake.Connect(appserver.Launch{})
			c := converse(t, fake, conn.Stdin, conn.Stdout)
			c.send(`{"id":%v,%v}`, c.until(`{"method":"item/commandExecution/requestApproval"}`).Get("id"), answer)
			c.completes(want)
			conn.Kill()
		}
	},
	"bad-key": func(t *testing.T, name string) {
		c, _ := inMemory(t, name)
		c.completes(`{"status":"failed","error":{"message":{"$contains":"sk-"},"codexErrorInfo":{"httpConnectionFailed":{"httpStatusCode":401}}}}`)
	},
	"death-mid-turn": func(t *testing.T, name string) {
		c, conn := inMemory(t, name)
		if completed := c.until(turnCompleted); completed != "" || len(c.all(delta)) != 1 || conn.Wait() != 1 {
			t.Errorf("exit status %d after %v", conn.Wait(), c.seen)
		}
	},
	"early-events": func(t *testing.T, name string) {
		c, _ := inMemory(t, name)
		c.completes(`{"status":"completed","items":[{"text":"early"}]}`)
		if len(c.all(`{"id":3}`)) > 0 || c.until(`{"id":3,"result":{"turn":{}}}`) == "" {
			t.Errorf("the response does not come last: %v", c.seen)
		}
	},
	"rate-limit": func(t *testing.T, name string) {
		c, _ := inMemory(t, name)
		failed := c.completes(`{"status":"failed","error":{"codexErrorInfo":{"responseTooManyFailedAttempts":{"httpStatusCode":429}}}}`)
		if retries := c.all(`{"method":"error","params":{"willRetry":true}}`); len(retries) != 2 {
			t.Errorf("retries: %v", retries)
		}
		c.startTurn(4, failed.Get("params.threadId"))
		c.completes(`{"status":"completed"}`)
	},
	"slow-stream": func(t *testing.T, name string) {
		c, _ := inMemory(t, name)
		c.completes(`{"status":"completed","items":[{"text":"This answer arrives slowly, a little at a time."}]}`)
		deltas := c.all(delta)
		// The fake's own clock, and a lower bound, so load cannot fail it.
		first, last := deltas[0].Get("emittedAtMs"), deltas[len(deltas)-1].Get("emittedAtMs")
		var from, to int64
		if _, err := fmt.Sscan(string(first+" "+last), &from, &to); err != nil || len(deltas) != 12 || to-from < 2500 {
			t.Errorf("%d deltas in %d ms: %v", len(deltas), to-from, err)
		}
	},
	"split-utf8": func(t *testing.T, name string) {
		c, _ := inMemory(t, name)
		c.completes(`{"items":[{"text":"naïve 日本語 🙂"}]}`)
		if cut := slices.DeleteFunc(c.reads, utf8.Valid); len(cut) < 5 {
			t.Errorf("only %d reads end or begin inside a character", len(cut))
		}
	},
	"wedged-server": func(t *testing.T, name string) {
		fake := appserver.Install(t, load(t, name))
		server := exec.Command(fake.Path, "app-server")
		stdin, _ := server.StdinPipe()
		stdout, _ := server.StdoutPipe()
		if err := server.Start(); err != nil {
			t.Fatal(err)
		}
		c := converse(t, fake, stdin, stdout)
		await := func(kind script.Kind, peer string) appserver.Entry {
			entry, err := fake.Await(context.Background(), kind, func(e appserver.Entry) bool { return e.Peer == peer })
			if err != nil {
				t.Fatal(err)
			}
			return entry
		}
		turn := c.until(`{"method":"turn/started"}`).Get("params")
		child, _ := fake.Await(t.Context(), appserver.Spawned, nil)
		c.send(`{"id":4,"method":"turn/interrupt","params":{"threadId":%v,"turnId":%v}}`, turn.Get("threadId"), turn.Get("turn.id"))
		c.send(`{"id":5,"method":"model/list"}`)
		c.until(`{"id":5}`)
		stdin.Close()
		await(appserver.StdinEnded, "")
		_ = server.Process.Signal(syscall.SIGTERM)
		await(appserver.Signalled, "")
		_ = syscall.Kill(child.PID, syscall.SIGTERM)
		await(appserver.Signalled, "child")

		_ = server.Process.Kill()
		c.until(turnCompleted)
		if err := server.Wait(); !strings.Contains(fmt.Sprint(err), "killed") || !child.Alive() || len(c.all(`{"id":4}`))+len(c.all(turnCompleted)) > 0 {
			t.Errorf("the server ended with %v, the child is alive: %v, after %v", err, child.Alive(), c.seen)
		}
	},
}

func TestEachScriptDoesWhatItSays(t *testing.T) {
	if len(ready.All()) != len(proofs) {
		t.Errorf("%d scripts, %d proofs", len(ready.All()), len(proofs))
	}
	for _, s := range ready.All() {
		t.Run(s.Name, func(t *testing.T) {
			t.Parallel()
			proofs[s.Name](t, s.Name)
		})
	}
}

// In a test, give the script to appserver.Install or appserver.InMemory.
func ExampleLoad() {
	wedged, err := ready.Load("wedged-server")
	fmt.Println(wedged.Ignore, err)
	// Output: [stdin-end sigterm sigint sighup] <nil>
}

func ExampleFind() {
	_, err := ready.Find("ratelimit")
	fmt.Println(err)
	// Output: unknown ready script "ratelimit"; did you mean "rate-limit"?
}
