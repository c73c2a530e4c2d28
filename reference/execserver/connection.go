package execserver

import (
	"context"
	"errors"
	"io"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/peerproof/peerproof/reference/execserver/internal/files"
	"github.com/peerproof/peerproof/spec/execwire"
	"github.com/peerproof/peerproof/spec/jsonrpc"
)

const (
	// outboxMessages is how far a child may run ahead of a client that reads slowly.
	outboxMessages = 32
	// settleTime bounds the work done for a client whose input has ended.
	settleTime = time.Second
)

// link is a transport. A blocked read or write need not end when it is closed.
type link interface {
	read() ([]byte, error)
	// write may hold the message back while more are about to follow.
	write(message []byte, more bool) error
	close()
	// describe completes "failed to parse ...".
	describe() string
}

type connection struct {
	server    *Server
	link      link
	scheduler *scheduler
	// outbox holds encoded messages; nil ends the connection once they are written.
	outbox chan []byte
	ctx    context.Context
	cancel context.CancelCauseFunc

	handles   files.Handles
	watch     files.Watch
	bodies    bodyStreams
	questions questions

	session atomic.Pointer[session]
	// initialized belongs to the reading goroutine.
	initialized bool
}

// serve returns why the connection ended.
func (s *Server) serve(ctx context.Context, link link) error {
	if !s.admit() {
		link.close()
		return context.Canceled
	}
	defer s.running.Done()
	c := s.newConnection(ctx, link)
	defer context.AfterFunc(s.stopping, func() { c.cancel(context.Canceled) })()
	go c.readLoop()
	go c.writeLoop()

	<-c.ctx.Done()
	s.detach(c)
	link.close()
	c.scheduler.close()
	c.handles.CloseAll()
	c.watch.Stop()
	c.bodies.running.Wait()
	return context.Cause(c.ctx)
}

func (s *Server) newConnection(ctx context.Context, link link) *connection {
	c := &connection{
		server: s, link: link,
		scheduler: newScheduler(s.options.ConcurrentRequests),
		outbox:    make(chan []byte, outboxMessages),
	}
	c.ctx, c.cancel = context.WithCancelCause(ctx)
	return c
}

func (c *connection) readLoop() {
	for {
		data, err := c.link.read()
		if err == nil {
			err = c.receive(data)
		}
		if errors.Is(err, io.EOF) {
			c.settle()
		}
		if err != nil {
			c.cancel(err)
			return
		}
	}
}

// settle answers the requests that need no waiting, so that piping a few into the
// server gives the same replies every time.
func (c *connection) settle() {
	timer := time.AfterFunc(settleTime, func() { c.cancel(io.EOF) })
	defer timer.Stop()
	c.scheduler.awaitQuiet(c.ctx)
	c.send(nil)
	<-c.ctx.Done()
}

func (c *connection) writeLoop() {
	for {
		select {
		case <-c.ctx.Done():
			return
		case message := <-c.outbox:
			if err := c.writeRun(message); err != nil {
				c.cancel(err)
				return
			}
		}
	}
}

// writeRun writes messages for as long as they are ready, and flushes after the last.
func (c *connection) writeRun(message []byte) error {
	for message != nil {
		select {
		case next := <-c.outbox:
			if err := c.link.write(message, next != nil); err != nil {
				return err
			}
			message = next
		default:
			return c.link.write(message, false)
		}
	}
	return io.EOF
}

// send blocks while the client is not reading. That is the backpressure.
func (c *connection) send(message []byte) {
	select {
	case c.outbox <- message:
	case <-c.ctx.Done():
	}
}

// receive returns an error only to end the connection.
func (c *connection) receive(data []byte) error {
	if !utf8.Valid(data) {
		return errors.New("the client sent a message that is not UTF-8")
	}
	message, err := jsonrpc.Parse(data)
	switch {
	case err != nil:
		refusal := jsonrpc.Errorf(jsonrpc.CodeInvalidRequest, "failed to parse %s: %v", c.link.describe(), err)
		return c.scheduler.submit(c.ctx, &job{run: func() { c.reply(jsonrpc.IntID(-1), nil, refusal) }})
	case message.IsRequest():
		return c.accept(message, len(data))
	case message.Method == execwire.MethodInitialized && c.session.Load() != nil:
		c.initialized = true
		return nil
	case message.IsReply() && c.questions.answer(message.ID, message.Result):
		return nil
	default:
		return errors.New("the client sent a notification or a reply that nothing called for")
	}
}

func (c *connection) reply(id jsonrpc.ID, result any, refusal *jsonrpc.Error) {
	c.send(encode(struct {
		ID     jsonrpc.ID     `json:"id"`
		Result any            `json:"result,omitzero"`
		Error  *jsonrpc.Error `json:"error,omitzero"`
	}{id, result, refusal}))
}

// encode is for our own types, which always marshal.
func encode(value any) []byte {
	data, err := jsonrpc.Marshal(value)
	if err != nil {
		panic(err)
	}
	return data
}

func notification(method string, params any) []byte {
	return encode(jsonrpc.Message{Method: method, Params: encode(params)})
}
