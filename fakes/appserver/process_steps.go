package appserver

import (
	"context"
	"errors"
	"io"
	"path/filepath"

	"github.com/peerproof/peerproof/fakes/internal/engine"
	"github.com/peerproof/peerproof/fakes/script"
	"github.com/peerproof/peerproof/internal/atomicfile"
	"github.com/peerproof/peerproof/internal/text"
)

// Stderr writes to standard error, with no newline added. It waits while the pipe is full.
type Stderr struct {
	Bytes  script.Bytes `yaml:"stderr,required"`
	Repeat int          `yaml:"repeat"`
	step
}

func (s Stderr) check() error { return engine.CheckRepeat(s.Bytes, s.Repeat) }

func (s Stderr) play(_ context.Context, r *engine.Run) error {
	written, err := r.Repeat(string(s.Bytes), s.Repeat)
	if err == nil {
		// As with stdout, a client may have closed it.
		_, _ = io.WriteString(serverOf(r).stderr, written)
	}
	return err
}

// Close closes one of the fake's streams. The fake stays up.
type Close struct {
	// Stream is stdin, stdout or stderr.
	Stream string `yaml:"close,required"`
	step
}

func (s Close) check() error {
	return text.CheckName("stream", s.Stream, []string{"stdin", "stdout", "stderr"})
}

func (s Close) play(ctx context.Context, r *engine.Run) error {
	v, err := serverOf(r), r.Flush(ctx)
	// Closing one twice does no harm.
	_ = map[string]io.Closer{"stdin": v.stdin, "stdout": v.stdout, "stderr": v.stderr}[s.Stream].Close()
	return err
}

// Exit ends the process at once.
type Exit struct {
	Code int `yaml:"exit,required"`
	step
}

func (s Exit) check() error {
	if s.Code < 0 || s.Code > 255 {
		return errors.New("the code must be from 0 to 255")
	}
	return nil
}

func (s Exit) play(ctx context.Context, r *engine.Run) error {
	if err := r.Flush(ctx); err != nil {
		return err
	}
	serverOf(r).end(&ending{cause: "the script's exit step", code: s.Code})
	return engine.PlayHang(ctx, r, script.Hang{})
}

// Spawn starts a descendant that only waits, and goes on once that is in the journal.
// The fake does not end it, as a killed Codex would not.
type Spawn struct {
	Name string `yaml:"spawn,required"`
	// Ignore lists the signals that do not stop it. It never reads stdin.
	Ignore []Stop `yaml:"ignore"`
	// Session gives it a session, and so a process group, of its own.
	Session bool `yaml:"session"`
	// Streams lets it hold the fake's stdout and stderr open.
	Streams bool `yaml:"streams"`
	// Orphan starts it through a parent that exits at once.
	Orphan bool `yaml:"orphan"`
	step
}

func (s Spawn) play(_ context.Context, r *engine.Run) error {
	v := serverOf(r)
	if v.spawn == nil {
		return errors.New("a fake in memory starts no process; use Install")
	}
	return v.spawn(descendant{Spawn: s, Launch: v.launch, Deadline: v.deadline})
}

// WriteAuth replaces $CODEX_HOME/auth.json, as Codex does when it refreshes a login.
type WriteAuth struct {
	Content script.JSON `yaml:"write-auth,required"`
	step
}

func (s WriteAuth) play(_ context.Context, r *engine.Run) error {
	home := serverOf(r).process.Env["CODEX_HOME"]
	if home == "" {
		return errors.New("CODEX_HOME is not set, and the fake leaves ~/.codex alone")
	}
	content, err := r.Expand(s.Content)
	if err != nil {
		return err
	}
	return atomicfile.Write(filepath.Join(home, authFile), []byte(content), 0o600)
}
