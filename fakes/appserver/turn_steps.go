package appserver

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/peerproof/peerproof/fakes/internal/engine"
	"github.com/peerproof/peerproof/fakes/script"
	"github.com/peerproof/peerproof/internal/text"
)

// Default gives the built-in answer to the current request. Among a turn's steps it
// sends the turn/start response, which then does not come first.
type Default struct {
	// Patch is laid over the result, as [script.JSON.Merge] does it.
	Patch script.JSON `yaml:"default,required"`
	To    string      `yaml:"to" variable:"names"`
	step
}

func (s Default) play(ctx context.Context, r *engine.Run) error {
	patch, err := r.Expand(s.Patch)
	if patch == "null" {
		patch = ""
	}
	request, nameErr := r.Named(s.To)
	switch at := r.Fake.(stage); {
	case err != nil || nameErr != nil:
		return cmp.Or(err, nameErr)
	case request == nil || !request.IsRequest():
		return errors.New("there is no request to answer")
	case at.turn != nil && at.turn.start.Request == request:
		return at.turn.acknowledge(r, patch)
	default:
		answering := *r
		answering.Request = request
		return at.server.answer(ctx, &answering, patch)
	}
}

// Say streams a message of the agent.
type Say struct {
	Text   string `yaml:"say,required"`
	Repeat int    `yaml:"repeat"`
	// Chunk is the characters in each delta. Zero sends one delta.
	Chunk int `yaml:"chunk"`
	// Pause comes between deltas.
	Pause time.Duration `yaml:"pause"`
	step
}

func (s Say) check() error { return engine.CheckSay(s.Text, s.Repeat, s.Chunk) }

func (s Say) play(ctx context.Context, r *engine.Run) error {
	t, err := turnOf(r)
	if err != nil {
		return err
	}
	said, err := r.Repeat(s.Text, s.Repeat)
	if err != nil {
		return err
	}
	id := t.newID()
	item := func(said string) script.JSON {
		return script.JSONf(`{"type":"agentMessage","id":%v,"text":%v,"phase":null}`, id, said)
	}
	if err := t.begin(r, item("")); err != nil {
		return err
	}
	err = r.Stream(ctx, said, s.Chunk, s.Pause, func(delta string) error {
		return r.Notify("item/agentMessage/delta", t.scoped(`{"itemId":%v,"delta":%v}`, id, delta))
	})
	if err != nil {
		return err
	}
	whole := item(said)
	t.state.Update(func() { t.lastMessage = whole })
	return t.finish(r, whole)
}

// Item starts and completes an item of any type. It gets an id unless it has one.
type Item struct {
	Item script.JSON `yaml:"item,required"`
	step
}

func (s Item) play(_ context.Context, r *engine.Run) error {
	t, err := turnOf(r)
	if err != nil {
		return err
	}
	item, err := r.Expand(s.Item)
	if err != nil {
		return err
	}
	item = script.JSONf(`{"id":%v}`, t.newID()).Merge(item)
	return cmp.Or(t.begin(r, item), t.finish(r, item))
}

// Tokens are the counts of one model response.
type Tokens struct {
	Input     int64 `yaml:"input"`
	Cached    int64 `yaml:"cached"`
	Output    int64 `yaml:"output"`
	Reasoning int64 `yaml:"reasoning"`
}

func (t Tokens) wire() script.JSON {
	return script.JSONf(`{"totalTokens":%v,"inputTokens":%v,"cachedInputTokens":%v,"cacheWriteInputTokens":0,"outputTokens":%v,"reasoningOutputTokens":%v}`,
		t.Input+t.Output, t.Input, t.Cached, t.Output, t.Reasoning)
}

// Usage reports tokens, and the thread's new total.
type Usage struct {
	Tokens Tokens `yaml:"usage,required"`
	step
}

func (s Usage) play(_ context.Context, r *engine.Run) error {
	t, err := turnOf(r)
	if err != nil {
		return err
	}
	return t.use(r, s.Tokens)
}

// Complete ends the turn here, with no usage added.
type Complete struct {
	// Status is completed or interrupted.
	Status string `yaml:"complete,required"`
	step
}

func (s Complete) check() error {
	if s.Status == "failed" {
		return errors.New("a failed turn needs a message; use fail-turn")
	}
	return text.CheckName("status", s.Status, []string{"completed", "interrupted"})
}

func (s Complete) play(_ context.Context, r *engine.Run) error {
	t, err := turnOf(r)
	if err != nil {
		return err
	}
	return t.complete(r, s.Status, "")
}

// FailTurn ends the turn as a failure of the model provider does.
type FailTurn struct {
	Message string `yaml:"fail-turn,required"`
	// Info is the codexErrorInfo. It is "other" unless set.
	Info script.JSON `yaml:"info"`
	// Quiet leaves out the error notification, so that only turn/completed tells.
	Quiet bool `yaml:"quiet"`
	step
}

func (s FailTurn) play(_ context.Context, r *engine.Run) error {
	t, failure, err := turnError(r, s.Message, cmp.Or(s.Info, `"other"`))
	if err != nil {
		return err
	}
	if err = t.setStatus(r, broken); !s.Quiet {
		err = r.Notify("error", t.scoped(`{"error":%v,"willRetry":false}`, failure))
	}
	return cmp.Or(err, t.complete(r, "failed", failure))
}

// Retry reports an error after which the turn goes on.
type Retry struct {
	Message string      `yaml:"retry,required"`
	Info    script.JSON `yaml:"info"`
	step
}

func (s Retry) play(_ context.Context, r *engine.Run) error {
	t, failure, err := turnError(r, s.Message, cmp.Or(s.Info, `{"responseStreamDisconnected":{"httpStatusCode":null}}`))
	if err != nil {
		return err
	}
	return r.Notify("error", t.scoped(`{"error":%v,"willRetry":true}`, failure))
}

func turnError(r *engine.Run, message string, info script.JSON) (*turn, script.JSON, error) {
	t, turnErr := turnOf(r)
	message, textErr := r.ExpandText(message)
	info, err := r.Expand(info)
	return t, script.JSONf(`{"message":%v,"codexErrorInfo":%v,"additionalDetails":null}`, message, info), cmp.Or(turnErr, textErr, err)
}
