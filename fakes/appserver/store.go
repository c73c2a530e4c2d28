package appserver

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/peerproof/peerproof/internal/event"
)

// The files beside an installed fake.
const (
	scriptFile     = "codex.script.yaml"
	journalFile    = "journal.jsonl"
	gatesFolder    = "gates"
	launchesFolder = ".launches"
)

// store is what a fake's launches share with each other and with the test.
type store interface {
	add(Entry) error
	journal() (Journal, error)
	nextLaunch() (int, error)
	open(gate string) error
	isOpen(gate string) bool
	// until returns once ready is true. Ready may call the other methods.
	until(ctx context.Context, ready func() bool) error
}

// folderStore serves processes. They share nothing but its path.
type folderStore struct {
	dir string

	mu      sync.Mutex
	offset  int64
	entries Journal
}

func (f *folderStore) add(entry Entry) error {
	line, err := json.Marshal(entry)
	if err != nil {
		return err
	}
	// It holds the environment and any key that the client sent.
	file, err := os.OpenFile(filepath.Join(f.dir, journalFile), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	// One write, so that lines of several processes do not mix.
	_, err = file.Write(append(line, '\n'))
	return errors.Join(err, file.Close())
}

func (f *folderStore) journal() (Journal, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	file, err := os.Open(filepath.Join(f.dir, journalFile))
	if errors.Is(err, fs.ErrNotExist) {
		return slices.Clip(f.entries), nil
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.NewSectionReader(file, f.offset, math.MaxInt64-f.offset))
	if err != nil {
		return nil, err
	}
	// A last line with no end is still being written.
	for line := range bytes.Lines(data[:bytes.LastIndexByte(data, '\n')+1]) {
		var entry Entry
		if err := decodeEntry(line, &entry); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", file.Name(), len(f.entries)+1, err)
		}
		f.entries, f.offset = append(f.entries, entry), f.offset+int64(len(line))
	}
	return slices.Clip(f.entries), nil
}

func decodeEntry(line []byte, entry *Entry) error {
	err := json.Unmarshal(line, entry)
	// SIGKILL can cut a long write short, and the next entry then follows on the same line.
	// A message may hold the same opening, but what follows that one is not one JSON value.
	opening := fmt.Appendf(nil, `{"version":%d,"time":"`, JournalVersion)
	for err != nil && bytes.Contains(line[1:], opening) {
		line = line[1+bytes.Index(line[1:], opening):]
		err = json.Unmarshal(line, entry)
	}
	if err == nil && entry.Version != JournalVersion {
		err = fmt.Errorf("%d is not a journal version that this Peerproof reads", entry.Version)
	}
	return err
}

// nextLaunch relies on Mkdir, which only one of several racing launches wins.
func (f *folderStore) nextLaunch() (int, error) {
	for number := 1; ; number++ {
		if err := os.Mkdir(filepath.Join(f.dir, launchesFolder, strconv.Itoa(number)), 0o700); !errors.Is(err, fs.ErrExist) {
			return number, err
		}
	}
}

func (f *folderStore) open(gate string) error {
	return os.WriteFile(filepath.Join(f.dir, gatesFolder, gate), nil, 0o600)
}

func (f *folderStore) isOpen(gate string) bool {
	_, err := os.Lstat(filepath.Join(f.dir, gatesFolder, gate))
	return err == nil
}

// until polls: a user has only 128 inotify instances, and parallel tests would use them up.
func (f *folderStore) until(ctx context.Context, ready func() bool) error {
	ticker := time.NewTicker(5 * time.Millisecond)
	defer ticker.Stop()
	for !ready() {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
		}
	}
	return nil
}

type memoryStore struct {
	state    event.Monitor
	entries  Journal
	gates    []string
	launches int
}

func (m *memoryStore) add(entry Entry) error {
	m.state.Update(func() { m.entries = append(m.entries, entry) })
	return nil
}

func (m *memoryStore) journal() (Journal, error) {
	m.state.Lock()
	defer m.state.Unlock()
	return slices.Clip(m.entries), nil
}

func (m *memoryStore) nextLaunch() (number int, _ error) {
	m.state.Update(func() { m.launches++; number = m.launches })
	return number, nil
}

func (m *memoryStore) open(gate string) error {
	m.state.Update(func() { m.gates = append(m.gates, gate) })
	return nil
}

func (m *memoryStore) isOpen(gate string) bool {
	m.state.Lock()
	defer m.state.Unlock()
	return slices.Contains(m.gates, gate)
}

func (m *memoryStore) until(ctx context.Context, ready func() bool) error {
	for seen := -1; ; {
		changed := func() bool {
			before := seen
			seen = len(m.entries) + len(m.gates)
			return seen != before
		}
		if err := m.state.Until(ctx, changed); err != nil || ready() {
			return err
		}
	}
}
