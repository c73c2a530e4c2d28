package clientscript

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/peerproof/peerproof/collector"
	"github.com/peerproof/peerproof/fakes/internal/engine"
	"github.com/peerproof/peerproof/fakes/script"
	"github.com/peerproof/peerproof/fakes/transcript"
	"github.com/peerproof/peerproof/internal/text"
	"github.com/peerproof/peerproof/spec/execwire"
)

// Program is what a script is played against. It has a Command or a URL.
type Program struct {
	// Command is started with a private home and a collector, and gets the --listen
	// arguments of the transport appended. All that it starts is killed at the end.
	Command []string
	// Transport replaces the script's.
	Transport string

	// URL is that of a program that is already up, and Token its bearer token.
	URL, Token string
	// Collector is the HOST:PORT that such a program exports to, where we listen.
	Collector string
	// Workdir is a folder on its side. It is /tmp unless set.
	Workdir string

	// Transcript, if set, gets all that passed.
	Transcript *transcript.Transcript
}

// Unmet is the error of a script that was played, and whose program did not do as it says.
type Unmet struct {
	// Step names the step and tells how it failed.
	Step error
	// Evidence is the end of the transcript and of the program's stderr.
	Evidence string
}

func (u *Unmet) Error() string { return text.Printable(u.Step.Error() + "\n" + u.Evidence) }

// unplayable is a step's error that is no verdict on the program.
type unplayable struct{ error }

// stage is one playing of a script. Only the steps' goroutine changes it.
type stage struct {
	Program
	transport transport
	timeout   time.Duration
	collector *collector.Collector
	// process is nil for a program that is already up.
	process *process
	work    string

	connections map[string]*connection
	current     *connection
	// host is the one connection that a delegate's sessions share on stdio.
	host codeHost
	// taken are the exported records that a step has matched.
	taken map[string]bool

	// lifetime ends before the connections are closed and the tasks awaited.
	lifetime context.Context
	tasks    sync.WaitGroup
}

// connection is an orchestrator's connection or a delegate's session.
type connection struct {
	peer  *engine.Peer
	close func()
	exec  *execConnection
	code  *codeSession
}

func stageOf(r *engine.Run) *stage { return r.Fake.(*stage) }

// Play plays the script. The error is an [*Unmet] if the program did not do as it says.
func (s *Script) Play(ctx context.Context, program Program) error {
	return s.document.play(ctx, s.role, program)
}

func (s document) play(ctx context.Context, r role, program Program) error {
	program.Transport = cmp.Or(program.Transport, s.Transport, r.defaultTransport)
	if err := r.checkTransport(program.Transport); err != nil {
		return err
	}
	switch {
	case (program.URL == "") == (len(program.Command) == 0):
		return errors.New("a script is played against either a command or a URL")
	case program.URL != "" && program.Collector == "" && s.looksAtTelemetry():
		return errors.New("the script looks at telemetry, so it needs the address that the program exports to: --collector HOST:PORT")
	}
	program.Transcript = cmp.Or(program.Transcript, transcript.New())
	received, err := collector.New(collector.Options{Address: program.Collector})
	if err != nil {
		return err
	}
	defer received.Close()

	lifetime, end := context.WithCancel(ctx)
	st := &stage{
		Program: program, transport: r.transports[program.Transport], timeout: cmp.Or(s.Timeout, defaultTimeout),
		collector: received, work: cmp.Or(program.Workdir, "/tmp"),
		connections: map[string]*connection{}, taken: map[string]bool{}, lifetime: lifetime,
	}
	defer st.strike(end)
	if program.URL == "" {
		args := st.transport.args
		if s.looksAtTelemetry() {
			args = append(args[:len(args):len(args)], r.telemetryArgs...)
		}
		if err := st.launch(ctx, args, s.Env); err != nil {
			return err
		}
	}
	return st.conclude(st.newRun(r.language).Play(ctx, s.Steps))
}

func (st *stage) newRun(language engine.Language) *engine.Run {
	env := map[string]string{}
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		env[name] = value
	}
	run := &engine.Run{Session: engine.NewSession(engine.Options{Language: language, Timeout: st.timeout}), Fake: st}
	run.Set("env", script.JSONOf(env))
	run.Set("work", script.JSONOf(map[string]string{"path": st.work, "uri": string(execwire.FileURIOf(st.work))}))
	return run
}

func (st *stage) conclude(err error) error {
	failed, isStep := errors.AsType[*engine.StepError](err)
	if !isStep {
		return err
	}
	if _, noVerdict := errors.AsType[unplayable](err); noVerdict {
		return errors.New(strings.TrimSpace(failed.Error() + "\n" + st.process.describe()))
	}
	const shownLines, shownBytes = 12, 240
	entries := st.Transcript.Entries()
	var lines []string
	for _, entry := range entries[max(0, len(entries)-shownLines):] {
		lines = append(lines, text.Clip(entry.String(), shownBytes))
	}
	return &Unmet{Step: failed, Evidence: strings.TrimSpace(text.Field("wire", strings.Join(lines, "\n")) + "\n" + st.process.describe())}
}

func (st *stage) strike(end func()) {
	end()
	for _, c := range st.connections {
		c.close()
	}
	if st.host != nil {
		st.host.Close()
	}
	if st.process != nil {
		st.process.Close()
	}
	st.tasks.Wait()
}

// within bounds the wait of one step.
func (st *stage) within(ctx context.Context, own time.Duration) (context.Context, func()) {
	wait := cmp.Or(own, st.timeout)
	return context.WithTimeoutCause(ctx, wait, fmt.Errorf("%v passed", wait))
}

func (st *stage) header() http.Header {
	if st.Token == "" {
		return nil
	}
	return http.Header{"Authorization": {"Bearer " + st.Token}}
}

func (st *stage) add(r *engine.Run, name string, c *connection) {
	st.connections[name], st.current, r.Peer = c, c, c.peer
}

// use makes the steps that follow talk on an earlier connection or session.
type use struct {
	Name string `yaml:"use,required"`
	step
}

func (s use) outline(o *outline) error { return o.refer(s.Name) }

func (s use) play(_ context.Context, r *engine.Run) error {
	st := stageOf(r)
	st.add(r, s.Name, st.connections[s.Name])
	return nil
}

// drop ends a connection at once, as a broken network does.
type drop struct {
	Name string `yaml:"drop,required"`
	step
}

func (s drop) outline(o *outline) error { return o.refer(s.Name) }

func (s drop) play(ctx context.Context, r *engine.Run) error {
	err := r.Flush(ctx)
	stageOf(r).connections[s.Name].close()
	return err
}
