package model

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/peerproof/peerproof/fakes/internal/engine"
	"github.com/peerproof/peerproof/fakes/script"
	"github.com/peerproof/peerproof/internal/datafile"
	"github.com/peerproof/peerproof/internal/event"
	"github.com/peerproof/peerproof/internal/httpserver"
	"github.com/peerproof/peerproof/internal/text"
)

// Options configure a [Model]. The zero value is ready to use.
type Options struct {
	// Address to listen on. The default is a free port of 127.0.0.1.
	Address string
	// MaxRequestBytes bounds one body. The default is 256 MiB.
	MaxRequestBytes int64
	// Journal, if set, gets each request as a line of JSON before it is answered.
	Journal io.Writer
}

// Model is a running fake. Its methods are safe for concurrent use, and its queries still
// work after Close.
type Model struct {
	script  Script
	options Options
	session *engine.Session
	server  *httpserver.Server

	mu       event.Monitor
	requests []Request
	// used counts the responses given, and handled the requests that each handler took.
	used          int
	handled       []int
	ids           map[string]int
	open, reached map[string]bool
	events        []script.Event
	troubles      []string
}

// New starts a model. The caller must Close it.
func New(s Script, options Options) (*Model, error) {
	if err := s.check(func(cause error, path ...string) error { return fmt.Errorf("%s: %w", strings.Join(path, "."), cause) }); err != nil {
		return nil, err
	}
	options.MaxRequestBytes = cmp.Or(options.MaxRequestBytes, 256<<20)
	m := &Model{
		script: s, options: options,
		handled: make([]int, len(s.On)), ids: map[string]int{}, open: map[string]bool{}, reached: map[string]bool{},
	}
	m.session = engine.NewSession(engine.Options{Language: language, Log: m.log, Gate: m.waitAtGate})
	var err error
	if m.server, err = httpserver.Start(options.Address, m.routes()); err != nil {
		return nil, fmt.Errorf("starting the fake model: %w", err)
	}
	return m, nil
}

// Start starts a model that is closed when the test ends. The test then fails if
// [Model.Verify] does.
func Start(t testing.TB, s Script) *Model {
	t.Helper()
	m, err := New(s, Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		m.Close()
		if err := m.Verify(); err != nil {
			t.Error(err)
		}
	})
	return m
}

// URL is the API's base address, which ends in /v1.
func (m *Model) URL() string { return m.server.URL() + "/v1" }

// Close drops all connections, and returns once no step is being played.
func (m *Model) Close() { m.server.Close() }

// Requests returns the requests so far, in order.
func (m *Model) Requests() []Request {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.requests)
}

// WaitForRequest returns the request with that number, counted from 1, once it has come.
func (m *Model) WaitForRequest(ctx context.Context, number int) (Request, error) {
	if number < 1 {
		return Request{}, errors.New("requests are numbered from 1")
	}
	if err := m.mu.Until(ctx, func() bool { return len(m.requests) >= number }); err != nil {
		return Request{}, fmt.Errorf("waiting for request %d to the fake model: %w", number, err)
	}
	return m.Requests()[number-1], nil
}

// Open opens a gate for good, whether or not a script waits there yet.
func (m *Model) Open(gate string) { m.mu.Update(func() { m.open[gate] = true }) }

// WaitForGate returns once the script has come to a gate.
func (m *Model) WaitForGate(ctx context.Context, gate string) error {
	return m.mu.Until(ctx, func() bool { return m.reached[gate] })
}

func (m *Model) waitAtGate(ctx context.Context, gate string) error {
	m.mu.Update(func() { m.reached[gate] = true })
	return m.mu.Until(ctx, func() bool { return m.open[gate] })
}

// Verify reports failed steps, refused requests and what of the script was not used.
func (m *Model) Verify() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	problems := slices.Concat(m.troubles, engine.Problems(m.events))
	if m.used < len(m.script.Responses) {
		problems = append(problems, fmt.Sprintf("unused: response %d of %d, after %s: %s",
			m.used+1, len(m.script.Responses), text.Count(len(m.requests), "request"), describe(m.script.Responses[m.used])))
	}
	for i, handler := range m.script.On {
		if m.handled[i] < max(handler.Times, 1) && !handler.Optional {
			problems = append(problems, fmt.Sprintf("unused: handler %d took %s: %s", i+1, text.Count(m.handled[i], "request"), describe(handler.Steps)))
		}
	}
	if len(problems) == 0 {
		return nil
	}
	return errors.New(text.Printable(strings.Join(problems, "\n")))
}

func describe(steps script.Steps) string {
	written, _ := datafile.Marshal(steps) // The number of the list is enough to find it.
	return text.Clip(written, 160)
}

func (m *Model) log(e script.Event) {
	if e.Kind != script.Sent {
		m.mu.Update(func() { m.events = append(m.events, e) })
	}
}

func (m *Model) nextID(prefix string) string {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.ids[prefix]++
	return fmt.Sprintf("%s_%d", prefix, m.ids[prefix])
}
