package orchestrator

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync/atomic"

	"github.com/coder/websocket"

	"github.com/peerproof/peerproof/spec/jsonrpc"
)

// UpgradeError is an HTTP answer that refuses the WebSocket.
type UpgradeError struct{ Status int }

// Error names the status.
func (e *UpgradeError) Error() string {
	return fmt.Sprintf("the WebSocket upgrade got HTTP status %d", e.Status)
}

// Dial opens a WebSocket to a server. It uses no proxy and follows no redirect.
func Dial(ctx context.Context, url string, options Options) (*Conn, error) {
	conn := &Conn{options: options}
	var socket atomic.Pointer[net.TCPConn]
	transport := &http.Transport{DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
		dialed, err := new(net.Dialer).DialContext(ctx, network, address)
		if tcp, ok := dialed.(*net.TCPConn); ok {
			socket.Store(tcp)
		}
		return dialed, err
	}}
	defer transport.CloseIdleConnections()
	//nolint:bodyclose // The library owns the body.
	ws, response, err := websocket.Dial(ctx, url, &websocket.DialOptions{
		HTTPHeader: options.Header,
		HTTPClient: &http.Client{
			Transport:     transport,
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
		OnPingReceived: func(context.Context, []byte) bool {
			options.Transcript.Eventf(options.Name, "the server pings")
			conn.mu.Update(func() { conn.pings++ })
			return !options.IgnorePings
		},
	})
	if err != nil && response != nil && response.StatusCode != http.StatusSwitchingProtocols {
		return nil, &UpgradeError{Status: response.StatusCode}
	}
	if err != nil {
		return nil, err
	}
	ws.SetReadLimit(jsonrpc.MaxBytes)
	return conn.run(webSocketLink{ws: ws, socket: socket.Load()}), nil
}

// Ping sends a WebSocket ping after what is queued, and waits for its pong. So it shows
// that the server has read even a request that it does not answer yet.
func (c *Conn) Ping(ctx context.Context) error {
	link, ok := c.link.(webSocketLink)
	if !ok {
		return errors.New("only a WebSocket has pings")
	}
	if err := c.flush(ctx); err != nil {
		return err
	}
	c.options.Transcript.Eventf(c.options.Name, "we ping")
	return link.ws.Ping(ctx)
}

// AwaitPings returns once the server has pinged count times in all.
func (c *Conn) AwaitPings(ctx context.Context, count int) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.mu.Await(ctx, func() bool { return c.pings >= count || c.ended != nil }); err != nil || c.pings >= count {
		return err
	}
	return c.ended
}

type webSocketLink struct {
	ws     *websocket.Conn
	socket *net.TCPConn
}

func (w webSocketLink) read() ([]byte, bool, error) {
	kind, data, err := w.ws.Read(context.Background())
	if errors.Is(err, websocket.ErrMessageTooBig) {
		err = jsonrpc.ErrTooLong
	}
	return data, kind == websocket.MessageBinary, err
}

func (w webSocketLink) write(f frame) error {
	kind := websocket.MessageText
	if f.binary {
		kind = websocket.MessageBinary
	}
	if len(f.parts) == 1 {
		return w.ws.Write(context.Background(), kind, f.parts[0])
	}
	writer, err := w.ws.Writer(context.Background(), kind)
	if err != nil {
		return err
	}
	for _, part := range f.parts {
		if _, err := writer.Write(part); err != nil {
			return err
		}
	}
	return writer.Close()
}

func (w webSocketLink) closeWrite() error { return w.socket.CloseWrite() }

func (w webSocketLink) close() { _ = w.ws.CloseNow() }
