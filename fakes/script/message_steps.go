package script

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/peerproof/peerproof/internal/text"
	"github.com/peerproof/peerproof/spec/jsonrpc"
)

// Expect waits for a request or a notification, which may have come already. A request
// becomes the one that [Reply] and [Fail] answer.
type Expect struct {
	Method string `yaml:"expect,required"`
	// Params is a pattern, as [Diff] describes.
	Params JSON `yaml:"params"`
	// As names a variable for the whole message.
	As     string        `yaml:"as"`
	Within time.Duration `yaml:"within"`
}

// Pattern is what the whole message must fit.
func (s Expect) Pattern() JSON { return withParams(JSONf(`{"method":%v}`, s.Method), s.Params) }

// Check finds a bad pattern or name.
func (s Expect) Check() error { return cmp.Or(CheckPatterns(s.Params), CheckVariable(s.As)) }

// Play implements [Step].
func (s Expect) Play(ctx context.Context, r *Run) error {
	pattern, err := r.Expand(s.Pattern())
	if err != nil {
		return err
	}
	message, err := r.Take(ctx, pattern, s.Within)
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

// Answer is a step that responds to a request.
type Answer interface {
	Step
	// Answers gives the name of the request, or "" for the current one.
	Answers() string
}

// Claims tells what the steps answer: a pattern for each request that they expect and
// then answer, and whether they answer the request that they were started for.
func (s Steps) Claims() (patterns []JSON, answersOwn bool) {
	// Nothing says whether an expected message is a request, so an answer goes to the latest.
	expected := map[string]*Expect{}
	for step := range s.All() {
		switch step := step.(type) {
		case Expect:
			expected[""], expected[step.As] = &step, &step
		case Answer:
			if expect := expected[step.Answers()]; expect != nil {
				patterns = append(patterns, wildcarded(expect.Pattern()))
			} else if step.Answers() == "" {
				answersOwn = true
			}
		}
	}
	return patterns, answersOwn
}

// Reply answers a request with a result.
type Reply struct {
	Result JSON `yaml:"reply,required"`
	// To names an earlier request to answer in place of the current one.
	To string `yaml:"to"`
}

// Answers implements [Answer].
func (s Reply) Answers() string { return s.To }

// Play implements [Step].
func (s Reply) Play(_ context.Context, r *Run) error { return r.answer(s.To, "result", s.Result) }

// Fail answers a request with an error.
type Fail struct {
	Message string `yaml:"fail,required"`
	// Code is -32600 unless set.
	Code *int64 `yaml:"code"`
	Data JSON   `yaml:"data"`
	To   string `yaml:"to"`
}

// Answers implements [Answer].
func (s Fail) Answers() string { return s.To }

// Play implements [Step].
func (s Fail) Play(_ context.Context, r *Run) error {
	failure := JSONf(`{"code":%v,"message":%v}`, cmp.Or(s.Code, new(int64(jsonrpc.CodeInvalidRequest))), s.Message)
	if s.Data != "" {
		failure = failure.Merge(JSONf(`{"data":%v}`, s.Data))
	}
	return r.answer(s.To, "error", failure)
}

func (r *Run) answer(to, member string, template JSON) error {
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

// Notify sends a notification.
type Notify struct {
	Method string `yaml:"notify,required"`
	Params JSON   `yaml:"params"`
}

// Play implements [Step].
func (s Notify) Play(_ context.Context, r *Run) error {
	params, err := r.Expand(s.Params)
	if err != nil {
		return err
	}
	return r.Notify(s.Method, params)
}

// Send sends any JSON as a message.
type Send struct {
	Message JSON `yaml:"send,required"`
}

// Play implements [Step].
func (s Send) Play(_ context.Context, r *Run) error {
	message, err := r.Expand(s.Message)
	if err != nil {
		return err
	}
	return r.Send(message)
}

// Request sends a request and waits for its response. With neither Result nor Error,
// any response will do.
type Request struct {
	Method string `yaml:"request,required"`
	Params JSON   `yaml:"params"`
	// Envelope is laid over the message, to choose its id or to add a trace.
	Envelope JSON `yaml:"envelope"`
	// Result and Error are patterns for the response.
	Result JSON `yaml:"result"`
	Error  JSON `yaml:"error"`
	// As names a variable for the response or, until that is awaited, the request.
	As     string        `yaml:"as"`
	Within time.Duration `yaml:"within"`
	// NoWait goes on at once. [Await] can take the response later.
	NoWait bool `yaml:"no-wait"`
}

// Check finds a bad pattern or name, and options that exclude each other.
func (s Request) Check() error {
	if s.NoWait && (s.Result != "" || s.Error != "" || s.Within != 0) {
		return errors.New("with no-wait nothing sees the response; give result, error and within to an await step")
	}
	return s.await().Check()
}

func (s Request) await() Await {
	return Await{Name: s.As, Result: s.Result, Error: s.Error, Within: s.Within}
}

// Play implements [Step].
func (s Request) Play(ctx context.Context, r *Run) (err error) {
	for _, template := range []*JSON{&s.Params, &s.Envelope} {
		if *template, err = r.Expand(*template); err != nil {
			return err
		}
	}
	_, _, err = s.Exchange(ctx, r)
	return err
}

// Exchange is Play for a step that builds on this one. It expands no variable in what it
// sends. The response is empty with NoWait.
func (s Request) Exchange(ctx context.Context, r *Run) (request, response JSON, err error) {
	sent, err := r.Call(s.Method, s.Params, s.Envelope)
	if r.Name(s.As, sent); err == nil && !s.NoWait {
		response, err = s.await().Response(ctx, r, sent)
	}
	return sent.Message, response, err
}

// Await waits for the response to a named [Request], which then becomes the variable.
type Await struct {
	Name   string        `yaml:"await,required"`
	Result JSON          `yaml:"result"`
	Error  JSON          `yaml:"error"`
	Within time.Duration `yaml:"within"`
}

// Check finds a bad pattern or name, and options that exclude each other.
func (s Await) Check() error {
	if s.Result != "" && s.Error != "" {
		return errors.New("a response has a result or an error, not both")
	}
	return cmp.Or(CheckPatterns(s.Result, s.Error), CheckVariable(s.Name))
}

// Play implements [Step].
func (s Await) Play(ctx context.Context, r *Run) error {
	request, err := r.Named(s.Name)
	if err == nil && (request == nil || !request.IsRequest()) {
		err = fmt.Errorf("%q is not a request", s.Name)
	}
	if err == nil {
		_, err = s.Response(ctx, r, request)
	}
	return err
}

// Response is Play for a step that has the request at hand.
func (s Await) Response(ctx context.Context, r *Run, request *Message) (JSON, error) {
	var pattern JSON
	if s.Result != "" {
		pattern = JSONf(`{"result":%v,"error":null}`, s.Result)
	} else if s.Error != "" {
		pattern = JSONf(`{"error":%v}`, s.Error)
	}
	response, err := r.Response(ctx, request, pattern, s.Within)
	if err == nil && s.Name != "" {
		r.Set(s.Name, response)
	}
	return response, err
}
