package appserver

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"strings"
	"time"

	"github.com/peerproof/peerproof/fakes/internal/engine"
	"github.com/peerproof/peerproof/fakes/script"
)

// The thread statuses.
const (
	idle     script.JSON = `{"type":"idle"}`
	active   script.JSON = `{"type":"active","activeFlags":[]}`
	awaiting script.JSON = `{"type":"active","activeFlags":["waitingOnApproval"]}`
	broken   script.JSON = `{"type":"systemError"}`
)

var errInterrupted = errors.New("the turn was interrupted")

// The server's state guards what changes in a thread and in a turn.
type thread struct {
	id, cwd string
	total   Tokens
	active  *turn
}

type turn struct {
	*server
	thread *thread
	id     string
	// start is the turn/start request.
	start     call
	interrupt context.CancelCauseFunc

	lastMessage      script.JSON
	hasUsage, isOver bool
}

// stage is the Fake of a run. Its turn is nil outside a turn's own steps.
type stage struct {
	server *server
	turn   *turn
}

func serverOf(r *engine.Run) *server { return r.Fake.(stage).server }

// turnOf gives steps outside a turn the latest one.
func turnOf(r *engine.Run) (*turn, error) {
	at := r.Fake.(stage)
	at.server.state.Lock()
	defer at.server.state.Unlock()
	if t := cmp.Or(at.turn, at.server.latest); t != nil {
		return t, nil
	}
	return nil, errors.New("this step needs a turn, and none has started; put it under turns")
}

func (v *server) startThread(c call) error {
	param := func(name, fallback string) string { return cmp.Or(c.params.Get(name).Text(), fallback) }
	th := &thread{id: param("threadId", v.newID()), cwd: param("cwd", cmp.Or(v.process.Cwd, string(filepath.Separator)))}
	v.state.Lock()
	allowed := v.experiments || c.params.Get("dynamicTools").Text() == ""
	v.threads[th.id] = th
	v.state.Unlock()
	if !allowed {
		return refuse(c.Run, "thread/start.dynamicTools requires experimentalApi capability")
	}
	v.session.Set("thread", script.JSONOf(th.id))

	now, provider := time.Now().Unix(), param("modelProvider", "openai")
	described := script.JSONf(`{"id":%[1]v,"sessionId":%[1]v,"preview":"","ephemeral":%[2]v,"projectId":null,"modelProvider":%[3]v,`+
		`"createdAt":%[4]v,"updatedAt":%[4]v,"status":%[5]v,"path":null,"cwd":%[6]v,"cliVersion":%[7]v,"source":"vscode","name":null,"turns":[]}`,
		th.id, c.params.Get("ephemeral") == "true", provider, now, idle, th.cwd, v.script.Release)
	sandbox := cmp.Or(map[string]script.JSON{
		"workspace-write":    `{"type":"workspaceWrite","writableRoots":[],"networkAccess":false}`,
		"danger-full-access": `{"type":"dangerFullAccess"}`,
	}[param("sandbox", "")], `{"type":"readOnly","networkAccess":false}`)
	policy := script.JSON(`"on-request"`)
	if asked := c.params.Get("approvalPolicy"); asked.Text() != "" {
		policy = asked
	}
	err := c.reply(script.JSONf(`{"thread":%v,"model":%v,"modelProvider":%v,"serviceTier":null,"cwd":%v,"instructionSources":[],`+
		`"approvalPolicy":%v,"approvalsReviewer":"user","sandbox":%v,"reasoningEffort":null}`,
		described, param("model", param("config.model", cmp.Or(v.config.Get("model").Text(), defaultModel))), provider, th.cwd, policy, sandbox))
	if err != nil || c.Request.Method() == "thread/resume" {
		return err
	}
	return c.Notify("thread/started", script.JSONf(`{"thread":%v}`, described.Merge(c.patch.Get("thread"))))
}

func (v *server) startTurn(ctx context.Context, c call) error {
	if !strings.HasPrefix(string(c.params.Get("input")), "[") {
		return refuse(c.Run, "Invalid request: missing field `input`")
	}
	threadID := c.params.Get("threadId").Text()
	t := &turn{server: v, id: v.newID(), start: c}
	ctx, t.interrupt = context.WithCancelCause(ctx)
	steps, met := script.Steps{Say{Text: "done"}}, func() {}
	v.state.Update(func() {
		if v.threads[threadID] == nil && v.anyThread {
			v.threads[threadID] = &thread{id: threadID, cwd: v.process.Cwd}
		}
		if t.thread = v.threads[threadID]; t.thread == nil {
			return
		}
		if v.turns < len(v.script.Turns) {
			steps, met = v.script.Turns[v.turns], v.turnsWanted[v.turns]
		}
		v.turns++
		t.thread.active, v.latest = t, t
	})
	if t.thread == nil {
		t.interrupt(nil)
		return refuse(c.Run, "thread not found: %s", threadID)
	}
	met()
	v.session.Set("turn", script.JSONOf(t.id))
	run := v.run().With("thread", script.JSONOf(threadID)).With("turn", script.JSONOf(t.id))
	run.Request, run.Fake = c.Request, stage{server: v, turn: t}
	t.start.Run = run
	v.tasks.Go(func() {
		defer t.interrupt(nil)
		// The only error is a second response, which a step has then sent.
		_ = t.perform(ctx, *run, steps)
	})
	return nil
}

// perform takes a copy of the run, since steps change its request.
func (t *turn) perform(ctx context.Context, run engine.Run, steps script.Steps) error {
	r := &run
	if _, answersLater := engine.Claims(steps); !answersLater {
		_ = t.acknowledge(r, "")
	}
	input := script.JSONf(`{"type":"userMessage","id":%v,"content":%v}`, t.newID(), t.start.params.Get("input"))
	if err := cmp.Or(t.setStatus(r, active), t.announce(r, "turn/started", "inProgress", ""), t.begin(r, input), t.finish(r, input)); err != nil {
		return err
	}
	played := t.play(ctx, r, steps)
	t.state.Lock()
	hasUsage, isOver := t.hasUsage, t.isOver
	t.state.Unlock()
	switch {
	case isOver:
		return nil
	case errors.Is(context.Cause(ctx), errInterrupted):
		return t.complete(r, "interrupted", "")
	case !played:
		return nil
	case hasUsage:
		return t.complete(r, "completed", "")
	default:
		return cmp.Or(t.use(r, Tokens{Input: 12, Output: 4}), t.complete(r, "completed", ""))
	}
}

func (v *server) interrupt(c call) error {
	var t *turn
	v.state.Update(func() {
		if th := v.threads[c.params.Get("threadId").Text()]; th != nil {
			t = th.active
		}
	})
	if t == nil || t.id != c.params.Get("turnId").Text() {
		return refuse(c.Run, "no active turn to interrupt")
	}
	defer t.interrupt(errInterrupted)
	return c.reply(`{}`)
}

func (t *turn) acknowledge(r *engine.Run, patch script.JSON) error {
	result := script.JSONf(`{"turn":%v}`, t.describe("inProgress", "")).Merge(t.start.patch).Merge(patch)
	return r.Respond(t.start.Request, "result", result)
}

func (t *turn) describe(status string, failure script.JSON) script.JSON {
	t.state.Lock()
	defer t.state.Unlock()
	items, view := script.JSON(""), "notLoaded"
	if status != "inProgress" && t.lastMessage != "" {
		items, view = t.lastMessage, "summary"
	}
	return script.JSONf(`{"id":%v,"items":%v,"itemsView":%v,"status":%v,"error":%v}`, t.id, "["+items+"]", view, status, failure)
}

func (t *turn) announce(r *engine.Run, method, status string, failure script.JSON) error {
	return r.Notify(method, script.JSONf(`{"threadId":%v,"turn":%v}`, t.thread.id, t.describe(status, failure)))
}

func (t *turn) setStatus(r *engine.Run, status script.JSON) error {
	return r.Notify("thread/status/changed", script.JSONf(`{"threadId":%v,"status":%v}`, t.thread.id, status))
}

// scoped puts the thread's and the turn's ids in front of an object's members.
func (t *turn) scoped(format string, values ...any) script.JSON {
	return script.JSONf(`{"threadId":%v,"turnId":%v,`, t.thread.id, t.id) + script.JSONf(format, values...)[1:]
}

func (t *turn) begin(r *engine.Run, item script.JSON) error {
	return r.Notify("item/started", t.scoped(`{"item":%v,"startedAtMs":%v}`, item, time.Now().UnixMilli()))
}

func (t *turn) finish(r *engine.Run, item script.JSON) error {
	return r.Notify("item/completed", t.scoped(`{"item":%v,"completedAtMs":%v}`, item, time.Now().UnixMilli()))
}

func (t *turn) use(r *engine.Run, last Tokens) error {
	var total Tokens
	t.state.Update(func() {
		before := t.thread.total
		total = Tokens{before.Input + last.Input, before.Cached + last.Cached, before.Output + last.Output, before.Reasoning + last.Reasoning}
		t.thread.total, t.hasUsage = total, true
	})
	return cmp.Or(
		r.Notify("thread/tokenUsage/updated", t.scoped(`{"tokenUsage":{"total":%v,"last":%v,"modelContextWindow":258400}}`, total.wire(), last.wire())),
		r.Notify("account/rateLimits/updated", `{"rateLimits":`+rateLimits+`}`))
}

func (t *turn) complete(r *engine.Run, status string, failure script.JSON) error {
	t.state.Update(func() {
		if t.isOver = true; t.thread.active == t {
			t.thread.active = nil
		}
	})
	if status != "failed" {
		if err := t.setStatus(r, idle); err != nil {
			return err
		}
	}
	return t.announce(r, "turn/completed", status, failure)
}
