package appserver

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/peerproof/peerproof/fakes/internal/engine"
	"github.com/peerproof/peerproof/fakes/script"
)

// Fake is a script with the journal and the gates that all its launches share.
type Fake struct {
	// Path is the executable to give a client, and Dir its folder, for PATH. Both are
	// empty in memory.
	Path, Dir string

	script Script
	store  store

	mu    sync.Mutex
	conns []*Conn
}

// Install makes an executable named codex that plays the script. When the test ends,
// what is left of it is killed, and the script's [Fake.Verify] problems fail the test.
func Install(t testing.TB, s Script) *Fake {
	t.Helper()
	fake, err := InstallIn(t.TempDir(), s)
	return adopt(t, fake, err)
}

// InMemory is [Install] for a client that takes streams. [Fake.Connect] launches it.
func InMemory(t testing.TB, s Script) *Fake {
	t.Helper()
	fake, err := New(s)
	return adopt(t, fake, err)
}

// New is [InMemory] without a test. The caller must Close the fake.
func New(s Script) (*Fake, error) {
	// The round trip gives a Go script the checks, and the meaning, of a file.
	source, err := engine.Format(&s)
	if err == nil {
		s, err = Parse("script", source)
	}
	return &Fake{script: s, store: &memoryStore{}}, err
}

func adopt(t testing.TB, fake *Fake, err error) *Fake {
	t.Helper()
	if err != nil {
		t.Fatal("fake app-server: ", err)
	}
	t.Cleanup(func() {
		t.Helper()
		if err := errors.Join(fake.Close(), fake.Verify()); err != nil {
			t.Error("fake app-server:\n" + err.Error())
		}
	})
	return fake
}

// Journal returns all that has happened so far.
func (f *Fake) Journal() (Journal, error) { return f.store.journal() }

// Await waits until the journal has an entry of the kind for which fits, if not nil, is
// true. It returns the first.
func (f *Fake) Await(ctx context.Context, kind script.Kind, fits func(Entry) bool) (found Entry, err error) {
	waitErr := f.store.until(ctx, func() bool {
		var journal Journal
		journal, err = f.Journal()
		i := slices.IndexFunc(journal, func(entry Entry) bool { return entry.Kind == kind && (fits == nil || fits(entry)) })
		if i >= 0 {
			found = journal[i]
		}
		return i >= 0 || err != nil
	})
	if waitErr != nil {
		return found, fmt.Errorf("waiting for %q in the fake's journal: %w", kind, waitErr)
	}
	return found, err
}

// Open opens a gate, for good and for every launch.
func (f *Fake) Open(gate string) error {
	if err := engine.CheckGate(script.Gate{Name: gate}); err != nil {
		return err
	}
	return f.store.open(gate)
}

// Problems is the error of [Fake.Verify].
type Problems []string

func (p Problems) Error() string { return strings.Join(p, "\n\n") }

// Verify returns [Problems] if a step has failed, an expectation is unmet or a step is
// unused. Each comes with the nearest message that did come.
func (f *Fake) Verify() error {
	journal, err := f.Journal()
	if err != nil {
		return err
	}
	if problems := journal.problems(f.script); problems != nil {
		return Problems(problems)
	}
	return nil
}

// Close ends every launch and descendant that still runs, and returns when they are gone.
// It knows them from the journal, by pid and start time.
func (f *Fake) Close() error {
	f.mu.Lock()
	conns := f.conns
	f.mu.Unlock()
	for _, conn := range conns {
		conn.Kill()
	}
	ctx, cancel := context.WithTimeoutCause(context.Background(), 10*time.Second, errors.New("a process of the fake survived SIGKILL"))
	defer cancel()
	var err error
	waitErr := f.store.until(ctx, func() bool {
		var journal Journal
		journal, err = f.Journal()
		gone := true
		for _, entry := range journal {
			if entry.Process != nil && entry.PID != 0 && killIfAlive(entry.Process) {
				gone = false
			}
		}
		return gone
	})
	return errors.Join(err, waitErr)
}

func killIfAlive(p *Process) bool {
	// Taken first: on Linux the handle stays with this process even if the pid is reused.
	process, err := os.FindProcess(p.PID)
	if err != nil {
		return false
	}
	defer func() { _ = process.Release() }()
	return p.Alive() && process.Kill() == nil
}
