package execserver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/peerproof/peerproof/reference/execserver/internal/fetch"
	"github.com/peerproof/peerproof/spec/execwire"
)

const maxBodyStreams = 1024

// bodyStreams are the streamed responses of a connection, which end with it.
type bodyStreams struct {
	mu      sync.Mutex
	active  map[string]bool
	running sync.WaitGroup
}

func (b *bodyStreams) reserve(id string) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case b.active[id]:
		return invalidParams("http/request streamResponse requestId `%s` is already active", id)
	case len(b.active) == maxBodyStreams:
		return invalidRequest("at most %d responses may be streamed on a connection", maxBodyStreams)
	case b.active == nil:
		b.active = map[string]bool{}
	}
	b.active[id] = true
	return nil
}

func (b *bodyStreams) release(id string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.active, id)
}

// milliseconds caps the wait, since a longer one would overflow a Duration.
func milliseconds(n uint64) time.Duration { return time.Duration(min(n, 1<<40)) * time.Millisecond }

func httpRequest(r *request, params execwire.HTTPRequest) (execwire.HTTPResponse, error) {
	if params.StreamResponse {
		return streamResponse(r, params)
	}
	response, body, err := send(r, params)
	if err != nil {
		return response, err
	}
	defer body.Close()
	if response.Body, err = fetch.ReadAll(body); err != nil {
		return response, fmt.Errorf("failed to read http/request response body: %w", err)
	}
	return response, nil
}

func streamResponse(r *request, params execwire.HTTPRequest) (execwire.HTTPResponse, error) {
	streams := &r.conn.bodies
	if err := streams.reserve(params.RequestID); err != nil {
		return execwire.HTTPResponse{}, err
	}
	response, body, err := send(r, params)
	if err != nil {
		streams.release(params.RequestID)
		return response, err
	}
	notify := func(delta execwire.BodyDelta) { r.conn.send(notification(execwire.NotifyBodyDelta, delta)) }
	r.afterReply = func() {
		streams.running.Go(func() {
			defer body.Close()
			last := fetch.Stream(params.RequestID, body, notify)
			// First, since the client may use the id again as soon as it sees the end.
			streams.release(params.RequestID)
			notify(last)
		})
	}
	return response, nil
}

// timedBody ends the request's timer when it is closed.
type timedBody struct {
	io.ReadCloser
	stopTimer context.CancelFunc
}

func (t timedBody) Close() error {
	defer t.stopTimer()
	return t.ReadCloser.Close()
}

func send(r *request, params execwire.HTTPRequest) (execwire.HTTPResponse, io.ReadCloser, error) {
	ctx, stopTimer := r.ctx, context.CancelFunc(func() {})
	if params.TimeoutMs != nil {
		ctx, stopTimer = context.WithTimeoutCause(ctx, milliseconds(*params.TimeoutMs), errors.New("the request timed out"))
	}
	options := r.conn.server.options
	request, err := fetch.Prepare(ctx, params, parseEnviron(options.Environ))
	if err != nil {
		stopTimer()
		return execwire.HTTPResponse{}, nil, invalidParams("http/request %v", err)
	}
	r.block()
	response, body, err := fetch.Send(options.HTTPTransport, request, params.RedirectPolicy != "stop")
	if err != nil {
		stopTimer()
		return response, nil, fmt.Errorf("http/request failed: %w", err)
	}
	return response, timedBody{body, stopTimer}, nil
}
