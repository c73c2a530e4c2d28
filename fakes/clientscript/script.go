// Package clientscript plays a script as the client of a program: as the orchestrator of
// an exec server, or as the delegate of a code-mode host. The language is that of package
// script, with steps for connections, processes, cells and exported telemetry.
package clientscript

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/peerproof/peerproof/fakes/internal/engine"
	"github.com/peerproof/peerproof/fakes/internal/sealed"
	"github.com/peerproof/peerproof/fakes/script"
	"github.com/peerproof/peerproof/internal/text"
	"github.com/peerproof/peerproof/spec/execwire"
)

// defaultTimeout bounds each wait, unless the script or the step says otherwise.
const defaultTimeout = 10 * time.Second

// Script is what a client does and expects. It may be played any number of times.
type Script struct {
	document document
	role     role
}

// document is the file of a script.
type document struct {
	// Transport says how the program is started and reached.
	Transport string `yaml:"transport"`
	// Timeout bounds each wait whose step gives no time. It is 10s unless set.
	Timeout time.Duration `yaml:"timeout"`
	// Env is laid over the small environment that the program gets.
	Env map[string]string `yaml:"env"`
	// Steps are played in order.
	Steps script.Steps `yaml:"steps,required"`
}

// role is what differs between the two kinds of script.
type role struct {
	// opener is the verb that must come first.
	opener           string
	transports       map[string]transport
	defaultTransport string
	// telemetryArgs are appended for a script that looks at telemetry.
	telemetryArgs []string
	language      engine.Language
}

type transport struct {
	args []string
	// scheme is that of the address which the program announces. It is empty on stdio.
	scheme string
}

func (r role) checkTransport(name string) error {
	return text.CheckName("transport", cmp.Or(name, r.defaultTransport), slices.Sorted(maps.Keys(r.transports)))
}

type step = sealed.Step

func languageOf(own ...engine.Verb) engine.Language {
	return append(own, engine.ReplyVerb, engine.FailVerb, engine.AwaitVerb, engine.SleepVerb,
		engine.Define(use.play, nil),
		engine.Define(drop.play, nil),
		engine.Define(trace.play, trace.check),
		engine.Define(span.play, span.check),
		engine.Define(logRecord.play, logRecord.check),
		engine.Define(stop.play, stop.check),
		engine.Define(notExported.play, notExported.check),
	)
}

func (r role) parse(name string, data []byte) (*Script, error) {
	var s document
	file, err := r.language.Parse(name, data, &s)
	if err != nil {
		return nil, err
	}
	if err := r.checkTransport(s.Transport); err != nil {
		return nil, file.At(err, "transport")
	}
	if len(s.Steps) == 0 || engine.VerbOf(s.Steps[0]) != r.opener {
		return nil, file.At(errors.New(`the first step must be "`+r.opener+`: NAME"`), "steps", "0")
	}
	if err := cmp.Or(engine.CheckEach(s.Steps, (&outline{}).add), engine.CheckEach(s.Steps, engine.VariablesOf(s.Steps, "env", "work").Check)); err != nil {
		return nil, err
	}
	return &Script{s, r}, nil
}

// outline follows a script without playing it, to find steps that are out of order.
type outline struct {
	connections, requests, processes []string
	flushed                          bool
	// otherProcesses is set once a step may have started one under an id that we cannot tell.
	otherProcesses bool
}

// outlined is a step whose place in the script can be wrong, or that makes a place for others.
type outlined interface{ outline(*outline) error }

func (o *outline) add(step script.Step) error {
	switch step := step.(type) {
	case outlined:
		return step.outline(o)
	case start:
		o.processes = append(o.processes, step.ProcessID)
		o.otherProcesses = o.otherProcesses || strings.Contains(step.ProcessID, "${") || step.Params.Get("processId") != ""
	case stop:
		o.flushed = step.How == stdinEnd || step.How == "sigterm"
	case script.Request:
		o.requests = append(o.requests, step.As)
		o.otherProcesses = o.otherProcesses || step.Method == execwire.MethodStart || step.Method == execwire.MethodInitialize
	case script.Send, script.Write:
		o.otherProcesses = true
	case script.Await:
		return text.CheckName("request", step.Name, slices.DeleteFunc(slices.Clone(o.requests), func(name string) bool { return name == "" }))
	}
	return nil
}

func (o *outline) open(name string) error {
	if name == "" || slices.Contains(o.connections, name) {
		return errors.New("each one needs a name of its own")
	}
	o.connections = append(o.connections, name)
	return engine.CheckVariable(name)
}

func (o *outline) refer(name string) error { return text.CheckName("connection", name, o.connections) }

// referToProcess keeps a slip in an id from being blamed on the server.
func (o *outline) referToProcess(id string) error {
	if o.otherProcesses || strings.Contains(id, "${") {
		return nil
	}
	return text.CheckName("process", id, o.processes)
}

func (s document) looksAtTelemetry() bool {
	for step := range engine.All(s.Steps) {
		switch step.(type) {
		case span, logRecord, notExported:
			return true
		}
	}
	return false
}
