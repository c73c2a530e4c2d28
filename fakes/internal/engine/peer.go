package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/peerproof/peerproof/fakes/script"
)

// Peer is the other end of one connection.
type Peer struct {
	// Decorate, if set before use, is given each notification to add to.
	Decorate func(script.JSON) script.JSON

	session   *Session
	name      string
	requestID atomic.Int64

	writing sync.Mutex
	wire    io.Writer

	// The session's state guards these.
	inbox []*Message
	ended error
}

// Message is one that was received, or a request of ours.
type Message struct {
	Message script.JSON

	peer     *Peer
	taken    bool
	answered atomic.Bool
}

// Method is empty for a response.
func (m *Message) Method() string { return m.Message.Get("method").Text() }

// IsRequest reports whether the message asks for a response.
func (m *Message) IsRequest() bool { return m.Method() != "" && m.Message.Get("id") != "" }

// NewPeer adds a connection. Each message is one Write, which ends with a newline. Our
// requests are numbered from 0.
func (s *Session) NewPeer(name string, wire io.Writer) *Peer {
	return &Peer{session: s, name: name, wire: wire}
}

// Receive logs what the peer sent and offers it to the steps. It returns nil for what is
// not JSON.
func (p *Peer) Receive(data []byte) *Message {
	if !utf8.Valid(data) || !json.Valid(data) {
		p.session.options.Log(script.Event{Kind: script.Received, Peer: p.name, Bytes: data})
		return nil
	}
	message := &Message{Message: script.JSON(data), peer: p}
	p.session.options.Log(script.Event{Kind: script.Received, Peer: p.name, Message: message.Message})
	p.session.state.Update(func() { p.inbox = append(p.inbox, message) })
	return message
}

// End says why nothing more will be received. A step that waits for more then fails.
func (p *Peer) End(cause error) { p.session.state.Update(func() { p.ended = cause }) }

// Send writes a message as it is, with no variable expanded.
func (r *Run) Send(message script.JSON) error { return r.sendTo(r.Peer, message) }

func (r *Run) sendTo(peer *Peer, message script.JSON) error {
	// Logged first, so that whoever has seen the message finds it in the log.
	r.options.Log(script.Event{Kind: script.Sent, Peer: peer.name, Message: message})
	if r.held != nil && r.held.CRLF {
		message += "\r"
	}
	return r.write(peer, []byte(message+"\n"))
}

func (r *Run) write(peer *Peer, data []byte) error {
	if r.held != nil && r.held.peer == peer {
		r.held.data = append(r.held.data, data...)
		return nil
	}
	peer.writing.Lock()
	defer peer.writing.Unlock()
	_, err := peer.wire.Write(data)
	return err
}

func withParams(message, params script.JSON) script.JSON {
	if params == "" {
		return message
	}
	return message[:len(message)-1] + `,"params":` + params + "}"
}

// Notify sends a notification.
func (r *Run) Notify(method string, params script.JSON) error {
	message := withParams(script.JSONf(`{"method":%v}`, method), params)
	if r.Peer.Decorate != nil {
		message = r.Peer.Decorate(message)
	}
	return r.Send(message)
}

// Call sends a request with the next id. More is laid over the whole message.
func (r *Run) Call(method string, params, more script.JSON) (*Message, error) {
	message := withParams(script.JSONf(`{"id":%v,"method":%v}`, r.Peer.requestID.Add(1)-1, method), params).Merge(r.Envelope).Merge(more)
	return &Message{Message: message, peer: r.Peer}, r.Send(message)
}

// Respond answers a request. The member is "result" or "error".
func (r *Run) Respond(request *Message, member string, value script.JSON) error {
	switch {
	case request == nil || !request.IsRequest():
		return errors.New("there is no request to answer")
	case request.answered.Swap(true):
		return fmt.Errorf("the request %s already has its response; to send another, use send", request.Method())
	}
	return r.sendTo(request.peer, script.JSONf(`{"id":%v,%v:%v}`, request.Message.Get("id"), member, value))
}

// response waits for the response to a request of ours, and checks it against a pattern.
func (r *Run) response(ctx context.Context, request *Message, pattern script.JSON, within time.Duration) (script.JSON, error) {
	response, err := r.takeFrom(ctx, request.peer, script.JSONf(`{"id":%v,"method":null}`, request.Message.Get("id")), within)
	if err != nil {
		return "", err
	}
	if pattern, err = r.Expand(pattern); err == nil && !response.Message.Fits(pattern) {
		err = errors.New(Nearest(pattern, []script.JSON{response.Message}))
	}
	return response.Message, err
}

func (r *Run) takeFrom(ctx context.Context, peer *Peer, pattern script.JSON, within time.Duration) (*Message, error) {
	if err := r.Flush(ctx); err != nil {
		return nil, err
	}
	bounded := ctx
	if within = cmp.Or(within, r.options.Timeout); within > 0 {
		var cancel context.CancelFunc
		bounded, cancel = context.WithTimeoutCause(ctx, within, fmt.Errorf("no such message came within %v", within))
		defer cancel()
	}
	met := peer.Want(r.step, pattern)
	message, seen, err := peer.take(bounded, pattern)
	stopped := err != nil && errors.Is(err, context.Cause(ctx))
	// Only the end of the conversation leaves it open. A failure is reported as such.
	if !stopped || !errors.Is(err, ErrEnded) {
		met()
	}
	if err != nil && !stopped {
		err = fmt.Errorf("%w\n%s", err, Nearest(pattern, seen))
	}
	return message, err
}

func (p *Peer) take(ctx context.Context, pattern script.JSON) (found *Message, seen []script.JSON, err error) {
	err = p.session.state.Until(ctx, func() bool {
		for _, message := range p.inbox[len(seen):] {
			if !message.taken && message.Message.Fits(pattern) {
				message.taken, found = true, message
				return true
			}
			seen = append(seen, message.Message)
		}
		return p.ended != nil
	})
	if err == nil && found == nil {
		err = p.ended // It is set once, and was seen under the lock.
	}
	return found, seen, err
}
