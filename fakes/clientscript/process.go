package clientscript

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/peerproof/peerproof/fakes/internal/engine"
	"github.com/peerproof/peerproof/internal/launchenv"
	"github.com/peerproof/peerproof/internal/proc"
	"github.com/peerproof/peerproof/internal/text"
)

// process is a program that we started.
type process struct {
	*proc.Tree
	stderrEnded chan struct{}

	mu     sync.Mutex
	stderr []byte
}

// Write keeps the end of stderr.
func (p *process) Write(data []byte) (int, error) {
	const kept = 2000
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stderr = append(p.stderr, data...)
	p.stderr = p.stderr[max(0, len(p.stderr)-kept):]
	return len(data), nil
}

// describe tells how the program ended, if it has, and what it said.
func (p *process) describe() string {
	if p == nil {
		return ""
	}
	status := ""
	select { // A program that is on its way out has the most to say.
	case <-p.stderrEnded:
	case <-time.After(100 * time.Millisecond):
	}
	select {
	case <-p.Exited():
		status = text.Field("status", "the program "+p.Exit().String())
	case <-time.After(100 * time.Millisecond):
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return strings.TrimSpace(status + "\n" + text.Field("stderr", strings.TrimSpace(string(p.stderr))))
}

func (st *stage) launch(ctx context.Context, args []string, env map[string]string) error {
	root, err := os.MkdirTemp("", "peerproof-")
	if err != nil {
		return err
	}
	command, err := st.command(root, args, env)
	var tree *proc.Tree
	if err == nil {
		tree, err = proc.Start(command)
	}
	if err != nil {
		return errors.Join(fmt.Errorf("the program could not be started: %w", err), proc.RemoveAll(root))
	}
	st.Transcript.Eventf("", "started %s", text.Command(command.Argv...))
	st.process = &process{Tree: tree, stderrEnded: make(chan struct{})}
	st.tasks.Go(func() {
		_, _ = io.Copy(st.process, tree.Stderr) // It ends with the stream.
		close(st.process.stderrEnded)
	})
	if st.transport.scheme == "" {
		return nil
	}
	if err := st.awaitAddress(ctx); err != nil {
		return errors.New(strings.TrimSpace(fmt.Sprintf("the program is not usable: %v\n%s", err, st.process.describe())))
	}
	return nil
}

func (st *stage) command(root string, args []string, own map[string]string) (proc.Command, error) {
	pairs := []string{"{collector}", st.collector.URL()}
	// Siblings, because Codex will not use a CODEX_HOME that is below its TMPDIR.
	for _, folder := range []string{"home", "codex-home", "tmp", "work"} {
		pairs = append(pairs, "{"+folder+"}", filepath.Join(root, folder))
		if err := os.Mkdir(filepath.Join(root, folder), 0o700); err != nil {
			return proc.Command{}, err
		}
	}
	expand := strings.NewReplacer(pairs...).Replace
	st.work = expand("{work}")

	command := proc.Command{Scratch: root}
	for _, arg := range slices.Concat(st.Command, args) {
		command.Argv = append(command.Argv, expand(arg))
	}
	env := launchenv.Variables(false)
	env["PATH"] = os.Getenv("PATH")
	maps.Copy(env, own)
	for name, value := range env {
		command.Env = append(command.Env, name+"="+expand(value))
	}
	return command, os.WriteFile(filepath.Join(root, "codex-home", "config.toml"), []byte(expand(launchenv.Config(false))), 0o600)
}

func (st *stage) awaitAddress(ctx context.Context) error {
	var line string
	announced := make(chan error, 1)
	st.tasks.Go(func() {
		var err error
		line, err = launchenv.ReadAnnouncement(st.process.Stdout)
		announced <- err
		_, _ = io.Copy(io.Discard, st.process.Stdout)
	})
	// A short timeout is for the steps, not for the start.
	ctx, cancel := st.within(ctx, max(st.timeout, defaultTimeout))
	defer cancel()
	select {
	case err := <-announced:
		if st.URL = line; err != nil {
			return err
		}
		return launchenv.CheckAddress(line, st.transport.scheme)
	case <-ctx.Done():
		return fmt.Errorf("it announced no address on stdout: %w", context.Cause(ctx))
	}
}

// stop ends the program as a launcher would, and waits until it has exited.
type stop struct {
	// How is stdin-end, sigterm, sigint or sigkill.
	How string `yaml:"stop,required"`
	// ExitCode is the status that it must exit with.
	ExitCode *int          `yaml:"exit-code"`
	Within   time.Duration `yaml:"within"`
	step
}

const stdinEnd = "stdin-end"

var stopSignals = map[string]syscall.Signal{stdinEnd: 0, "sigterm": syscall.SIGTERM, "sigint": syscall.SIGINT, "sigkill": syscall.SIGKILL}

func (s stop) check() error {
	return text.CheckName("stop", s.How, slices.Collect(maps.Keys(stopSignals)))
}

func (s stop) play(ctx context.Context, r *engine.Run) error {
	st := stageOf(r)
	if st.process == nil {
		return unplayable{errors.New("a program that was already up is not ours to stop")}
	}
	if err := r.Flush(ctx); err != nil {
		return err
	}
	ctx, cancel := st.within(ctx, s.Within)
	defer cancel()
	st.Transcript.Eventf("", "we stop the program by %s", s.How)
	switch {
	case s.How != stdinEnd:
		st.process.Signal(stopSignals[s.How])
	case st.current.exec != nil && st.URL == "":
		_ = st.current.exec.CloseWrite(ctx) // It sends what is queued first. The exit tells the rest.
	default:
		st.process.Stdin.Close()
	}
	select {
	case <-st.process.Exited():
	case <-ctx.Done():
		return fmt.Errorf("the program has not exited: %w", context.Cause(ctx))
	}
	// A launcher script may have died without passing the signal on.
	st.process.SignalGroup(syscall.SIGTERM)
	select {
	case <-st.process.stderrEnded:
	case <-ctx.Done():
		return fmt.Errorf("the program exited, but something that it started still holds its stderr: %w", context.Cause(ctx))
	}
	if exit := st.process.Exit(); s.ExitCode != nil && exit != (proc.Exit{Code: *s.ExitCode}) {
		return errors.New(text.Field("differs", fmt.Sprintf("expected exit status %d, but the program %v", *s.ExitCode, exit)))
	}
	return nil
}
