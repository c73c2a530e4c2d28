package execfaults

import (
	"fmt"
	"slices"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// message is raw JSON that a hook may edit or drop.
type message struct {
	raw     []byte
	binary  bool
	dropped bool
	// request is set on a reply.
	request  *message
	answered chan struct{}
}

func (m *message) get(path string) gjson.Result { return gjson.GetBytes(m.raw, path) }

func (m *message) is(method string) bool { return m.get("method").Str == method }

func (m *message) isReply() bool { return m.get("result").Exists() || m.get("error").Exists() }

func (m *message) processID() string { return m.get("params.processId").Str }

func (m *message) set(path string, value any) { m.raw, _ = sjson.SetBytes(m.raw, path, value) }

func (m *message) setRaw(path, json string) { m.raw, _ = sjson.SetRawBytes(m.raw, path, []byte(json)) }

func (m *message) remove(path string) { m.raw, _ = sjson.DeleteBytes(m.raw, path) }

// end is one side of a relayed connection.
type end interface {
	read() (*message, error)
	write(*message)
	close()
}

// link is one relayed connection.
type link struct {
	*relay
	client, upstream end
	requests         map[string]*message
}

// pump returns when the server's side ends.
func (l *link) pump() {
	l.requests = map[string]*message{}
	go func() {
		for m, err := l.client.read(); err == nil; m, err = l.client.read() {
			l.pass(m, l.inbound, l.upstream)
			if l.waitsFor != nil && !m.dropped && m.get("id").Exists() && l.waitsFor(m) {
				<-m.answered
			}
		}
		if l.disconnect != nil {
			l.mu.Lock()
			l.disconnect(l)
			l.mu.Unlock()
		}
		if !l.outlivesClient {
			l.upstream.close()
		}
	}()
	for m, err := l.upstream.read(); err == nil; m, err = l.upstream.read() {
		l.pass(m, l.outbound, l.client)
	}
	l.client.close()
}

func (l *link) pass(m *message, hook func(*link, *message), to end) {
	l.mu.Lock()
	original := &message{raw: slices.Clone(m.raw), answered: make(chan struct{})}
	id := m.get("id").Raw
	if request := l.requests[id]; to == l.client && request != nil && m.isReply() {
		m.request = request
		delete(l.requests, id)
		defer close(request.answered)
	} else if to == l.upstream && id != "" && !m.isReply() {
		l.requests[id], m.answered = original, original.answered
	}
	if l.seen = append(l.seen, original); hook != nil {
		hook(l, m)
	}
	l.mu.Unlock()
	if !m.dropped {
		to.write(m)
	}
}

func (l *link) tellClient(format string, args ...any) {
	l.client.write(&message{raw: fmt.Appendf(nil, format, args...)})
}

// answer replies to a request in the server's place, or replaces a reply.
func (l *link) answer(m *message, result string) {
	m.dropped = true
	l.tellClient(`{"id":%s,"result":%s}`, m.get("id").Raw, result)
}

// refuse is answer with an error.
func (l *link) refuse(m *message, code int) {
	m.dropped = true
	l.tellClient(`{"id":%s,"error":{"code":%d,"message":"refused"}}`, m.get("id").Raw, code)
}

func (l *link) hangUp(m *message) {
	m.dropped = true
	l.client.close()
}

// hasPending reports whether a request of the method is unanswered.
func (l *link) hasPending(method string) bool {
	for _, request := range l.requests {
		if request.is(method) {
			return true
		}
	}
	return false
}

// has reports whether a message of the method about a process has been seen.
func (l *link) has(method, processID string) bool {
	return slices.Contains(l.values(method, "params.processId"), processID)
}
