// Package gate is `peerproof collect`: it runs a command against a collector, or
// serves until it is stopped, and judges whether forbidden text was exported.
package gate

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/peerproof/peerproof/collector"
	"github.com/peerproof/peerproof/internal/atomicfile"
	"github.com/peerproof/peerproof/internal/text"
)

// Verdict is the outcome of [Run], and the exit status of the command.
type Verdict int

// The verdicts. A leak outranks every other trouble.
const (
	// Clean means that telemetry arrived and held no secret.
	Clean Verdict = 0
	// Leaked means that a secret was exported.
	Leaked Verdict = 1
	// Unproven means that nothing was found, but that this proves nothing.
	Unproven Verdict = 2
)

// Options say what to run and what to look for.
type Options struct {
	Forbid Forbidden
	// Command is run with {endpoint} in its arguments replaced. With none, Run
	// serves until its context ends.
	Command []string
	// Require names signals that must each have arrived. Otherwise any one will do.
	Require []collector.Signal
	// Show writes the live view to Stderr while a command runs.
	Show bool
	// Save, if set, is a file for what arrived, as OTLP JSON without the secrets.
	Save      string
	Collector collector.Options

	// The streams are the command's. Run writes its findings to Stderr and, if there
	// is no command, its address and the live view to Stdout.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// run is one use of the gate.
type run struct {
	Options
	secrets   []collector.Secret
	locator   *collector.Locator
	collector *collector.Collector
	// doubts are the reasons why finding nothing would prove nothing.
	doubts []error
}

// Run runs the gate and explains its verdict, errors included, on Stderr. Nothing
// that it writes holds a secret; the command's own output passes as it is.
func Run(ctx context.Context, options Options) Verdict {
	r := run{Options: options}
	if err := r.start(); err != nil {
		r.say(err.Error())
		return Unproven
	}
	watched := make(chan error, 1)
	go func() { watched <- r.watch() }()
	if len(r.Command) == 0 {
		<-ctx.Done()
	} else {
		r.doubt(r.runCommand(ctx))
	}
	r.collector.Close()
	if err := <-watched; err != nil {
		r.say("the live view stopped: " + err.Error())
	}
	return r.judge()
}

func (r *run) start() (err error) {
	r.secrets, err = r.Forbid.secrets()
	r.locator, _ = collector.NewLocator(r.secrets...) // Their sizes have been checked.
	if err != nil {
		return err
	}
	for _, signal := range r.Require {
		if err := text.CheckName("signal", signal, []collector.Signal{collector.Logs, collector.Traces, collector.Metrics}); err != nil {
			return err
		}
	}
	if r.Save != "" {
		if r.Forbid.readsFile(r.Save) {
			return fmt.Errorf("%s holds the secrets; save to another file", r.Save)
		}
		if err := atomicfile.Check(r.Save); err != nil {
			return err
		}
	}
	r.collector, err = collector.New(r.Collector)
	return err
}

func (r *run) watch() error {
	switch {
	case len(r.Command) == 0:
		fmt.Fprintln(r.Stdout, r.collector.URL())
		r.say("collecting OTLP over HTTP and gRPC; stop with Ctrl-C")
		return r.collector.Watch(r.Stdout, r.secrets...)
	case r.Show:
		return r.collector.Watch(r.Stderr, r.secrets...)
	default:
		return nil
	}
}

func (r *run) doubt(reason error) {
	if reason != nil {
		r.doubts = append(r.doubts, reason)
	}
}

func (r *run) judge() Verdict {
	leaks, err := r.collector.Leaks(r.secrets...)
	r.doubt(err)
	r.checkPresence()
	r.doubt(r.save())

	// A leak in a long list would otherwise fill the screen.
	const mostListed = 100
	for _, leak := range leaks[:min(len(leaks), mostListed)] {
		r.say(leak.String())
	}
	r.noteRefusals()
	for _, reason := range r.doubts {
		r.say(reason.Error())
	}
	received := fmt.Sprintf("%s, %s and %s", text.Count(r.collector.Count(collector.Logs), "log record"),
		text.Count(r.collector.Count(collector.Traces), "span"), text.Count(r.collector.Count(collector.Metrics), "metric"))
	switch {
	case len(leaks) > 0:
		r.say(fmt.Sprintf("FAIL: %s in %s", text.Count(len(leaks), "leak"), received))
		return Leaked
	case len(r.doubts) > 0:
		r.say("no verdict; received " + received)
		return Unproven
	case len(r.secrets) == 0:
		r.say("received " + received + "; no text was forbidden")
	default:
		r.say(fmt.Sprintf("ok: no leak of %s in %s", text.Count(len(r.secrets), "secret"), received))
	}
	return Clean
}

func (r *run) checkPresence() {
	for _, signal := range r.Require {
		if r.collector.Count(signal) == 0 {
			r.doubt(fmt.Errorf("no %s were exported", signal))
		}
	}
	onlyLooking := len(r.Command) == 0 && len(r.secrets) == 0
	if !onlyLooking && r.collector.Count(collector.Logs)+r.collector.Count(collector.Traces)+r.collector.Count(collector.Metrics) == 0 {
		r.doubt(errors.New("nothing was exported; the program must flush before it exits, and if it ignores " +
			endpointVariable + ", as Codex does, it needs {endpoint} in an argument"))
	}
}

// noteRefusals counts an export that could not be decoded as a doubt: only its raw
// bytes were searched, and an exporter may give up after a refusal.
func (r *run) noteRefusals() {
	told := map[string]bool{}
	for _, request := range r.collector.Requests() {
		if request.Problem == "" || told[request.Problem] || (request.Signal == "" && len(request.Body) == 0) {
			continue
		}
		told[request.Problem] = true
		r.doubt(fmt.Errorf("an export was refused with %d: %s", request.Status, request.Problem))
	}
}

func (r *run) save() error {
	if r.Save == "" {
		return nil
	}
	var data bytes.Buffer
	if err := r.collector.WriteJSON(&data, r.secrets...); errors.Is(err, collector.ErrLeftOut) {
		r.say(r.Save + ": " + err.Error())
	} else if err != nil {
		return err
	}
	// Telemetry can hold private text that nobody thought to forbid.
	return atomicfile.Write(r.Save, data.Bytes(), 0o600)
}

// say is the one way to Stderr. A path or a command name can hold a secret too.
func (r *run) say(message string) {
	fmt.Fprintln(r.Stderr, "peerproof:", text.Printable(r.locator.Withhold(message)))
}
