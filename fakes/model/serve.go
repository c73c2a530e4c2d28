package model

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/peerproof/peerproof/fakes/internal/engine"
	"github.com/peerproof/peerproof/fakes/script"
	"github.com/peerproof/peerproof/internal/text"
)

func (m *Model) routes() http.Handler {
	routes := http.NewServeMux()
	routes.HandleFunc("POST /v1/responses", m.respond)
	// Codex tries a WebSocket first. Only this status makes it fall back at once.
	routes.HandleFunc("GET /v1/responses", func(w http.ResponseWriter, _ *http.Request) {
		refuse(w, http.StatusUpgradeRequired, "responses are streamed over HTTP only")
	})

	// What the Go methods do, for tests in other languages.
	routes.HandleFunc("GET /v1/fake/requests", func(w http.ResponseWriter, _ *http.Request) {
		answer(w, http.StatusOK, script.JSONOf(append([]Request{}, m.Requests()...)))
	})
	routes.HandleFunc("GET /v1/fake/gates/{name}", m.atGate(m.WaitForGate))
	routes.HandleFunc("POST /v1/fake/gates/{name}", m.atGate(func(_ context.Context, name string) error {
		m.Open(name)
		return nil
	}))

	routes.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		message := text.Clip(r.Method+" "+r.URL.Path, 200) + " is not served; only POST /v1/responses is"
		// Codex also asks for models, an account and a turn's cost, and does without them.
		if strings.Contains(r.URL.Path, "/responses") || strings.HasSuffix(r.URL.Path, "/completions") {
			m.trouble("refused: " + message)
		}
		refuse(w, http.StatusNotFound, message)
	})
	return routes
}

func (m *Model) atGate(act func(context.Context, string) error) http.HandlerFunc {
	var gates []string
	for step := range engine.All(m.script.allSteps()) {
		if gate, ok := step.(script.Gate); ok {
			gates = append(gates, gate.Name)
		}
	}
	return func(w http.ResponseWriter, r *http.Request) {
		if err := text.CheckName("gate", r.PathValue("name"), gates); err != nil {
			refuse(w, http.StatusNotFound, err.Error())
		} else if act(r.Context(), r.PathValue("name")) == nil {
			w.WriteHeader(http.StatusNoContent)
		}
	}
}

func (m *Model) trouble(what string) { m.mu.Update(func() { m.troubles = append(m.troubles, what) }) }

func (m *Model) respond(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, m.options.MaxRequestBytes))
	if status, reason := m.judge(r, body, err); status != http.StatusOK {
		m.trouble("refused: a request " + reason)
		refuse(w, status, "the request "+reason)
		return
	}
	if err != nil {
		return // The client gave up while it was still sending.
	}
	request, steps := m.admit(Request{Header: withoutCredentials(r.Header), Body: script.JSON(body)})

	p := &response{model: m, request: request, wire: w, usage: Tokens{Input: 12, Output: 4}}
	run := &engine.Run{Session: m.session, Peer: m.session.NewPeer("", p), Request: &engine.Message{Message: request.Body}, Fake: p}
	if output, found := request.Output(); found {
		run = run.With("output", script.JSONOf(output))
	}
	// A client may hang up, as on an interrupt. Only steps that then wait are left unused.
	ctx, end := context.WithCancelCause(context.WithoutCancel(r.Context()))
	defer end(nil)
	defer context.AfterFunc(r.Context(), func() { end(engine.ErrEnded) })()
	p.finish(run, run.Play(ctx, steps))
}

func (m *Model) judge(r *http.Request, body []byte, readErr error) (status int, reason string) {
	_, tooLarge := errors.AsType[*http.MaxBytesError](readErr)
	switch encoding := r.Header.Get("Content-Encoding"); {
	case tooLarge:
		return http.StatusRequestEntityTooLarge, fmt.Sprintf("is over the limit of %d bytes", m.options.MaxRequestBytes)
	case encoding != "" && encoding != "identity":
		return http.StatusUnsupportedMediaType, "is compressed, which the fake does not undo"
	case readErr == nil && (!utf8.Valid(body) || !json.Valid(body) || !bytes.HasPrefix(bytes.TrimSpace(body), []byte("{"))):
		return http.StatusBadRequest, "is not a JSON object"
	default:
		return http.StatusOK, ""
	}
}

// admit records a request and picks the steps that answer it.
func (m *Model) admit(request Request) (Request, script.Steps) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.mu.Broadcast()
	request.Number = len(m.requests) + 1
	m.requests = append(m.requests, request)
	if m.options.Journal != nil {
		line := script.JSON(`{"version":1}`).Merge(script.JSONOf(request))
		if _, err := fmt.Fprintln(m.options.Journal, line); err != nil {
			m.troubles = append(m.troubles, fmt.Sprintf("request %d is not in the journal: %v", request.Number, err))
		}
	}
	for i, handler := range m.script.On {
		if (handler.Times == 0 || m.handled[i] < handler.Times) && handler.fits(request) {
			m.handled[i]++
			return request, handler.Steps
		}
	}
	switch {
	case m.used < len(m.script.Responses):
		m.used++
		return request, m.script.Responses[m.used-1]
	case m.script.Otherwise != nil:
		return request, m.script.Otherwise
	default:
		return request, script.Steps{Say{Text: "done"}}
	}
}
