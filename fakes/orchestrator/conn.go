// Package orchestrator is a scriptable client of the exec server. It can behave,
// through typed calls, or misbehave, with raw bytes, dropped connections and
// stalled reads. Sending never blocks, so requests can be pipelined.
package orchestrator

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/peerproof/peerproof/fakes/transcript"
	"github.com/peerproof/peerproof/internal/event"
	"github.com/peerproof/peerproof/internal/text"
	"github.com/peerproof/peerproof/spec/jsonrpc"
)

// ErrClosed means that the connection ended before the awaited message came.
var ErrClosed = errors.New("the connection ended")

// A connection keeps all that it receives, and ends when a server sends more.
const (
	maxKeptBytes    = 512 << 20
	maxKeptMessages = 1 << 20
)

// transcribedBytes is more than a transcript keeps of a message.
const transcribedBytes = 16 << 10

// Options configure a connection. The zero value is ready to use.
type Options struct {
	// Transcript records the connection's traffic, under Name.
	Transcript *transcript.Transcript
	Name       string
	// Header is added to a WebSocket upgrade.
	Header http.Header
	// IgnorePings leaves the server's WebSocket pings unanswered.
	IgnorePings bool
}

// Message is something that the server sent.
type Message struct {
	jsonrpc.Message
	Raw []byte
	// Binary means that it came as a binary WebSocket message.
	Binary bool

	processID string
}

// frame is one write. Its parts are the fragments of a WebSocket message.
type frame struct {
	parts  [][]byte
	binary bool
	// raw bytes get no newline on a stream.
	raw bool
}

// link is a transport.
type link interface {
	read() (data []byte, binary bool, err error)
	write(frame) error
	closeWrite() error
	close()
}

// Conn is one connection to an exec server. It is safe for concurrent use.
type Conn struct {
	link    link
	options Options
	loops   sync.WaitGroup

	mu        event.Monitor
	lastID    int64
	session   string
	outbox    []frame
	inbox     []Message
	keptBytes int
	pings     int
	paused    bool
	// closed is set by Close, and ended says why nothing more will be received.
	closed bool
	ended  error
}

func (c *Conn) run(link link) *Conn {
	c.link = link
	c.loops.Go(c.readLoop)
	c.loops.Go(c.writeLoop)
	return c
}

func (c *Conn) readLoop() {
	err := c.receive()
	for err == nil {
		err = c.receive()
	}
	c.mu.Update(func() {
		if c.ended = err; !c.closed {
			c.options.Transcript.Eventf(c.options.Name, "%v", err)
		}
	})
}

func (c *Conn) receive() error {
	_ = c.mu.Until(context.Background(), func() bool { return !c.paused || c.closed })
	data, binary, err := c.link.read()
	if errors.Is(err, jsonrpc.ErrTooLong) {
		return fmt.Errorf("the server sent a message of more than %d MiB", jsonrpc.MaxBytes>>20)
	}
	if err != nil {
		return ErrClosed
	}
	c.options.Transcript.Add(c.options.Name, transcript.Received, data)
	parsed, err := jsonrpc.Parse(data)
	if err != nil {
		return fmt.Errorf("the server sent %q, which is not a JSON-RPC message: %w", text.Clip(data, 120), err)
	}
	message := Message{Message: parsed, Raw: data, Binary: binary, processID: gjson.GetBytes(parsed.Params, "processId").Str}

	c.mu.Lock()
	defer c.mu.Unlock()
	if c.keptBytes += len(data); c.keptBytes > maxKeptBytes || len(c.inbox) == maxKeptMessages {
		return fmt.Errorf("the server sent more than %d MiB or %d messages", maxKeptBytes>>20, maxKeptMessages)
	}
	c.inbox = append(c.inbox, message)
	c.mu.Broadcast()
	return nil
}

func (c *Conn) writeLoop() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for {
		_ = c.mu.Await(context.Background(), func() bool { return len(c.outbox) > 0 || c.closed })
		if c.closed {
			return
		}
		next := c.outbox[0]
		c.mu.Unlock()
		_ = c.link.write(next) // A broken connection shows on the reading side.
		c.mu.Lock()
		c.outbox[0] = frame{}
		c.outbox = c.outbox[1:]
		c.mu.Broadcast()
	}
}

// enqueue needs the lock.
func (c *Conn) enqueue(f frame) {
	// The transcript keeps only the start of a long message.
	var start []byte
	for _, part := range f.parts {
		start = append(start, part[:min(len(part), transcribedBytes-len(start))]...)
	}
	c.options.Transcript.Add(c.options.Name, transcript.Sent, start)
	c.outbox = append(c.outbox, f)
	c.mu.Broadcast()
}

func (c *Conn) flush(ctx context.Context) error {
	return c.mu.Until(ctx, func() bool { return len(c.outbox) == 0 || c.closed })
}

// SendRaw sends any bytes: as one text message on a WebSocket, and just as they
// are, with no newline added, on a stream.
func (c *Conn) SendRaw(data []byte) {
	c.mu.Update(func() { c.enqueue(frame{parts: [][]byte{data}, raw: true}) })
}

// SendFrames sends one message, in a WebSocket frame for each part. On a stream
// each part is a write, and a newline follows the last.
func (c *Conn) SendFrames(binary bool, parts ...[]byte) {
	c.mu.Update(func() { c.enqueue(frame{parts: parts, binary: binary}) })
}

// Messages returns all that the server has sent so far.
func (c *Conn) Messages() []Message {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.inbox)
}

// Await returns the first matching message, starting at index from of
// [Conn.Messages]. The match function must not call the connection.
func (c *Conn) Await(ctx context.Context, from int, match func(Message) bool) (Message, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for ; ; from++ {
		if err := c.mu.Await(ctx, func() bool { return from < len(c.inbox) || c.ended != nil }); err != nil {
			return Message{}, err
		}
		if from >= len(c.inbox) {
			return Message{}, c.ended
		}
		if match(c.inbox[from]) {
			return c.inbox[from], nil
		}
	}
}

// Pause stops reading, so that the server meets backpressure, until the returned
// function is called. One more message may still arrive.
func (c *Conn) Pause() (resume func()) {
	c.mu.Update(func() { c.paused = true })
	return func() { c.mu.Update(func() { c.paused = false }) }
}

// CloseWrite sends what is queued and then ends our half: the server's stdin, or
// one direction of the TCP connection. Messages can still be received.
func (c *Conn) CloseWrite(ctx context.Context) error {
	if err := c.flush(ctx); err != nil {
		return err
	}
	c.options.Transcript.Eventf(c.options.Name, "we close our half of the connection")
	return c.link.closeWrite()
}

// Close drops the connection at once, with no Close frame, as a broken network does.
func (c *Conn) Close() {
	c.mu.Update(func() {
		if !c.closed {
			c.options.Transcript.Eventf(c.options.Name, "we drop the connection")
		}
		c.closed = true
	})
	c.link.close()
	c.loops.Wait()
}
