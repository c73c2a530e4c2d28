package remote

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/peerproof/peerproof/fakes/registry"
	"github.com/peerproof/peerproof/internal/execrelay"
)

// serveOnARelay serves each stream with a function, until the test ends.
func serveOnARelay(t *testing.T, serve func(context.Context, *Stream)) *registry.Executor {
	t.Helper()
	fake, err := registry.New(registry.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(fake.Close)
	ended := make(chan error)
	go func() {
		ended <- Run(t.Context(), Config{
			Registry: fake.URL(), EnvironmentID: fake.EnvironmentID(), Transport: &http.Transport{}, PingInterval: time.Hour, Serve: serve, Warn: func(error) {},
		})
	}()
	t.Cleanup(func() {
		if err := <-ended; err != nil {
			t.Error(err)
		}
	})
	executor, err := fake.Executor(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return executor
}

func open(t *testing.T, executor *registry.Executor) *registry.Stream {
	t.Helper()
	stream, err := executor.Open(t.Context(), registry.Client{})
	if err != nil {
		t.Fatal(err)
	}
	return stream
}

func wantReset(t *testing.T, err error, reason string) {
	t.Helper()
	if !errors.Is(err, registry.ErrReset) || !strings.Contains(err.Error(), reason) {
		t.Errorf("got %v, want a reset for %s", err, reason)
	}
}

// firstStream opens a stream that the server does not read, and returns both its ends.
func firstStream(t *testing.T) (*registry.Executor, *registry.Stream, *Stream) {
	t.Helper()
	served := make(chan *Stream, 2)
	executor := serveOnARelay(t, func(ctx context.Context, s *Stream) {
		served <- s
		<-ctx.Done()
	})
	return executor, open(t, executor), <-served
}

func TestStreamsAreBounded(t *testing.T) {
	executor, _, first := firstStream(t)
	first.socket.mu.Lock()
	for i := range 1024 - 2 {
		first.socket.streams[fmt.Sprint(i)] = first
	}
	first.socket.mu.Unlock()
	open(t, executor)
	_, err := executor.Open(t.Context(), registry.Client{})
	wantReset(t, err, "too_many_streams")
}

func TestUnreadDataIsBounded(t *testing.T) {
	executor, client, server := firstStream(t)
	message := []byte("{}")
	server.mu.Update(func() { server.unreadBytes = 128<<20 - cost(message) })
	// The handshake of another stream shows that the record has been taken in.
	err := client.Write(message)
	if open(t, executor); err != nil || server.ctx.Err() != nil {
		t.Fatalf("at the limit: %v, %v", err, context.Cause(server.ctx))
	}
	if err = client.Write([]byte{}); err == nil {
		_, err = client.Read()
	}
	wantReset(t, err, "too_much_unread_data")
}

func TestAFrameIsBounded(t *testing.T) {
	executor := serveOnARelay(t, func(context.Context, *Stream) {})
	// A handshake of zeros is refused by a reset, if the server reads it at all.
	sendFrame := func(size int) error {
		_, err := executor.Open(t.Context(), registry.Client{Tamper: func([]byte) []byte {
			frame := execrelay.Frame{Stream: strings.Repeat("u", 36), Kind: execrelay.Handshake, Payload: make([]byte, size)}
			return frame.Payload[len(frame.Encode())-size:]
		}})
		return err
	}
	wantReset(t, sendFrame(256<<10), execrelay.ProtocolError)
	if err := sendFrame(256<<10 + 1); err == nil || errors.Is(err, registry.ErrReset) {
		t.Errorf("past the limit: %v", err)
	}
}
