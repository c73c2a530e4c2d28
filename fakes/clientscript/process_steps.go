package clientscript

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/peerproof/peerproof/fakes/internal/engine"
	"github.com/peerproof/peerproof/fakes/orchestrator"
	"github.com/peerproof/peerproof/fakes/script"
	"github.com/peerproof/peerproof/internal/text"
	"github.com/peerproof/peerproof/spec/execwire"
	"github.com/peerproof/peerproof/spec/jsonrpc"
)

// start starts a process with that id, in the work folder, and wants the server to confirm it.
type start struct {
	ProcessID string   `yaml:"start,required"`
	Argv      []string `yaml:"argv,required"`
	// Params is laid over the params of process/start.
	Params script.JSON   `yaml:"params"`
	Within time.Duration `yaml:"within"`
	step
}

func (s start) play(ctx context.Context, r *engine.Run) error {
	path := "/usr/local/bin:/usr/bin:/bin"
	if stageOf(r).process != nil {
		path = os.Getenv("PATH")
	}
	params := script.JSONf(`{"processId":%v,"argv":%v,"cwd":"${work.uri}","env":{"PATH":%v},"tty":false,"pipeStdin":true}`,
		s.ProcessID, s.Argv, script.Literal(path))
	return engine.PlayRequest(ctx, r, script.Request{Method: execwire.MethodStart, Params: params.Merge(s.Params), Result: `{}`, Within: s.Within})
}

// input writes to the stdin of a process, and wants the server to accept it.
type input struct {
	ProcessID string        `yaml:"input,required"`
	Data      script.Bytes  `yaml:"data,required"`
	Within    time.Duration `yaml:"within"`
	step
}

func (s input) outline(o *outline) error { return o.referToProcess(s.ProcessID) }

func (s input) play(ctx context.Context, r *engine.Run) error {
	data, err := r.ExpandText(string(s.Data))
	if err != nil {
		return err
	}
	params := script.JSONOf(execwire.WriteParams{ProcessID: s.ProcessID, Data: []byte(data), WriteID: rand.Text()})
	return engine.PlayRequest(ctx, r, script.Request{Method: execwire.MethodWrite, Params: params, Result: `{"status":"accepted"}`, Within: s.Within})
}

// output waits until a process has written a text, on any stream.
type output struct {
	ProcessID string        `yaml:"output,required"`
	Contains  script.Bytes  `yaml:"contains,required"`
	Within    time.Duration `yaml:"within"`
	step
}

func (s output) outline(o *outline) error { return o.referToProcess(s.ProcessID) }

func (s output) play(ctx context.Context, r *engine.Run) error {
	want, err := r.ExpandText(string(s.Contains))
	if err != nil {
		return err
	}
	found := func(n orchestrator.Notified) bool { return strings.Contains(n.Output(), want) }
	got, err := follow(ctx, r, s.ProcessID, s.Within, found)
	if found(got) && err == nil {
		return nil
	}
	return fmt.Errorf("%w\n%s\n%s", cmp.Or(err, errors.New("the process closed without that output")),
		text.Field("expected", quoted(want)), text.Field("output", quoted(got.Output())))
}

func quoted(output string) string { return fmt.Sprintf("%q", text.Clip(output, 300)) }

// finish waits until a process has closed, and compares all its output and its exit code.
type finish struct {
	ProcessID string `yaml:"finish,required"`
	// Stdout is all that it wrote to stdout, or to its terminal.
	Stdout   *script.Bytes `yaml:"stdout"`
	Stderr   *script.Bytes `yaml:"stderr"`
	ExitCode *int64        `yaml:"exit-code"`
	// As names a variable with stdout, stderr and exitCode.
	As     string        `yaml:"as" variable:"sets"`
	Within time.Duration `yaml:"within"`
	step
}

func (s finish) check() error { return engine.CheckVariable(s.As) }

func (s finish) outline(o *outline) error { return o.referToProcess(s.ProcessID) }

func (s finish) play(ctx context.Context, r *engine.Run) error {
	got, err := follow(ctx, r, s.ProcessID, s.Within, func(orchestrator.Notified) bool { return false })
	if err != nil {
		return fmt.Errorf("the process has not closed: %w\n%s", err, text.Field("output", quoted(got.Output())))
	}
	stdout, stderr, code := got.Output(execwire.Stdout, execwire.PTY), got.Output(execwire.Stderr), int64(got.Exits[0].ExitCode)
	var differences []string
	for _, stream := range []struct {
		name string
		want *script.Bytes
		got  string
	}{{"stdout", s.Stdout, stdout}, {"stderr", s.Stderr, stderr}} {
		if stream.want == nil {
			continue
		}
		want, err := r.ExpandText(string(*stream.want))
		if err != nil {
			return err
		}
		if want != stream.got {
			differences = append(differences, stream.name+compare(want, stream.got))
		}
	}
	if s.ExitCode != nil && *s.ExitCode != code {
		differences = append(differences, fmt.Sprintf("exit-code: expected %d, got %d", *s.ExitCode, code))
	}
	if differences != nil {
		return errors.New(text.Field("differs", strings.Join(differences, "\n")))
	}
	if s.As != "" {
		r.Set(s.As, script.JSONf(`{"stdout":%v,"stderr":%v,"exitCode":%v}`, stdout, stderr, code))
	}
	return nil
}

// compare leaves out a long common start, which would hide the difference.
func compare(want, got string) string {
	const lead = 80
	same := 0
	for same < min(len(want), len(got)) && want[same] == got[same] {
		same++
	}
	if from := same - lead; from > 0 {
		return fmt.Sprintf(" from byte %d: expected %s, got %s", from, quoted(want[from:]), quoted(got[from:]))
	}
	return fmt.Sprintf(": expected %s, got %s", quoted(want), quoted(got))
}

// follow takes in a process's output until it is enough, or the process has closed.
func follow(ctx context.Context, r *engine.Run, id string, within time.Duration, enough func(orchestrator.Notified) bool) (orchestrator.Notified, error) {
	id, err := r.ExpandText(id)
	if err = cmp.Or(err, r.Flush(ctx)); err != nil {
		return orchestrator.Notified{}, err
	}
	st := stageOf(r)
	ctx, cancel := st.within(ctx, within)
	defer cancel()
	if st.current.exec.resumed {
		return readRetained(ctx, r, id, enough)
	}
	return st.current.exec.Process(id).Await(ctx, func(n orchestrator.Notified) bool { return n.Complete() || enough(n) })
}

// readRetained serves after a resume, since missed notifications are not sent again.
func readRetained(ctx context.Context, r *engine.Run, id string, enough func(orchestrator.Notified) bool) (got orchestrator.Notified, _ error) {
	for after := uint64(0); ctx.Err() == nil; {
		params := script.JSONf(`{"processId":%v,"afterSeq":%v,"waitMs":200}`, id, after)
		_, response, err := r.Exchange(ctx, script.Request{Method: execwire.MethodRead, Params: params, Result: `{}`})
		var read execwire.ReadResult
		if err == nil {
			err = jsonrpc.Decode([]byte(response.Get("result")), &read)
		}
		if err != nil {
			return got, err
		}
		got.Chunks, after = append(got.Chunks, read.Chunks...), max(read.NextSeq, 1)-1
		if read.Closed && len(read.Chunks) == 0 && read.ExitCode != nil {
			got.Exits = []execwire.Exited{{ExitCode: *read.ExitCode}}
			return got, nil
		}
		if enough(got) {
			return got, nil
		}
	}
	return got, context.Cause(ctx)
}
