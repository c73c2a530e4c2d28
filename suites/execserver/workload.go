package execserver

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/tidwall/sjson"

	"github.com/peerproof/peerproof/spec/execwire"
	"github.com/peerproof/peerproof/spec/jsonrpc"
	"github.com/peerproof/peerproof/suites/internal/harness"
)

// Children are POSIX shell scripts: they start in a millisecond, and need nothing
// of ours on the server's side.
const (
	childPath = "/usr/bin:/bin:/usr/local/bin"
	// waitForLine runs until it is sent a line.
	waitForLine = "read line"
	// idle runs until it is killed.
	idle = "exec sleep 3600"
	// stubbornGrandchild ignores all but SIGKILL, as its parent then does. It prints both
	// pids itself, so by then it runs, and is in the group that it will stay in.
	stubbornGrandchild = `trap "" TERM HUP INT; sh -c 'echo $PPID $$; ` + idle + `' & `
	stubbornFamily     = stubbornGrandchild + "wait"
)

// Exec is the params that start argv in the work folder, with piped stdin.
func (t *server) Exec(argv ...string) execwire.StartParams {
	return execwire.StartParams{
		ProcessID: shortID(), Argv: argv, Cwd: execwire.FileURIOf(t.Work), Env: map[string]string{"PATH": childPath}, PipeStdin: true,
	}
}

// Shell is Exec for a script and its positional parameters.
func (t *server) Shell(script string, args ...string) execwire.StartParams {
	if len(args) > 0 {
		args = append([]string{"sh"}, args...)
	}
	return t.Exec(append([]string{"/bin/sh", "-c", script}, args...)...)
}

// Terminal is Shell on a tty.
func (t *server) Terminal(script string) execwire.StartParams {
	params := t.Shell(script)
	params.TTY, params.PipeStdin = true, false
	return params
}

// Flood prints numbered lines of 16 bytes, so that any loss or swap shows.
func (t *server) Flood(bytes int, before string) (execwire.StartParams, string) {
	// A block of 1024 lines is built once, since a shell's loop is slow.
	var block, output strings.Builder
	for line := range 1023 {
		fmt.Fprintf(&block, "%015d\n", line)
	}
	blocks := bytes / (16 << 10)
	for i := range blocks {
		fmt.Fprintf(&output, "block %09d\n%s", i, block.String())
	}
	return t.Shell(before+`
		block=$(i=0; while [ $i -lt 1023 ]; do printf '%015d\n' $i; i=$((i+1)); done)
		i=0; while [ $i -lt $1 ]; do printf 'block %09d\n%s\n' $i "$block"; i=$((i+1)); done`, fmt.Sprint(blocks)), output.String()
}

// gate holds a child back until another session opens it. It works when the child's
// own connection is blocked or gone.
type gate struct{ opener *client }

// passGate is the script that waits at the gate.
const passGate = "read open <gate"

func (t *server) NewGate(ctx context.Context) gate {
	opener := t.Connect(ctx)
	opener.Prepare(ctx, "mkfifo gate")
	return gate{opener}
}

// Open returns once the child has gone through.
func (g gate) Open(ctx context.Context) { g.opener.Prepare(ctx, "echo >gate") }

// Members reads the pids on the child's first line, and sees each of them alive.
func (p *child) Members(ctx context.Context, names ...string) []harness.Member {
	t, line := p.c.t, strings.NewReader(p.AwaitOutput(ctx, "\n").Output())
	members := make([]harness.Member, len(names))
	for i, name := range names {
		var pid int
		if _, err := fmt.Fscan(line, &pid); err != nil {
			t.Unmet("the child's output does not hold the pid of %s", name)
		}
		members[i] = t.process.Member(name, pid)
	}
	return members
}

// StartFamily starts a child and a grandchild that only SIGKILL ends.
func (c *client) StartFamily(ctx context.Context) (*child, []harness.Member) {
	started := c.Start(ctx, c.t.Shell(stubbornFamily))
	return started, started.Members(ctx, "the child", "the grandchild")
}

// StartTerminalFamily is StartFamily on a tty. It returns nothing if the server refuses
// that, since whether ttys work is for other rules to say.
func (c *client) StartTerminalFamily(ctx context.Context) (*child, []harness.Member) {
	params := c.t.Terminal(stubbornFamily)
	if !c.Answered(ctx, execwire.MethodStart, params).isResult() {
		return nil, nil
	}
	started := c.Child(params.ProcessID)
	return started, started.Members(ctx, "the child on a tty", "the grandchild on a tty")
}

// edited is params with one member, named by a dotted path, set to raw JSON. With
// empty JSON the member is removed.
func edited(params any, path, raw string) json.RawMessage {
	data, err := jsonrpc.Marshal(params)
	if err == nil && raw == "" {
		data, err = sjson.DeleteBytes(data, path)
	} else if err == nil {
		data, err = sjson.SetRawBytes(data, path, []byte(raw))
	}
	if err != nil {
		panic(err)
	}
	return data
}

// quoted is a JSON string.
func quoted(s string) string { return string(jsonrpc.StringID(s)) }
