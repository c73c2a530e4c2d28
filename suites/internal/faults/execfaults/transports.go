package execfaults

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync/atomic"

	"github.com/coder/websocket"

	"github.com/peerproof/peerproof/spec/jsonrpc"
)

type lineEnd struct {
	lines *jsonrpc.LineReader
	out   io.WriteCloser
}

func (e *lineEnd) read() (*message, error) {
	line, err := e.lines.Read()
	return &message{raw: line}, err
}

func (e *lineEnd) write(m *message) { _, _ = fmt.Fprintf(e.out, "%s\n", m.raw) }

func (e *lineEnd) close() { _ = e.out.Close() }

func (r *relay) relayStdio(stdin io.WriteCloser, stdout io.Reader) {
	(&link{
		relay:    r,
		client:   &lineEnd{jsonrpc.NewLineReader(os.Stdin, 2*jsonrpc.MaxBytes), os.Stdout},
		upstream: &lineEnd{jsonrpc.NewLineReader(stdout, 2*jsonrpc.MaxBytes), stdin},
	}).pump()
}

type socketEnd struct{ ws *websocket.Conn }

func newSocketEnd(ws *websocket.Conn) socketEnd {
	ws.SetReadLimit(-1)
	return socketEnd{ws}
}

func (e socketEnd) read() (*message, error) {
	kind, data, err := e.ws.Read(context.Background())
	return &message{raw: data, binary: kind == websocket.MessageBinary}, err
}

func (e socketEnd) write(m *message) {
	kind := websocket.MessageText
	if m.binary {
		kind = websocket.MessageBinary
	}
	_ = e.ws.Write(context.Background(), kind, m.raw)
}

func (e socketEnd) close() { _ = e.ws.CloseNow() }

func (r *relay) relayListener(stdout io.Reader) error {
	line, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		return err
	}
	upstream, err := url.Parse(strings.Replace(strings.TrimSpace(line), "ws", "http", 1))
	if err != nil {
		return err
	}
	plain := httputil.NewSingleHostReverseProxy(upstream)
	listener := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		switch {
		case r.http != nil && r.http(w, request):
		case request.Header.Get("Upgrade") == "":
			plain.ServeHTTP(w, request)
		default:
			r.relaySocket(w, request, upstream.String())
		}
	}))
	fmt.Println(strings.Replace(listener.URL, "http", "ws", 1))
	return nil
}

func (r *relay) relaySocket(w http.ResponseWriter, request *http.Request, address string) {
	var accepted atomic.Pointer[websocket.Conn]
	//nolint:bodyclose // The library owns the body.
	upstream, response, err := websocket.Dial(request.Context(), address+request.URL.RequestURI(), &websocket.DialOptions{
		HTTPHeader: http.Header{"Origin": request.Header["Origin"], "Authorization": request.Header["Authorization"]},
		OnPingReceived: func(context.Context, []byte) bool {
			if client := accepted.Load(); client != nil && !r.swallowsServerPings {
				go func() { _ = client.Ping(request.Context()) }()
			}
			return true
		},
	})
	if err != nil {
		if response != nil {
			w.WriteHeader(response.StatusCode)
		}
		return
	}
	client, err := websocket.Accept(w, request, &websocket.AcceptOptions{
		InsecureSkipVerify: true, // The good server has judged the origin.
		OnPingReceived:     func(context.Context, []byte) bool { return !r.swallowsClientPings },
	})
	if err == nil {
		accepted.Store(client)
		(&link{relay: r, client: newSocketEnd(client), upstream: newSocketEnd(upstream)}).pump()
	}
}
