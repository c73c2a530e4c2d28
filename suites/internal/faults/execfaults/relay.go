package execfaults

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/peerproof/peerproof/suites/internal/faults"
)

type relay struct {
	hooks
	server *exec.Cmd

	mu sync.Mutex
	// seen is every message so far, in both directions, as it was before any hook.
	seen []*message
	// notes is for hooks that must remember something across connections.
	notes map[string]string
	// overheard is text from outside the protocol, for a fault to leak.
	overheard string
}

func runRelay(h hooks, argv []string) int {
	r := &relay{hooks: h, server: exec.Command(argv[0], argv[1:]...), notes: map[string]string{}}
	if err := r.run(slices.Contains(argv, "stdio")); err != nil {
		fmt.Fprintln(os.Stderr, "fault relay:", err)
		return 1
	}
	return r.exitStatus
}

func (r *relay) run(overStdio bool) error {
	if err := r.interceptExports(); err != nil {
		return err
	}
	if r.server.Stderr = os.Stderr; r.launch != nil {
		r.launch(r.server)
	}
	isRemote := r.interceptRegistry()
	stdin, err := r.server.StdinPipe()
	if err != nil {
		return err
	}
	stdout, err := r.server.StdoutPipe()
	if err != nil {
		return err
	}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT)
	if err := r.server.Start(); err != nil {
		return err
	}
	go r.forwardSignals(signals)
	if isRemote {
		go func() {
			_, _ = io.Copy(stdin, os.Stdin)
			_ = stdin.Close()
		}()
	} else if overStdio {
		r.relayStdio(stdin, stdout)
	} else if err := r.relayListener(stdout); err != nil {
		return err
	}
	_, _ = io.Copy(io.Discard, stdout)
	_ = r.server.Wait() // A fault may have killed it.
	return nil
}

func (r *relay) forwardSignals(signals <-chan os.Signal) {
	for received := range signals {
		if r.signal != nil {
			received = r.signal(received)
		}
		_ = r.server.Process.Signal(received)
	}
}

// interceptExports points the server's configuration at a relay of our own.
func (r *relay) interceptExports() error {
	const variable = "OTEL_EXPORTER_OTLP_ENDPOINT"
	collector := os.Getenv(variable)
	url := faults.Tamper{
		Logs:  func(records plog.LogRecordSlice) { call(r, r.logs, r, records) },
		Spans: func(spans ptrace.SpanSlice) { call(r, r.spans, r, spans) },
		Request: func(request *http.Request, body []byte) []byte {
			if r.export == nil {
				return body
			}
			r.mu.Lock()
			defer r.mu.Unlock()
			return r.export(r, request, body)
		},
	}.Relay(collector)
	r.server.Env = append(os.Environ(), variable+"="+url)

	path := filepath.Join(os.Getenv("CODEX_HOME"), "config.toml")
	config, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return os.WriteFile(path, bytes.ReplaceAll(config, []byte(collector), []byte(url)), 0o600)
}

func call[A, B any](r *relay, hook func(A, B), a A, b B) {
	if hook != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		hook(a, b)
	}
}

// values lists what a path has held in the messages of a method, or of any for "".
func (r *relay) values(method, path string) (found []string) {
	for _, m := range r.seen {
		if value := m.get(path); value.Exists() && (method == "" || m.is(method)) {
			found = append(found, value.String())
		}
	}
	return found
}

// all is those values as one text.
func (r *relay) all(method, path string) string { return strings.Join(r.values(method, path), " ") }

// note is for the hooks that run without the lock.
func (r *relay) note(text string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.overheard += text
}

// once reports whether this is the first call with the key.
func (r *relay) once(key string) bool {
	_, repeated := r.notes[key]
	r.notes[key] = ""
	return !repeated
}
