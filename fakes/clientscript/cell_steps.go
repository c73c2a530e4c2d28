package clientscript

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/peerproof/peerproof/fakes/internal/engine"
	"github.com/peerproof/peerproof/fakes/script"
	"github.com/peerproof/peerproof/spec/codewire"
)

// operation holds the options of a step that gets an outcome.
type operation struct {
	// Result is a pattern for the outcome: state, texts, items, error, cell and missing.
	Result script.JSON `yaml:"result"`
	// Error is a pattern for the host's refusal: code and message.
	Error script.JSON `yaml:"error"`
	// As names a variable for the response, and the request that await waits for.
	As     string        `yaml:"as" variable:"sets"`
	Within time.Duration `yaml:"within"`
	// NoWait goes on at once, so that the steps can answer tool calls. Await takes the outcome.
	NoWait bool `yaml:"no-wait"`
	// MaxOutputTokens is the budget, if the session truncates.
	MaxOutputTokens *int64 `yaml:"max-output-tokens"`
}

func (o operation) check() error {
	if o.MaxOutputTokens != nil && *o.MaxOutputTokens < 0 {
		return errors.New("max-output-tokens must not be negative")
	}
	return engine.CheckRequest(script.Request{Result: o.Result, Error: o.Error, As: o.As, Within: o.Within, NoWait: o.NoWait})
}

func (o operation) outline(whole *outline) error { return whole.add(script.Request{As: o.As}) }

func (o operation) budget() *uint64 {
	if o.MaxOutputTokens == nil {
		return nil
	}
	return new(uint64(*o.MaxOutputTokens))
}

// perform runs the call beside the steps, and gives them its outcome as a response.
func (o operation) perform(ctx context.Context, r *engine.Run, method string, call func() (codewire.Outcome, error)) error {
	request, err := r.Call(method, "", "")
	if err != nil {
		return err
	}
	r.Name(o.As, request)
	st := stageOf(r)
	session, id := st.current.code, request.Message.Get("id")
	st.tasks.Go(func() {
		outcome, err := call()
		if err != nil {
			refusal, _ := errors.AsType[*codewire.Error](err)
			session.receive(`{"id":%v,"error":{"code":%v,"message":%v}}`, id, cmp.Or(refusal, &codewire.Error{Code: codes.Unknown}).Code.String(), err.Error())
			return
		}
		session.receive(`{"id":%v,"result":{"state":%v,"texts":%v,"error":%v,"cell":%v,"missing":%v,"items":%v}}`,
			id, outcome.State, outcome.Texts(), outcome.Error, outcome.CellID, outcome.Missing, outcome.Items)
	})
	if o.NoWait {
		return nil
	}
	if o.Error == "" && o.Result == "" {
		o.Result = `{"error":null,"missing":false}`
	}
	_, err = r.AwaitResponse(ctx, script.Await{Name: o.As, Result: o.Result, Error: o.Error, Within: o.Within}, request)
	return err
}

// execute runs JavaScript as a cell. The source is sent as it is, with no variable expanded.
type execute struct {
	Source string `yaml:"execute,required" variable:"never"`
	// Tools are the names of function tools that the cell may call.
	Tools []string `yaml:"tools"`
	// FreeformTools take a string in place of an object.
	FreeformTools []string `yaml:"freeform-tools"`
	// Cell names a variable for the cell's id.
	Cell   string `yaml:"cell" variable:"sets"`
	CallID string `yaml:"call-id"`
	// Yield bounds the first observation.
	Yield *time.Duration `yaml:"yield"`
	operation
	step
}

func (s execute) check() error { return cmp.Or(engine.CheckVariable(s.Cell), s.operation.check()) }

func (s execute) request() codewire.ExecuteRequest {
	request := codewire.ExecuteRequest{CallID: cmp.Or(s.CallID, "call-1"), Source: s.Source, YieldTime: s.Yield, MaxOutputTokens: s.budget()}
	declare := func(kind codewire.ToolKind, names []string) {
		for _, name := range names {
			request.Tools = append(request.Tools, codewire.Tool{Name: name, ToolName: codewire.ToolName{Name: name}, Kind: kind})
		}
	}
	declare(codewire.Function, s.Tools)
	declare(codewire.Freeform, s.FreeformTools)
	return request
}

func (s execute) play(ctx context.Context, r *engine.Run) error {
	st := stageOf(r)
	session, cellContext := st.current.code, traced(st.lifetime, r)
	var execution codewire.Execution
	var refusal error
	started := make(chan struct{})
	// The cell outlives this step, so the step's deadline must not be its context.
	st.tasks.Go(func() {
		defer close(started)
		execution, refusal = session.Execute(cellContext, s.request(), session)
	})
	patience, cancel := st.within(ctx, s.Within)
	defer cancel()
	select {
	case <-started:
	case <-patience.Done():
		return fmt.Errorf("the host has not started the cell: %w", context.Cause(patience))
	}
	if refusal != nil {
		execution.Outcome = func() (codewire.Outcome, error) { return codewire.Outcome{}, refusal }
	} else if s.Cell != "" {
		r.Set(s.Cell, script.JSONOf(execution.CellID))
	}
	return s.perform(ctx, r, "execute", execution.Outcome)
}

// wait observes the cell with that id again.
type wait struct {
	Cell string `yaml:"wait,required"`
	// Yield bounds the observation. It is 10s unless set.
	Yield *time.Duration `yaml:"yield"`
	operation
	step
}

func (s wait) play(ctx context.Context, r *engine.Run) error {
	cell, err := r.ExpandText(s.Cell)
	if err != nil {
		return err
	}
	session, lifetime := stageOf(r).current.code, traced(stageOf(r).lifetime, r)
	request := codewire.WaitRequest{CellID: cell, YieldTime: *cmp.Or(s.Yield, new(10*time.Second)), MaxOutputTokens: s.budget()}
	return s.perform(ctx, r, "wait", func() (codewire.Outcome, error) { return session.Wait(lifetime, request) })
}

// terminate stops the cell with that id.
type terminate struct {
	Cell string `yaml:"terminate,required"`
	operation
	step
}

func (s terminate) play(ctx context.Context, r *engine.Run) error {
	cell, err := r.ExpandText(s.Cell)
	if err != nil {
		return err
	}
	session, lifetime := stageOf(r).current.code, traced(stageOf(r).lifetime, r)
	request := codewire.TerminateRequest{CellID: cell, MaxOutputTokens: s.budget()}
	return s.perform(ctx, r, "terminate", func() (codewire.Outcome, error) { return session.Terminate(lifetime, request) })
}

// shutdown ends a session and its cells.
type shutdown struct {
	Name   string        `yaml:"shutdown,required"`
	Within time.Duration `yaml:"within"`
	step
}

func (s shutdown) outline(o *outline) error { return o.refer(s.Name) }

func (s shutdown) play(ctx context.Context, r *engine.Run) error {
	st := stageOf(r)
	ctx, cancel := st.within(ctx, s.Within)
	defer cancel()
	return st.connections[s.Name].code.Shutdown(traced(ctx, r))
}
