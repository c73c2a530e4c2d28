// Package httpserver is the listener of the collector and the fake model: HTTP/1 and
// cleartext HTTP/2 on one port, with an end after which no handler runs.
package httpserver

import (
	"cmp"
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/peerproof/peerproof/internal/event"
)

// Server serves one address.
type Server struct {
	listener net.Listener
	http     *http.Server
	served   chan struct{}
	// handling is read-locked by each request under way.
	handling sync.RWMutex

	mu event.Monitor
	// conns are the open connections, by the address of their peer.
	conns map[string]net.Conn
}

// Start listens on the address, or on a free port of 127.0.0.1 for "".
func Start(address string, handler http.Handler) (*Server, error) {
	listener, err := net.Listen("tcp", cmp.Or(address, "127.0.0.1:0"))
	if err != nil {
		return nil, err
	}
	s := &Server{listener: listener, served: make(chan struct{}), conns: map[string]net.Conn{}}
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	protocols.SetUnencryptedHTTP2(true)
	s.http = &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			s.handling.RLock()
			defer s.handling.RUnlock()
			handler.ServeHTTP(w, r)
		}),
		ConnState: s.track, Protocols: &protocols, ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0),
	}
	go func() {
		defer close(s.served)
		_ = s.http.Serve(listener) // It returns only once it was closed.
	}()
	return s, nil
}

// URL is http://HOST:PORT.
func (s *Server) URL() string { return "http://" + s.listener.Addr().String() }

// Close drops all connections, and returns once no handler runs.
func (s *Server) Close() {
	_ = s.http.Close() // It can only fail to close the listener a second time.
	<-s.served
	s.handling.Lock()
	defer s.handling.Unlock()
}

// Drain is Close, after what has already been sent is handled or the context has ended.
func (s *Server) Drain(ctx context.Context) {
	// Shutdown alone drops each request that has arrived but whose header is not yet read.
	s.awaitBacklog(ctx)
	for ctx.Err() == nil && s.anyUnread() {
		// Reading sends no event, though the close that mostly follows it does.
		moment, cancel := context.WithTimeout(ctx, time.Millisecond)
		_ = s.mu.Until(moment, func() bool { return len(s.conns) == 0 })
		cancel()
	}
	_ = s.http.Shutdown(ctx) // Close ends the rest.
	s.Close()
}

func (s *Server) track(conn net.Conn, state http.ConnState) {
	switch state {
	case http.StateNew:
		s.mu.Update(func() { s.conns[conn.RemoteAddr().String()] = conn })
	case http.StateClosed, http.StateHijacked:
		s.mu.Update(func() { delete(s.conns, conn.RemoteAddr().String()) })
	}
}

// awaitBacklog uses a connection of its own as a barrier: they are accepted in order.
func (s *Server) awaitBacklog(ctx context.Context) {
	barrier, err := new(net.Dialer).DialContext(ctx, "tcp", s.listener.Addr().String())
	if err != nil {
		return
	}
	defer func() { _ = barrier.Close() }()
	_ = s.mu.Until(ctx, func() bool { return s.conns[barrier.LocalAddr().String()] != nil })
}

// anyUnread stays true for a peer that has hung up, until its connection is served to the end.
func (s *Server) anyUnread() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, conn := range s.conns {
		if isReadable(conn) {
			return true
		}
	}
	return false
}
