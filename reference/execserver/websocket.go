package execserver

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/peerproof/peerproof/spec/jsonrpc"
)

// ServeHTTP upgrades / to a WebSocket and answers /readyz.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case len(r.Header.Values("Origin")) > 0:
		http.Error(w, "requests from a browser are refused", http.StatusForbidden)
	case r.URL.Path == "/readyz":
		w.WriteHeader(http.StatusOK)
	case r.URL.Path != "/":
		http.NotFound(w, r)
	case !strings.EqualFold(r.Header.Get("Upgrade"), "websocket"):
		http.Error(w, "this address takes a WebSocket upgrade", http.StatusBadRequest)
	default:
		s.serveWebSocket(w, r)
	}
}

func (s *Server) serveWebSocket(w http.ResponseWriter, r *http.Request) {
	if refusal := s.token.refusal(r.Header); refusal != "" {
		w.Header().Set("WWW-Authenticate", "Bearer")
		http.Error(w, refusal, http.StatusUnauthorized)
		return
	}
	ws, err := websocket.Accept(w, r, nil)
	if err != nil {
		return // Accept has answered.
	}
	ws.SetReadLimit(jsonrpc.MaxBytes)
	link := &webSocketLink{ws: ws, peer: r.RemoteAddr}
	ctx, cancel := context.WithCancel(r.Context())
	var pings sync.WaitGroup
	pings.Go(func() { link.keepAlive(ctx, s.options.PingInterval) })
	_ = s.serve(ctx, link) // The reason would quote the client, so it is not logged.
	cancel()
	pings.Wait()
}

type webSocketLink struct {
	ws   *websocket.Conn
	peer string
}

func (w *webSocketLink) read() ([]byte, error) {
	_, data, err := w.ws.Read(context.Background())
	return data, err
}

func (w *webSocketLink) write(message []byte, _ bool) error {
	return w.ws.Write(context.Background(), websocket.MessageText, message)
}

func (w *webSocketLink) close() { _ = w.ws.CloseNow() }

func (w *webSocketLink) describe() string {
	return "websocket JSON-RPC message from exec-server websocket " + w.peer
}

// keepAlive pings without minding whether a pong comes.
func (w *webSocketLink) keepAlive(ctx context.Context, interval time.Duration) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	var pings sync.WaitGroup
	defer pings.Wait()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			pings.Go(func() {
				// Ping waits for the pong. A shorter bound could cut the write, and so the connection.
				ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
				defer cancel()
				_ = w.ws.Ping(ctx)
			})
		}
	}
}
