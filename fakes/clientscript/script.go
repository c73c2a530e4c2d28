// Package clientscript plays a script as the client of a program: as the orchestrator of
// an exec server, or as the delegate of a code-mode host. The language is that of package
// script, with steps for connections, processes, cells and exported telemetry.
package clientscript

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/peerproof/peerproof/fakes/script"
	"github.com/peerproof/peerproof/internal/datafile"
	"github.com/peerproof/peerproof/internal/text"
)

// DefaultTimeout bounds each wait, unless the script or the step says otherwise.
const DefaultTimeout = 10 * time.Second

// Script is what a client does and expects.
type Script struct {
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
}

type transport struct {
	args []string
	// scheme is that of the address which the program announces. It is empty on stdio.
	scheme string
}

func (r role) checkTransport(name string) error {
	return text.CheckName("transport", cmp.Or(name, r.defaultTransport), slices.Sorted(maps.Keys(r.transports)))
}

func sharedVerbs(own ...script.Step) []script.Step {
	return append(own, script.Reply{}, script.Fail{}, script.Await{}, script.Sleep{},
		use{}, drop{}, trace{}, span{}, logRecord{}, stop{}, notExported{})
}

// load reads a file into the document, of which s is the content.
func (s *Script) load(path string, document script.Document, r role) error {
	file, err := datafile.Load(path, script.Version, document)
	if err != nil {
		return err
	}
	if err := r.checkTransport(s.Transport); err != nil {
		return file.At(err, "transport")
	}
	if len(s.Steps) == 0 || script.Verb(s.Steps[0]) != r.opener {
		return file.At(errors.New(`the first step must be "`+r.opener+`: NAME"`), "steps", "0")
	}
	return s.Steps.Check((&outline{}).add)
}

// outline follows a script without playing it, to find steps that are out of order.
type outline struct {
	connections, requests []string
	flushed               bool
}

// outlined is a step whose place in the script can be wrong, or that makes a place for others.
type outlined interface{ outline(*outline) error }

func (o *outline) add(step script.Step) error {
	switch step := step.(type) {
	case outlined:
		return step.outline(o)
	case stop:
		o.flushed = step.How == stdinEnd || step.How == "sigterm"
	case script.Request:
		o.requests = append(o.requests, step.As)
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
	return script.CheckVariable(name)
}

func (o *outline) refer(name string) error { return text.CheckName("connection", name, o.connections) }

func (s Script) looksAtTelemetry() bool {
	for step := range s.Steps.All() {
		switch step.(type) {
		case span, logRecord, notExported:
			return true
		}
	}
	return false
}
