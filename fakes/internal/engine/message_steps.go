package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/peerproof/peerproof/fakes/script"
	"github.com/peerproof/peerproof/internal/text"
	"github.com/peerproof/peerproof/spec/jsonrpc"
)

// PatternOf is what the whole message must fit.
func PatternOf(s script.Expect) script.JSON {
	return withParams(script.JSONf(`{"method":%v}`, s.Method), s.Params)
}

// CheckExpect finds a bad pattern or name.
func CheckExpect(s script.Expect) error { return cmp.Or(CheckPatterns(s.Params), CheckVariable(s.As)) }

// PlayExpect also serves a step that builds on this one.
func PlayExpect(ctx context.Context, r *Run, s script.Expect) error {
	pattern, err := r.Expand(PatternOf(s))
	if err != nil {
		return err
	}
	message, err := r.takeFrom(ctx, r.Peer, pattern, s.Within)
	if err != nil {
		return err
	}
	if r.Name(s.As, message); message.IsRequest() {
		r.Request = message
	}
	return nil
}

// Name makes a message a variable, and lets steps answer or await it by that name.
func (s *Session) Name(name string, message *Message) {
	if name != "" {
		s.state.Update(func() { s.named[name], s.variables[name] = message, message.Message })
	}
}

// Named finds the message that has a name, or the current request for "".
func (r *Run) Named(name string) (*Message, error) {
	if name == "" {
		return r.Request, nil
	}
	r.state.Lock()
	defer r.state.Unlock()
	return r.named[name], text.CheckName("message", name, slices.Sorted(maps.Keys(r.named)))
}

// Claims tells what the steps answer: a pattern for each request that they expect and
// then answer, and whether they answer the request that they were started for.
func Claims(steps script.Steps) (patterns []script.JSON, answersOwn bool) {
	// Nothing says whether an expected message is a request, so an answer goes to the latest.
	expected := map[string]*script.Expect{}
	for step := range All(steps) {
		if expect, ok := step.(script.Expect); ok {
			expected[""], expected[expect.As] = &expect, &expect
		}
		// Only the steps that answer a request have this option.
		if to := reflect.ValueOf(step).FieldByName("To"); to.IsValid() {
			if expect := expected[to.String()]; expect != nil {
				patterns = append(patterns, wildcarded(PatternOf(*expect)))
			} else if to.String() == "" {
				answersOwn = true
			}
		}
	}
	return patterns, answersOwn
}

func playReply(_ context.Context, r *Run, s script.Reply) error {
	return r.answer(s.To, "result", s.Result)
}

func playFail(_ context.Context, r *Run, s script.Fail) error {
	failure := script.JSONf(`{"code":%v,"message":%v}`, cmp.Or(s.Code, new(int64(jsonrpc.CodeInvalidRequest))), s.Message)
	if s.Data != "" {
		failure = failure.Merge(script.JSONf(`{"data":%v}`, s.Data))
	}
	return r.answer(s.To, "error", failure)
}

func (r *Run) answer(to, member string, template script.JSON) error {
	request, err := r.Named(to)
	if err != nil {
		return err
	}
	value, err := r.Expand(template)
	if err != nil {
		return err
	}
	return r.Respond(request, member, value)
}

func playNotify(_ context.Context, r *Run, s script.Notify) error {
	params, err := r.Expand(s.Params)
	if err != nil {
		return err
	}
	return r.Notify(s.Method, params)
}

func playSend(_ context.Context, r *Run, s script.Send) error {
	message, err := r.Expand(s.Message)
	if err != nil {
		return err
	}
	return r.Send(message)
}

// CheckRequest finds a bad pattern or name, and options that exclude each other.
func CheckRequest(s script.Request) error {
	if s.NoWait && (s.Result != "" || s.Error != "" || s.Within != 0) {
		return errors.New("with no-wait nothing sees the response; give result, error and within to an await step")
	}
	return checkAwait(awaitOf(s))
}

func awaitOf(s script.Request) script.Await {
	return script.Await{Name: s.As, Result: s.Result, Error: s.Error, Within: s.Within}
}

// PlayRequest also serves a step that builds on this one.
func PlayRequest(ctx context.Context, r *Run, s script.Request) (err error) {
	for _, template := range []*script.JSON{&s.Params, &s.Envelope} {
		if *template, err = r.Expand(*template); err != nil {
			return err
		}
	}
	_, _, err = r.Exchange(ctx, s)
	return err
}

// Exchange plays a request for a step that builds on one. It expands no variable in what it
// sends. The response is empty with NoWait.
func (r *Run) Exchange(ctx context.Context, s script.Request) (request, response script.JSON, err error) {
	sent, err := r.Call(s.Method, s.Params, s.Envelope)
	if r.Name(s.As, sent); err == nil && !s.NoWait {
		response, err = r.AwaitResponse(ctx, awaitOf(s), sent)
	}
	return sent.Message, response, err
}

func checkAwait(s script.Await) error {
	if s.Result != "" && s.Error != "" {
		return errors.New("a response has a result or an error, not both")
	}
	return cmp.Or(CheckPatterns(s.Result, s.Error), CheckVariable(s.Name))
}

func playAwait(ctx context.Context, r *Run, s script.Await) error {
	request, err := r.Named(s.Name)
	if err == nil && (request == nil || !request.IsRequest()) {
		err = fmt.Errorf("%q is not a request", s.Name)
	}
	if err == nil {
		_, err = r.AwaitResponse(ctx, s, request)
	}
	return err
}

// AwaitResponse plays an await for a step that has the request at hand.
func (r *Run) AwaitResponse(ctx context.Context, s script.Await, request *Message) (script.JSON, error) {
	var pattern script.JSON
	if s.Result != "" {
		pattern = script.JSONf(`{"result":%v,"error":null}`, s.Result)
	} else if s.Error != "" {
		pattern = script.JSONf(`{"error":%v}`, s.Error)
	}
	response, err := r.response(ctx, request, pattern, s.Within)
	if err == nil && s.Name != "" {
		r.Set(s.Name, response)
	}
	return response, err
}
