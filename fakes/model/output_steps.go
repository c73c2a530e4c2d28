package model

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/peerproof/peerproof/fakes/internal/engine"
	"github.com/peerproof/peerproof/fakes/script"
)

// Say sends an assistant message. A response with no call in it ends the turn.
type Say struct {
	Text   string `yaml:"say,required"`
	Repeat int    `yaml:"repeat"`
	// Chunk is the number of characters in a delta. Zero sends the text as one.
	Chunk int `yaml:"chunk"`
	// Pause comes between deltas.
	Pause time.Duration `yaml:"pause"`
	step
}

func (s Say) check() error { return engine.CheckSay(s.Text, s.Repeat, s.Chunk) }

func (s Say) play(ctx context.Context, r *engine.Run) error {
	text, err := r.Repeat(s.Text, s.Repeat)
	if err != nil {
		return err
	}
	p := responseOf(r)
	id := p.model.nextID("msg")
	part := func(text string) script.JSON {
		return script.JSONf(`{"type":"output_text","text":%v,"annotations":[]}`, text)
	}
	send := func(kind string, more script.JSON) error {
		return p.emit(r, script.JSONf(`{"type":%v,"item_id":%v,"output_index":%v,"content_index":0}`, "response."+kind, id, len(p.items)).Merge(more))
	}
	begun := script.JSONf(`{"type":"message","id":%v,"role":"assistant","status":"in_progress","content":[]}`, id)
	return p.item(r, begun, begun.Merge(script.JSONf(`{"status":"completed","content":[%v]}`, part(text))), func() error {
		if err := send("content_part.added", script.JSONf(`{"part":%v}`, part(""))); err != nil {
			return err
		}
		err := r.Stream(ctx, text, s.Chunk, s.Pause, func(delta string) error { return send("output_text.delta", script.JSONf(`{"delta":%v}`, delta)) })
		if err != nil {
			return err
		}
		return cmp.Or(send("output_text.done", script.JSONf(`{"text":%v}`, text)), send("content_part.done", script.JSONf(`{"part":%v}`, part(text))))
	})
}

// Think sends a summary of reasoning.
type Think struct {
	Summary string `yaml:"think,required"`
	step
}

func (s Think) play(_ context.Context, r *engine.Run) error {
	summary, err := r.ExpandText(s.Summary)
	if err != nil {
		return err
	}
	p := responseOf(r)
	begun := script.JSONf(`{"type":"reasoning","id":%v,"summary":[]}`, p.model.nextID("rs"))
	return p.item(r, begun, begun.Merge(script.JSONf(`{"summary":[{"type":"summary_text","text":%v}]}`, summary)), nil)
}

// Tool calls a function tool, such as one that the app-server's client declared.
type Tool struct {
	Name string `yaml:"tool,required"`
	// Arguments are {} unless set. A string is sent as it is, to rehearse broken JSON.
	Arguments script.JSON `yaml:"arguments"`
	Namespace string      `yaml:"namespace"`
	// CallID is call_1, call_2 and so on unless set.
	CallID string `yaml:"call-id"`
	step
}

func (s Tool) play(_ context.Context, r *engine.Run) error {
	arguments, err := r.Expand(cmp.Or(s.Arguments, "{}"))
	if err != nil {
		return err
	}
	item := script.JSONf(`{"type":"function_call","name":%v}`, s.Name)
	if s.Namespace != "" {
		item = item.Merge(script.JSONf(`{"namespace":%v}`, s.Namespace))
	}
	return responseOf(r).call(r, item, s.CallID, "arguments", arguments.Text())
}

// call sends a call whose payload, in the given member, comes only with the whole item.
func (p *response) call(r *engine.Run, item script.JSON, callID, member, payload string) error {
	if callID == "" {
		callID = p.model.nextID("call")
	}
	item = item.Merge(script.JSONf(`{"id":%v,"call_id":%v,%v:""}`, p.model.nextID("fc"), callID, member))
	return p.item(r, item, item.Merge(script.JSONf(`{%v:%v}`, member, payload)), nil)
}

// Shell has Codex run a command, through its tool exec_command.
type Shell struct {
	Command string `yaml:"shell,required"`
	// Arguments are laid over the tool's, as in {"sandbox_permissions": "require_escalated"}.
	Arguments script.JSON `yaml:"arguments"`
	CallID    string      `yaml:"call-id"`
	step
}

func (s Shell) play(ctx context.Context, r *engine.Run) error {
	// A login shell would read the user's profile.
	arguments := script.JSONf(`{"cmd":%v,"login":false}`, s.Command).Merge(s.Arguments)
	return Tool{Name: "exec_command", Arguments: arguments, CallID: s.CallID}.play(ctx, r)
}

// Cell has Codex run JavaScript in its code-mode host.
type Cell struct {
	Source string `yaml:"cell,required"`
	CallID string `yaml:"call-id"`
	step
}

func (s Cell) play(_ context.Context, r *engine.Run) error {
	source, err := r.ExpandText(s.Source)
	if err != nil {
		return err
	}
	return responseOf(r).call(r, `{"type":"custom_tool_call","name":"exec"}`, s.CallID, "input", source)
}

// Item sends any output item.
type Item struct {
	Item script.JSON `yaml:"item,required"`
	step
}

func (s Item) check() error { return checkType(s.Item) }

func (s Item) play(_ context.Context, r *engine.Run) error {
	item, err := r.Expand(s.Item)
	if err != nil {
		return err
	}
	return responseOf(r).item(r, item, item, nil)
}

// Event sends any event. One that ends a response replaces the fake's own.
type Event struct {
	Event script.JSON `yaml:"event,required"`
	step
}

func (s Event) check() error { return checkType(s.Event) }

func (s Event) play(_ context.Context, r *engine.Run) error {
	event, err := r.Expand(s.Event)
	if err != nil {
		return err
	}
	p := responseOf(r)
	if slices.Contains([]string{"response.completed", "response.failed", "response.incomplete"}, event.Get("type").Text()) {
		p.ended = true
	}
	return p.emit(r, event)
}

func checkType(value script.JSON) error {
	if kind := value.Get("type").Text(); kind == "" || strings.ContainsAny(kind, "\r\n") {
		return errors.New(`expected keys with values, among them a "type" of one line`)
	}
	return nil
}

// Tokens is the usage of one response. Input includes Cached, and Output includes Reasoning.
type Tokens struct {
	Input     int64 `yaml:"input"`
	Cached    int64 `yaml:"cached"`
	Output    int64 `yaml:"output"`
	Reasoning int64 `yaml:"reasoning"`
}

func (t Tokens) json() script.JSON {
	return script.JSONf(`{"input_tokens":%v,"input_tokens_details":{"cached_tokens":%v},"output_tokens":%v,"output_tokens_details":{"reasoning_tokens":%v},"total_tokens":%v}`,
		t.Input, t.Cached, t.Output, t.Reasoning, t.Input+t.Output)
}

// Usage sets what the response reports, in place of 12 tokens in and 4 out.
type Usage struct {
	Tokens Tokens `yaml:"usage,required"`
	step
}

func (s Usage) play(_ context.Context, r *engine.Run) error {
	responseOf(r).usage = s.Tokens
	return nil
}
