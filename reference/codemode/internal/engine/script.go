package engine

import (
	"context"
	_ "embed" // For the prelude.
	"encoding/json"
	"errors"
	"math"
	"strings"
	"time"

	"modernc.org/quickjs"
)

const (
	moduleName = "exec_main.mjs"
	// The engine needs room for its own library, and to make an exception.
	minHeapBytes = 1 << 20
	outOfMemory  = "RangeError: out of memory"
	// ExecutePendingJobs gives up, with an error, after this many.
	jobsPerDrain = 1 << 20
)

//go:embed prelude.js
var preludeSource string

// script is one cell: a fresh engine and its event loop.
type script struct {
	host *link
	vm   *quickjs.VM
	// enter is the prelude's one function for us to call.
	enter   quickjs.Value
	born    time.Time
	heap    uintptr
	answers []Message
	taken   int
	// verdict is set once the module has settled.
	verdict *Message
}

// newScript compiles the prelude into bytecode at its first call.
func newScript(host *link, bytecode *[]byte) (s *script, err error) {
	s = &script{host: host, born: time.Now()}
	if s.vm, err = quickjs.NewVM(); err != nil {
		return nil, err
	}
	if *bytecode == nil {
		if *bytecode, err = s.vm.Compile(preludeSource, quickjs.EvalGlobal); err != nil {
			return nil, err
		}
	}
	if err := s.vm.RegisterHostFunc("host", s.serveCall); err != nil {
		return nil, err
	}
	s.enter, err = s.vm.EvalBytecodeValue(*bytecode)
	return s, err
}

func (s *script) close() error {
	s.enter.Free()
	return s.vm.Close()
}

func (s *script) call(args ...any) (any, error) { return s.enter.Call(quickjs.UndefinedValue, args...) }

func (s *script) run(job *Job) {
	err := s.begin(job)
	for err == nil {
		if err = s.drain(); err != nil || s.verdict != nil {
			break
		}
		err = s.turn()
	}
	if err != nil && s.verdict == nil {
		// The prelude catches what scripts throw, so only the engine's own allocations fail here.
		s.verdict = &Message{Kind: Done, Failed: true, Text: outOfMemory}
	}
	// A worker that has filled its heap would keep the pages.
	s.verdict.Spent = err != nil || strings.HasPrefix(s.verdict.Text, outOfMemory)
	s.host.send(*s.verdict)
}

// begin runs the module up to its first await. Importing it is what gives it its name.
func (s *script) begin(job *Job) error {
	if len(job.Tools) > 0 {
		tools, _ := json.Marshal(job.Tools) // Strings always marshal.
		if _, err := s.call("define", string(tools)); err != nil {
			return err
		}
	}
	var loaded bool
	var refused *string
	s.vm.SetModuleLoader(
		func(*quickjs.VM, string) (string, error) { return job.Source, nil },
		func(_ *quickjs.VM, _, name string) (string, error) {
			if loaded {
				refused = &name
				return "", errors.New("unsupported import in exec")
			}
			loaded = true
			return name, nil
		})
	s.heap = uintptr(min(max(job.HeapBytes, minHeapBytes), math.MaxInt))
	s.vm.SetMemoryLimit(s.heap)
	module, err := s.vm.EvalValue(`import "`+moduleName+`"`, quickjs.EvalModule)
	if thrown, ok := errors.AsType[*quickjs.Error](err); ok && thrown.Name != "" {
		s.verdict = &Message{Kind: Done, Failed: true, Text: strings.TrimSpace(thrown.Error() + "\n" + thrown.Stack)}
		if refused != nil {
			s.verdict.Text = "Unsupported import in exec: " + *refused
		}
		return nil
	} else if err != nil {
		return err
	}
	defer module.Free()
	_, err = s.call("watch", module)
	return err
}

func (s *script) drain() error {
	for {
		if ran, err := s.vm.ExecutePendingJobs(); ran < jobsPerDrain {
			return err
		}
	}
}

// turn gives the script a timer that is due, or an answer, and otherwise waits for one.
func (s *script) turn() error {
	if len(s.answers) > 0 {
		answer := s.answers[0]
		s.answers, s.taken = s.answers[1:], s.taken+1
		_, err := s.call("answer", answer.ID, answer.Failed, answer.Text, answer.MCP)
		return err
	}
	result, err := s.call("tick")
	if err != nil {
		return err
	}
	ctx, millis := context.Background(), number(result)
	if millis >= 0 {
		// With no time to wait, this still collects the answers, so timers cannot starve them.
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Duration(millis*float64(time.Millisecond)))
		defer cancel()
	}
	if millis != 0 {
		s.host.send(Message{Kind: Idle, ID: s.taken, Timers: millis > 0})
	}
	s.answers = s.host.inbox.Take(ctx)
	return nil
}
