// Package registry is the registry and the relay that an exec server in remote mode
// connects to. A test waits for the server, dials it through the relay, and may cut
// the relay or revoke the registration.
package registry

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/peerproof/peerproof/fakes/transcript"
	"github.com/peerproof/peerproof/internal/event"
	"github.com/peerproof/peerproof/internal/execrelay"
	"github.com/peerproof/peerproof/spec/jsonrpc"
)

const (
	maxBodyBytes = 1 << 20
	maxRequests  = 10000
	peer         = "registry"
)

// Options configure a registry. The zero value is ready to use.
type Options struct {
	// EnvironmentID is the one environment that it knows. The default is "test".
	EnvironmentID string
	// Ticket is put in the query of the relay's URL, as a real one's credential is.
	Ticket string
	// Validate gives the status and body that answer a question about the client with
	// this [Client.Authorization]. By default every client is valid.
	Validate func(authorization string) (status int, body string)
	// Transcript, if set, records the requests and what happens to the relay.
	Transcript *transcript.Transcript
}

// Request is a POST that the registry got.
type Request struct {
	Path   string
	Header http.Header
	Body   []byte
}

// Registry listens on loopback. It is safe for concurrent use.
type Registry struct {
	options Options
	address string
	web     *http.Server

	mu       event.Monitor
	requests []Request
	// current is the one registration that the relay accepts, with its key.
	current  execrelay.Registration
	key      execrelay.PublicKey
	executor *Executor
	closed   bool
}

// New starts a registry. The caller must Close it.
func New(options Options) (*Registry, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	options.EnvironmentID = cmp.Or(options.EnvironmentID, "test")
	r := &Registry{options: options, address: listener.Addr().String()}
	r.web = &http.Server{Handler: http.HandlerFunc(r.serve), ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0)}
	go func() { _ = r.web.Serve(listener) }() // Until Close.
	return r, nil
}

// URL is the value for the server's --remote.
func (r *Registry) URL() string { return "http://" + r.address }

// EnvironmentID is the value for the server's --environment-id.
func (r *Registry) EnvironmentID() string { return r.options.EnvironmentID }

// Close stops listening and cuts the relay.
func (r *Registry) Close() {
	r.mu.Update(func() { r.closed = true })
	_ = r.web.Close()
	r.cut()
}

// Requests returns the first 10000 POSTs.
func (r *Registry) Requests() []Request {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.requests)
}

// Executor waits until a server is connected to the relay.
func (r *Registry) Executor(ctx context.Context) (*Executor, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.mu.Await(ctx, func() bool { return r.executor != nil || r.closed }); err != nil {
		return nil, err
	}
	if r.executor == nil {
		return nil, errors.New("the registry is closed")
	}
	return r.executor, nil
}

// Cut drops the server's WebSocket, and with it every stream. It may dial again.
func (r *Registry) Cut() {
	r.options.Transcript.Eventf(peer, "we drop the relay's WebSocket")
	r.cut()
}

// Revoke is Cut, after which the relay answers 409 until the server registers again.
func (r *Registry) Revoke() {
	r.mu.Update(func() { r.current = execrelay.Registration{} })
	r.Cut()
}

func (r *Registry) cut() {
	var connected *Executor
	r.mu.Update(func() { connected, r.executor = r.executor, nil })
	if connected != nil {
		connected.close()
	}
}

func (r *Registry) serve(w http.ResponseWriter, request *http.Request) {
	if id, isRelay := strings.CutPrefix(request.URL.Path, "/relay/"); isRelay {
		r.relay(w, request, id)
		return
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, request.Body, maxBodyBytes))
	r.mu.Update(func() {
		if request.Method == http.MethodPost && len(r.requests) < maxRequests {
			r.requests = append(r.requests, Request{Path: request.URL.Path, Header: request.Header, Body: body})
		}
	})
	status, answer := http.StatusNotFound, "no such method, path or environment"
	switch route := request.Method + " " + request.URL.Path; {
	case err != nil:
		status, answer = http.StatusBadRequest, fmt.Sprintf("the body is cut short, or has more than %d MiB", maxBodyBytes>>20)
	case route == "POST "+execrelay.RegisterPath(r.EnvironmentID()):
		status, answer = r.register(body)
	case route == "POST "+execrelay.ValidatePath(r.EnvironmentID()):
		status, answer = r.validate(body)
	}
	r.options.Transcript.Eventf(peer, "%s %s gets %d %s", request.Method, request.URL.Path, status, answer)
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	fmt.Fprint(w, answer)
}

func (r *Registry) register(body []byte) (status int, answer string) {
	var request execrelay.RegisterRequest
	if err := cmp.Or(jsonrpc.Decode(body, &request), request.Key.Check()); err != nil {
		return http.StatusBadRequest, err.Error()
	}
	id := "registration-" + strings.ToLower(rand.Text()[:8])
	given := execrelay.Registration{
		EnvironmentID: r.EnvironmentID(), SecurityProfile: execrelay.SecurityProfile, ID: id, URL: "ws://" + r.address + "/relay/" + id,
	}
	if r.options.Ticket != "" {
		given.URL += "?ticket=" + url.QueryEscape(r.options.Ticket)
	}
	r.mu.Update(func() { r.current, r.key = given, request.Key })
	data, _ := jsonrpc.Marshal(given) // It holds only strings.
	return http.StatusOK, string(data)
}

func (r *Registry) validate(body []byte) (status int, answer string) {
	var request execrelay.ValidateRequest
	if err := jsonrpc.Decode(body, &request); err != nil {
		return http.StatusBadRequest, err.Error()
	}
	if r.options.Validate != nil {
		return r.options.Validate(request.Authorization)
	}
	return http.StatusOK, `{"valid":true}`
}
