package execserver

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"github.com/peerproof/peerproof/spec/execwire"
	"github.com/peerproof/peerproof/spec/jsonrpc"
)

// Both count what is only retained, too.
const (
	maxSessions         = 65536
	maxSessionProcesses = 65536
)

// session owns processes, and outlives its connections.
type session struct {
	id string
	// ended is cancelled when the session expires or the server closes.
	ended  context.Context
	cancel context.CancelFunc

	// owner and expiry belong to the server's lock.
	owner  *connection
	expiry *time.Timer
	// listener is the owner, once its initialize has been answered.
	listener atomic.Pointer[connection]

	mu        sync.Mutex
	processes map[string]*process
}

func initialize(r *request, params execwire.InitializeParams) (execwire.InitializeResult, error) {
	if r.session != nil {
		return execwire.InitializeResult{}, invalidRequest("initialize may only be sent once per connection")
	}
	server := r.conn.server
	attached, err := server.attach(r.conn, params.ResumeSessionID)
	if err != nil {
		return execwire.InitializeResult{}, err
	}
	r.afterReply = func() { server.listen(r.conn) }
	return execwire.InitializeResult{SessionID: attached.id, EnvironmentInfo: &server.info}, nil
}

// attach gives the connection a new session, or the detached one that it names.
func (s *Server) attach(c *connection, resumeID *string) (*session, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	// A connection that has already been detached must not take a session with it.
	if c.ctx.Err() != nil || s.stopping.Err() != nil {
		return nil, context.Canceled
	}
	var found *session
	if resumeID != nil {
		found = s.sessions[*resumeID]
	}
	switch {
	case resumeID == nil && len(s.sessions) >= maxSessions:
		return nil, jsonrpc.Errorf(jsonrpc.CodeInternal, "the server already has its limit of %d sessions", maxSessions)
	case resumeID == nil:
		found = &session{id: uuid.NewString(), processes: map[string]*process{}}
		found.ended, found.cancel = context.WithCancel(context.Background())
		s.sessions[found.id] = found
	case found == nil:
		return nil, invalidRequest("unknown session id %s", *resumeID)
	case found.owner != nil:
		return nil, jsonrpc.Errorf(execwire.CodeSessionAttached, "session %s is already attached to another connection", found.id)
	default:
		found.expiry.Stop()
	}
	found.owner, found.expiry = c, nil
	c.session.Store(found)
	return found, nil
}

// listen starts the flow of notifications, unless the connection has ended meanwhile.
func (s *Server) listen(c *connection) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if attached := c.session.Load(); attached.owner == c {
		attached.listener.Store(c)
	}
}

// detach starts the lifetime of the connection's session, if it has one.
func (s *Server) detach(c *connection) {
	s.mu.Lock()
	defer s.mu.Unlock()
	detached := c.session.Load()
	if detached == nil {
		return
	}
	detached.owner = nil
	detached.listener.Store(nil)
	if s.stopping.Err() != nil {
		return
	}
	var expiry *time.Timer
	expiry = time.AfterFunc(s.options.SessionLifetime, func() {
		s.mu.Lock()
		// A resume may have come between the timer and the lock.
		expired := detached.expiry == expiry
		if expired {
			delete(s.sessions, detached.id)
		}
		s.mu.Unlock()
		if expired {
			detached.end()
		}
	})
	detached.expiry = expiry
}

// hasMoved reports whether the request's session now has another connection.
func (r *request) hasMoved() bool {
	r.conn.server.mu.Lock()
	defer r.conn.server.mu.Unlock()
	return r.session.owner != nil && r.session.owner != r.conn
}

// end makes each process kill its group. No start succeeds afterwards.
func (s *session) end() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cancel()
	clear(s.processes)
}

// notify drops the message while the session is detached.
func (s *session) notify(message []byte) {
	if c := s.listener.Load(); c != nil {
		c.send(message)
	}
}

func (s *session) process(id string) *process {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.processes[id]
}

func (s *session) forget(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.processes, id)
}
