package appserver

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/peerproof/peerproof/fakes/internal/engine"
	"github.com/peerproof/peerproof/fakes/script"
)

// Tool calls one of the client's dynamic tools, and waits for its answer.
type Tool struct {
	Name string `yaml:"tool,required"`
	// Arguments are {} unless set.
	Arguments script.JSON `yaml:"arguments"`
	// CallID is a fresh one unless set.
	CallID string `yaml:"call-id"`
	// Params is laid over the request's params, to make a call that Codex would not.
	Params script.JSON `yaml:"params"`
	// These are as in [script.Request]. With NoWait the item is never completed.
	Result script.JSON   `yaml:"result"`
	As     string        `yaml:"as" variable:"sets"`
	Within time.Duration `yaml:"within"`
	NoWait bool          `yaml:"no-wait"`
	step
}

func (s Tool) request() script.Request {
	return script.Request{Method: "item/tool/call", Result: s.Result, As: s.As, Within: s.Within, NoWait: s.NoWait}
}

func (s Tool) check() error { return engine.CheckRequest(s.request()) }

func (s Tool) play(ctx context.Context, r *engine.Run) error {
	t, err := turnOf(r)
	if err != nil {
		return err
	}
	own, err := r.Expand(script.JSONf(`{"callId":%v,"namespace":null,"tool":%v,"arguments":%v}`,
		cmp.Or(s.CallID, "call_"+t.newID()[24:]), s.Name, cmp.Or(s.Arguments, `{}`)).Merge(s.Params))
	if err != nil {
		return err
	}
	request := s.request()
	request.Params = t.scoped(`{"supportedResultFormat":"structuredContent"}`).Merge(own)
	item := func(status string, result script.JSON) script.JSON {
		return script.JSONf(`{"type":"dynamicToolCall","id":%v,"namespace":%v,"tool":%v,"arguments":%v,"status":%v,"contentItems":%v,"success":%v}`,
			own.Get("callId"), own.Get("namespace"), own.Get("tool"), own.Get("arguments"), status, result.Get("contentItems"), result.Get("success"))
	}
	if err := t.begin(r, item("inProgress", "")); err != nil {
		return err
	}
	_, response, err := r.Exchange(ctx, request)
	switch result := response.Get("result"); {
	case s.NoWait || (err != nil && !errors.Is(err, errInterrupted)):
		return err
	case result.Get("success") == "true":
		return t.finish(r, item("completed", result))
	default:
		return cmp.Or(err, t.finish(r, item("failed", script.JSON(`{"success":false}`).Merge(result))))
	}
}

// Approve asks the client to approve a command, and goes on as Codex does with the
// answer. Nothing is run. The decision "cancel" interrupts the turn.
type Approve struct {
	Command string `yaml:"approve,required"`
	// Edit makes it a change to the file that Command names.
	Edit   bool   `yaml:"edit"`
	Reason string `yaml:"reason"`
	// Output is what an accepted command prints, or the diff of an edit.
	Output string `yaml:"output"`
	// Decision is a pattern for the client's decision.
	Decision script.JSON   `yaml:"decision"`
	As       string        `yaml:"as" variable:"sets"`
	Within   time.Duration `yaml:"within"`
	step
}

func (s Approve) request() script.Request {
	request := script.Request{Method: "item/commandExecution/requestApproval", As: s.As, Within: s.Within}
	if s.Edit {
		request.Method = "item/fileChange/requestApproval"
	}
	if s.Decision != "" {
		request.Result = script.JSONf(`{"decision":%v}`, s.Decision)
	}
	return request
}

func (s Approve) check() error { return engine.CheckRequest(s.request()) }

func (s Approve) play(ctx context.Context, r *engine.Run) error {
	t, err := turnOf(r)
	for _, template := range []*string{&s.Command, &s.Reason, &s.Output} {
		if err == nil {
			*template, err = r.ExpandText(*template)
		}
	}
	if err != nil {
		return err
	}
	id, request := "call_"+t.newID()[24:], s.request()
	request.Params = t.scoped(`{"itemId":%v,"startedAtMs":%v,"reason":%v}`, id, time.Now().UnixMilli(), s.Reason)
	if !s.Edit {
		request.Params = request.Params.Merge(script.JSONf(
			`{"kind":"command","environmentId":"local","command":%v,"cwd":%v,"availableDecisions":["accept","cancel"]}`, s.Command, t.thread.cwd))
	}
	if err := cmp.Or(t.begin(r, s.item(t, id, "inProgress")), t.setStatus(r, awaiting)); err != nil {
		return err
	}
	sent, response, err := r.Exchange(ctx, request)
	if err != nil {
		return err
	}
	status := "completed"
	switch response.Get("result.decision").Text() {
	case "":
		status = "failed"
	case "decline":
		status = "declined"
	case "cancel":
		status = "declined"
		t.interrupt(errInterrupted)
	}
	return cmp.Or(
		r.Notify("serverRequest/resolved", script.JSONf(`{"threadId":%v,"requestId":%v}`, t.thread.id, sent.Get("id"))),
		t.setStatus(r, active), t.finish(r, s.item(t, id, status)))
}

func (s Approve) item(t *turn, id, status string) script.JSON {
	if s.Edit {
		return script.JSONf(`{"type":"fileChange","id":%v,"status":%v,"changes":[{"path":%v,"kind":{"type":"add"},"diff":%v}]}`,
			id, status, s.Command, s.Output)
	}
	item := script.JSONf(`{"type":"commandExecution","id":%[1]v,"command":%[2]v,"cwd":%[3]v,"status":%[4]v,`+
		`"commandActions":[{"type":"unknown","command":%[2]v}],"aggregatedOutput":null,"exitCode":null}`, id, s.Command, t.thread.cwd, status)
	if status == "completed" {
		item = item.Merge(script.JSONf(`{"aggregatedOutput":%v,"exitCode":0}`, s.Output))
	}
	return item
}
