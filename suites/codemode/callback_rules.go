package codemode

import (
	"bytes"
	"context"
	"encoding/json"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/peerproof/peerproof/fakes/delegate"
	"github.com/peerproof/peerproof/spec"
	"github.com/peerproof/peerproof/spec/codewire"
	"github.com/peerproof/peerproof/suites/internal/harness"
)

var _ = rule("code-mode/protocol/cells-keep-their-own-delegate", func(ctx context.Context, t *host) {
	t.OnEachTransport(ctx, func() {
		s, names := t.Open(ctx), []string{"first", "second"}
		var cells []*cell
		for _, name := range names {
			c := s.Park(ctx, `await tools.gate(); notify("`+name+`"); text(await tools.who())`, withTool("who", delegate.Answer(quoted(name))))
			c.NeedEvents(ctx, delegate.ToolCalled, 1)
			cells = append(cells, c)
		}

		for i, c := range cells {
			t.Check(c.Finish(ctx), complete(names[i]), "the "+names[i]+" cell, which prints whose delegate answered it")
			t.Check(c.ExpectEvents(ctx, delegate.Notified, 1)[0].Notification.Text, harness.Be(names[i]), "the notification that its delegate got")
			c.ExpectEnding(ctx)
			for _, event := range c.Events() {
				t.Check(event.CellID, harness.Be(c.ID), "the cell of the event "+event.String())
			}
		}
	})
})

var _ = rule("code-mode/protocol/tool-call-names-its-tool", func(ctx context.Context, t *host) {
	plain := codewire.Tool{Name: "echo", ToolName: codewire.ToolName{Name: "echo"}, Kind: codewire.Function, InputSchema: []byte(`{"type":"object"}`)}
	spaced := codewire.Tool{Name: "files_patch", ToolName: codewire.ToolName{Name: "patch", Namespace: "files"}, Kind: codewire.Freeform}
	c := t.Open(ctx).Start(ctx, `await tools.echo({b: 1, a: ["é", null]}); await tools.files_patch("text"); await tools.echo()`,
		defining(plain, spaced), withTool("patch", delegate.Echo()))

	var calls []codewire.ToolCall
	for _, event := range c.ExpectEvents(ctx, delegate.ToolCalled, 3) {
		event.Call.Input = normalized(event.Call.Input)
		calls = append(calls, event.Call)
	}
	var nothing json.RawMessage
	if t.Transport == spec.Framed {
		nothing, calls[2].Input = orNull(nil), orNull(calls[2].Input)
	}
	for i, want := range []codewire.ToolCall{
		{CellID: c.ID, ID: "tool-1", Tool: plain.ToolName, Kind: plain.Kind, Input: []byte(`{"b":1,"a":["é",null]}`)},
		{CellID: c.ID, ID: "tool-2", Tool: spaced.ToolName, Kind: spaced.Kind, Input: []byte(`"text"`)},
		{CellID: c.ID, ID: "tool-3", Tool: plain.ToolName, Kind: plain.Kind, Input: nothing},
	} {
		t.Check(calls[i], harness.Be(want), "the call "+want.ID)
	}
})

// normalized spells JSON in one way, and keeps the order of its keys.
func normalized(value json.RawMessage) json.RawMessage {
	if value == nil {
		return nil
	}
	formatted := jsontext.Value(bytes.Clone(value))
	_ = formatted.Format() // What is not JSON stays as it is, and matches nothing.
	return json.RawMessage(formatted)
}

func orNull(value json.RawMessage) json.RawMessage {
	if value == nil {
		return []byte("null")
	}
	return value
}

var _ = rule("code-mode/protocol/answers-find-their-calls", func(ctx context.Context, t *host) {
	c := t.Open(ctx).Start(ctx, `const slow = tools.gate(); text(await tools.echo({n: [1.5, true]})); yield_control(); text(await slow)`)

	t.Check(c.First.Reply(ctx), yield(`{"n":[1.5,true]}`), "the answer to the second call, while the first is unanswered")
	t.Check(c.Finish(ctx), complete("released"), "the answer to the first call")
})

var _ = rule("code-mode/protocol/failed-tool-rejects-with-a-string", func(ctx context.Context, t *host) {
	got := t.Open(ctx).Run(ctx, `try { await tools.fail(); text("resolved") } catch (e) { text(typeof e); text(e) }`, withTool("fail", delegate.Fail("no such file")))

	t.Check(got, complete("string", "no such file"), "the type and the value of what the script caught")
})

var _ = rule("code-mode/protocol/tool-names-become-identifiers", func(ctx context.Context, t *host) {
	tool := codewire.Tool{Name: "a-b.c$1", ToolName: codewire.ToolName{Name: "echo"}, Description: "Says it back.", Kind: codewire.Function}
	const source = `text(Object.keys(tools)); text(ALL_TOOLS.map((t) => [t.name, t.description])); text(await tools.a_b_c$1(7))`

	t.Check(t.Open(ctx).Run(ctx, source, defining(tool)), complete(`["a_b_c$1"]`, `[["a_b_c$1","Says it back."]]`, "7"), "with a tool named a-b.c$1, the cell: "+source)
})

var _ = rule("code-mode/protocol/pending-calls-are-capped", func(ctx context.Context, t *host) {
	s := t.OpenWith(ctx, codewire.SessionOptions{MaxPendingCalls: 2})
	filler := s.Park(ctx, `await Promise.all([tools.gate(), tools.gate()])`)
	filler.NeedEvents(ctx, delegate.ToolCalled, 2)
	const source = `text(await tools.echo("answered").catch(() => "rejected"))`

	t.Check(s.Run(ctx, source), complete("rejected"), "a third call in a session that allows two")
	t.Step(filler.Finish(ctx), complete(), "the cell with the two calls")
	t.Check(s.Run(ctx, source), complete("answered"), "a call after those two were answered")
}, notFramed)

var _ = rule("code-mode/protocol/notifications-are-delivered", func(ctx context.Context, t *host) {
	t.OnEachTransport(ctx, func() {
		c := t.Open(ctx).Start(ctx, `notify({progress: "half"})`)

		want := codewire.Notification{CallID: c.request.CallID, CellID: c.ID, Text: `{"progress":"half"}`}
		t.Check(c.ExpectEvents(ctx, delegate.Notified, 1)[0].Notification, harness.Be(want), "the notification")
		t.Check(c.First.Reply(ctx), complete(), "the cell, whose output it is no part of")
	})
})

var _ = rule("code-mode/protocol/notification-holds-back-completion", func(ctx context.Context, t *host) {
	t.OnEachTransport(ctx, func() {
		c := t.Open(ctx).Start(ctx, `notify("pending")`, unanswered)

		c.ExpectHeld(ctx, c.First, delegate.Notified)
		t.Check(c.First.Reply(ctx), complete(), "the cell, once its notification is answered")
	})
})
