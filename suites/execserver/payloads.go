package execserver

import (
	"context"
	"path"
	"strings"

	"github.com/peerproof/peerproof/spec/execwire"
	"github.com/peerproof/peerproof/suites/internal/harness"
)

// A canary that passed through a second input on its way would blame both. So
// whatever else has to carry one carries it in ROT13.
const rot13Command = "tr a-z n-za-m"

func rot13(s string) string {
	return strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' {
			return 'a' + (r-'a'+13)%26
		}
		return r
	}, s)
}

// planted is the canaries that a case has delivered.
type planted struct {
	processIDs, payloads, errorText harness.Canaries
}

// PlantPayloads puts a canary in every input and output of a process, on pipes and on
// a terminal, whichever way it ends, and in requests that fail. The children prove that
// each one arrived.
func (t *server) PlantPayloads(ctx context.Context) *planted {
	c, p := t.Connect(ctx), &planted{}
	p.runOnPipes(ctx, c)
	p.runOnTerminal(ctx, c)
	p.failToSpawn(ctx, c, newIdentity())
	p.runToSuccess(ctx, c)
	p.leaveRunning(ctx, c)
	return p
}

// OnEachTransportWithPayloads plants canaries in a fresh server on every transport, and
// has each one judged by its own exports.
func (t *server) OnEachTransportWithPayloads(ctx context.Context, judge func(*planted)) {
	for i, transport := range t.Usable {
		if t.Transport, t.started = transport, 0; i > 0 {
			t.RenewCollector()
		}
		t.Restart(ctx)
		judge(t.PlantPayloads(ctx))
	}
}

// marked is the params of a script with canaries in its id, argv and env, which it
// first prints. What describes the process, as in "that succeeds".
func (p *planted) marked(t *server, what, script string) (params execwire.StartParams, printed string) {
	argument, value := p.payloads.New("params.argv of a process "+what), p.payloads.New("params.env of a process "+what)
	params = t.Shell(`: ` + argument + `; echo ` + argument + ` $VALUE | ` + rot13Command + `; ` + script)
	params.ProcessID, params.Env["VALUE"] = p.processIDs.New("process/start, params.processId"), value
	return params, rot13(argument + " " + value)
}

// folder makes a folder whose name is a canary.
func (p *planted) folder(ctx context.Context, c *client, label string) string {
	name := p.payloads.New(label)
	c.Prepare(ctx, `mkdir "$(echo $1 | `+rot13Command+`)"`, rot13(name))
	return name
}

func (p *planted) runToSuccess(ctx context.Context, c *client) {
	params, proof := p.marked(c.t, "that succeeds", "exit 0")
	c.t.proveDelivery(c.StartAs(ctx, newIdentity(), params).Finish(ctx).Output(), proof)
}

// leaveRunning starts a process that lasts through the disconnect and the server's stop,
// and sends the requests that are refused for its sake or for want of it.
func (p *planted) leaveRunning(ctx context.Context, c *client) {
	params, proof := p.marked(c.t, "that is still running at the end", idle)
	c.StartAs(ctx, newIdentity(), params).AwaitOutput(ctx, proof)
	c.t.started-- // Codex logs no exit for it.

	duplicate, _ := p.marked(c.t, "whose id is taken", "exit 0")
	duplicate.ProcessID = params.ProcessID
	unknown := c.Child(p.processIDs.New("the processId of a request about an unknown process"))
	c.Answered(ctx, execwire.MethodStart, duplicate, later())
	c.Answered(ctx, execwire.MethodWrite, unknown.Input(p.payloads.New("process/write to an unknown process, params.chunk")), later())
	unknown.Read(ctx, execwire.ReadParams{}, later())
}

func (p *planted) runOnPipes(ctx context.Context, c *client) {
	t := c.t
	argument, arg0 := p.payloads.New("process/start, params.argv"), p.payloads.New("process/start, params.arg0")
	name, value := p.payloads.New("process/start, a name in params.env"), p.payloads.New("process/start, a value in params.env")
	set, folder := p.payloads.New("process/start, params.envPolicy.set"), p.folder(ctx, c, "process/start, params.cwd")
	stdin, stdout, stderr := p.payloads.New("process/write, params.chunk"), p.payloads.New("the child's stdout"), p.payloads.New("the child's stderr")

	// The script leads with the canary, so that a truncated command line still holds it.
	params := t.Shell(`: ` + argument + `; read in out err
		{ echo ` + argument + ` "$0" $SET $in $out; pwd; env | grep =` + value[:2] + `; } | ` + rot13Command + `
		echo $err | ` + rot13Command + ` >&2; exit 1`)
	params.ProcessID, params.Arg0 = p.processIDs.New("process/start, params.processId"), new("/"+arg0+"/sh")
	params.Cwd, params.Env[name] = execwire.FileURIOf(path.Join(t.Work, folder)), value
	params.EnvPolicy = &execwire.EnvPolicy{Inherit: "none", Set: variables{"SET": set}}
	id := newIdentity()
	started := c.StartAs(ctx, id, params).Type(ctx, stdin+" "+rot13(stdout)+" "+rot13(stderr)+"\n", id.trace())
	output := started.Finish(ctx).Output()
	// Every other method gets its chance to export what it was given or returned.
	started.Read(ctx, execwire.ReadParams{}, id.trace())
	started.Signal(ctx, execwire.SignalInterrupt)
	started.Terminate(ctx, id.trace())

	t.proveDelivery(output, rot13(argument), rot13(name), rot13(value), rot13(folder), rot13(stdin), stdout, stderr)
}

func (p *planted) runOnTerminal(ctx context.Context, c *client) {
	argument := p.payloads.New("process/start with a tty, params.argv")
	input, output := p.payloads.New("process/write to a tty, or its echo"), p.payloads.New("the child's output on a tty")
	params := c.t.Terminal(`: ` + argument + `; read in out; echo $in $out done | ` + rot13Command + `; ` + idle)
	params.ProcessID = p.processIDs.New("process/start, params.processId")

	// Whether a tty works at all is for other rules to say.
	id := newIdentity()
	if !c.Call(ctx, execwire.MethodStart, id.on(params), id.trace()).isResult() {
		return
	}
	c.t.started++
	started := c.Child(params.ProcessID).Type(ctx, input+" "+rot13(output)+"\n")
	c.t.proveDelivery(started.AwaitOutput(ctx, rot13("done")).Output(), rot13(input), output)
	started.Terminate(ctx)
	started.Finish(ctx)
}

func (p *planted) failToSpawn(ctx context.Context, c *client, id identity) {
	lost, _ := p.marked(c.t, "whose cwd is missing", "exit 0")
	lost.Cwd = c.t.URI(p.payloads.New("process/start, a missing params.cwd"))
	c.Answered(ctx, execwire.MethodStart, lost, later())

	params, _ := p.marked(c.t, "whose program is missing", "exit 0")
	params.Argv[0] = "/" + p.payloads.New("process/start, the path of a missing program")
	params.Cwd = c.t.URI(p.folder(ctx, c, "params.cwd of a process whose program is missing"))
	got := c.Call(ctx, execwire.MethodStart, id.on(params), id.trace())
	if got.err != nil || got.isResult() {
		c.t.Unmet("starting a missing program was not refused: %v", got)
	}
	const label = "the text of a spawn error"
	p.errorText.Add(label, "o such file or directory") // With or without a capital.
	// A short message could be a fixed word that telemetry uses too.
	if len(got.Error.Message) >= 30 {
		p.errorText.Add(label, got.Error.Message)
	}
}

func (t *server) proveDelivery(output string, proofs ...string) {
	for _, proof := range proofs {
		if !strings.Contains(output, proof) {
			t.Doubt("a canary was not delivered, so its absence elsewhere proves nothing; see the protocol rules")
		}
	}
}
