package registry

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"github.com/peerproof/peerproof/internal/execrelay"
)

func started(t *testing.T) *Registry {
	t.Helper()
	r, err := New(Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(r.Close)
	return r
}

func (r *Registry) post(body string) string {
	w := httptest.NewRecorder()
	r.serve(w, httptest.NewRequest(http.MethodPost, "/other", strings.NewReader(body)))
	return fmt.Sprint(w.Code, " ", w.Body)
}

func TestBodiesAndTheirCountAreBounded(t *testing.T) {
	r, full := started(t), strings.Repeat("x", 1<<20)
	if at, past := r.post(full), r.post(full+"x"); !strings.HasPrefix(at, "404") || !strings.HasSuffix(past, "more than 1 MiB") {
		t.Errorf("at the limit: %s; past it: %s", at, past)
	}
	for i := 3; i <= 10001; i++ {
		r.post(fmt.Sprint(i))
	}
	if kept := r.Requests(); string(kept[len(kept)-1].Body) != "10000" {
		t.Errorf("%d requests are kept", len(kept))
	}
}

// onTheRelay returns a server's socket, and our end of its stream "s".
func onTheRelay(t *testing.T) (*websocket.Conn, *Stream) {
	t.Helper()
	r := started(t)
	r.mu.Update(func() { r.current.ID = "r" })
	ws, _, err := websocket.Dial(t.Context(), r.URL()+"/relay/r", nil) //nolint:bodyclose // The library owns the body.
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = ws.CloseNow() })
	e, err := r.Executor(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	s := &Stream{id: "s", executor: e}
	e.mu.Update(func() { e.streams[s.id] = s })
	return ws, s
}

func TestAFrameIsBounded(t *testing.T) {
	ws, s := onTheRelay(t)
	frame := execrelay.Frame{Stream: s.id, Kind: execrelay.Data, Payload: make([]byte, 256<<10)}
	frame.Payload = frame.Payload[len(frame.Encode())-256<<10:]
	for _, want := range []string{"<nil>", "the server sent a frame of more than 256 KiB"} {
		_ = ws.Write(t.Context(), websocket.MessageBinary, frame.Encode()) // The stream tells what came of it.
		if _, err := s.next(t.Context(), execrelay.Data); fmt.Sprint(err) != want {
			t.Errorf("got %v, want %s", err, want)
		}
		frame.Payload = append(frame.Payload, 0)
	}
}

func TestUnreadFramesAreBounded(t *testing.T) {
	ws, s := onTheRelay(t)
	s.executor.mu.Update(func() { s.frames = make([]execrelay.Frame, 16384-1) })
	for range 2 {
		if err := ws.Write(t.Context(), websocket.MessageBinary, execrelay.Frame{Stream: s.id, Kind: execrelay.Data}.Encode()); err != nil {
			t.Fatal(err)
		}
	}
	_ = s.executor.mu.Until(t.Context(), func() bool { return s.ended != nil })
	if _, err := s.Read(); len(s.frames) != 16384 || fmt.Sprint(err) != "more than 16384 frames are unread" {
		t.Errorf("after %d frames: %v", len(s.frames), err)
	}
}
