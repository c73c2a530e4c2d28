package execserver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/peerproof/peerproof/internal/text"
)

// site is a web server of the case on loopback. It is the only destination that a
// case ever names, be it allowed or denied.
type site struct {
	t *server
	// Address is HOST:PORT.
	Address string
	Port    int

	mu     sync.Mutex
	visits []visit
	// peers are the addresses of the connections, in the order that they were accepted.
	peers, own []string
}

// visit is a request that the site got.
type visit struct {
	Method, URI, Body string
	Header            http.Header
}

// NewSite serves until the case ends. With no handler it answers "ok".
func (t *server) NewSite(handler http.HandlerFunc) *site {
	t.NeedLoopback()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	t.Must(err)
	s := &site{t: t, Address: listener.Addr().String(), Port: listener.Addr().(*net.TCPAddr).Port}
	if handler == nil {
		handler = func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok") }
	}
	web := &http.Server{
		ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0), ConnState: s.noteConnection,
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(io.LimitReader(r.Body, 1<<20)) // What is missing shows in the visit.
			t.Transcript.Eventf("site", "gets %s %s", r.Method, text.Clip(r.RequestURI, 200))
			s.mu.Lock()
			s.visits = append(s.visits, visit{Method: r.Method, URI: r.RequestURI, Body: string(body), Header: r.Header})
			s.mu.Unlock()
			handler(w, r)
		}),
	}
	go func() { _ = web.Serve(listener) }()
	t.Cleanup(func() { _ = web.Close() })
	return s
}

// NeedLoopback keeps a case from naming ports of another machine, where anything may listen.
func (t *server) NeedLoopback() {
	if t.Attached() {
		t.NotApplicable("it uses loopback ports, and a target attached to by URL may have a loopback of its own")
	}
}

func (s *site) noteConnection(conn net.Conn, state http.ConnState) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if state == http.StateNew {
		s.peers = append(s.peers, conn.RemoteAddr().String())
	}
}

// URL is the address of a path.
func (s *site) URL(path string) string { return "http://" + s.Address + path }

// ByName is Address with localhost, which a proxy's lists take for another host.
func (s *site) ByName() string { return fmt.Sprint("localhost:", s.Port) }

// Visits are the requests so far.
func (s *site) Visits() []visit {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.visits)
}

// LastVisit is for a request whose answer has been seen.
func (s *site) LastVisit() visit {
	visits := s.Visits()
	if len(visits) == 0 {
		s.t.Unmet("no request reached the site")
	}
	return visits[len(visits)-1]
}

// Connections counts those of others. One of our own is the barrier, since a listener
// accepts in order.
func (s *site) Connections(ctx context.Context) (count int) {
	barrier, err := new(net.Dialer).DialContext(ctx, "tcp", s.Address)
	s.t.Must(err)
	defer func() { _ = barrier.Close() }()
	s.own = append(s.own, barrier.LocalAddr().String())
	if !s.t.Poll(ctx, s.t.Wait.Reply, func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		count = len(s.peers) - len(s.own)
		return slices.Contains(s.peers, barrier.LocalAddr().String())
	}) {
		s.t.Must(errors.New("the case's own listener accepts no connection"))
	}
	return count
}

// hangUp ends a response in the middle of whatever it has sent.
func hangUp(w http.ResponseWriter) {
	if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
		_ = conn.Close()
	}
}

// sendNow writes a part of a body and flushes it.
func sendNow(w http.ResponseWriter, part string) {
	_, _ = io.WriteString(w, part)
	_ = http.NewResponseController(w).Flush()
}
