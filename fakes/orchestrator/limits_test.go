package orchestrator

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"github.com/peerproof/peerproof/spec/jsonrpc"
)

func TestWhatAConnectionKeepsIsBounded(t *testing.T) {
	const message = `{"method":"m"}`
	for name, nearlyFull := range map[string]*Conn{"bytes": {keptBytes: 512<<20 - len(message)}, "messages": {inbox: make([]Message, 1<<20-1, 1<<20)}} {
		nearlyFull.link = streamLink{lines: jsonrpc.NewLineReader(strings.NewReader(message+"\n"+message), jsonrpc.MaxBytes)}
		if at, past := nearlyFull.receive(), nearlyFull.receive(); at != nil || past == nil || !strings.Contains(past.Error(), "512 MiB or 1048576 messages") {
			t.Errorf("%s: at the limit: %v; past it: %v", name, at, past)
		}
	}
}

func TestAMessageThatIsTooLongSaysSo(t *testing.T) {
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if ws, err := websocket.Accept(w, r, nil); err == nil {
			_ = ws.Write(t.Context(), websocket.MessageText, make([]byte, jsonrpc.MaxBytes+1))
			_ = ws.Close(websocket.StatusNormalClosure, "")
		}
	}))
	defer web.Close()
	conn, err := Dial(t.Context(), web.URL, Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if _, err := conn.Await(t.Context(), 0, Message.IsReply); err == nil || !strings.Contains(err.Error(), "more than 64 MiB") {
		t.Error(err)
	}
}
