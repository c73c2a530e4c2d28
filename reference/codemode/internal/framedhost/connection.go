// Package framedhost serves sessions over framed JSON.
package framedhost

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/peerproof/peerproof/reference/codemode/internal/cells"
	"github.com/peerproof/peerproof/reference/codemode/internal/queue"
	"github.com/peerproof/peerproof/spec/codewire/framed"
)

// flushTime bounds the last writes, so that a client that has stopped reading cannot hold up an exit.
const flushTime = time.Second

var capabilities = []string{framed.CapabilityLimits, framed.CapabilityYield}

type connection struct {
	runtime *cells.Runtime
	outbox  queue.Queue[[]byte]

	// sessions is guarded by handling, which is held for each message. The id of a
	// session that has been shut down stays, with no session.
	handling sync.Mutex
	sessions map[string]*cells.Session
	closed   bool

	// mu guards the rest. It is taken under the lock of a session, never before it.
	mu           sync.Mutex
	operations   map[int64]*operation
	callbacks    map[int64]chan *framed.Result
	lastCallback int64
}

// Serve answers one client until its input or the context ends. A frame that cannot
// be read is an error, since the stream cannot be trusted after it.
func Serve(ctx context.Context, runtime *cells.Runtime, stream io.ReadWriter) error {
	c := &connection{
		runtime: runtime, sessions: map[string]*cells.Session{},
		operations: map[int64]*operation{}, callbacks: map[int64]chan *framed.Result{},
	}
	read, written := make(chan error, 1), make(chan struct{})
	go func() { read <- c.read(stream) }()
	go func() {
		defer close(written)
		c.write(stream)
	}()
	var err error
	select {
	case err = <-read:
	case <-written:
	case <-ctx.Done():
	}
	c.close()
	select {
	case <-written:
	case <-time.After(flushTime):
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func (c *connection) close() {
	c.handling.Lock()
	defer c.handling.Unlock()
	c.closed = true
	for _, session := range c.sessions {
		if session != nil {
			_ = session.Shutdown(context.Background())
		}
	}
	c.outbox.Close()
}

func (c *connection) write(stream io.Writer) {
	for {
		frames := c.outbox.Take(context.Background())
		if len(frames) == 0 {
			return
		}
		if _, err := stream.Write(slices.Concat(frames...)); err != nil {
			return
		}
	}
}

// send fails only if the message is too long.
func (c *connection) send(message framed.Message) error {
	body, err := framed.Encode(message)
	if err == nil {
		c.outbox.Put(framed.Frame(body), len(body))
	}
	return err
}

// respond sends the result or, if that is too long, an error that says so.
func (c *connection) respond(kind string, id int64, value framed.Value, failure error) {
	if err := c.send(framed.Message{Type: kind, ID: &id, Result: framed.NewResult(value, failure)}); err != nil {
		_ = c.send(framed.Message{Type: kind, ID: &id, Result: framed.NewResult(framed.Value{}, err)})
	}
}

func receive(stream io.Reader) (framed.Message, error) {
	body, err := framed.Read(stream)
	if err != nil {
		return framed.Message{}, err
	}
	return framed.Decode(body)
}

func (c *connection) read(stream io.Reader) error {
	hello, err := receive(stream)
	if err != nil {
		return err
	}
	if hello.Type != framed.TypeHello {
		return fmt.Errorf("the first message must be %s", framed.TypeHello)
	}
	greeting := greet(hello)
	if err := c.send(greeting); err != nil || greeting.Type == framed.TypeRejected {
		return err
	}
	for {
		message, err := receive(stream)
		if err == nil {
			err = c.handle(message)
		}
		if err != nil {
			return err
		}
	}
}

func greet(hello framed.Message) framed.Message {
	if !slices.Contains(hello.SupportedVersions, framed.Version) {
		return framed.Message{Type: framed.TypeRejected, Reason: &framed.Rejection{Type: framed.NoCompatibleVersion, SupportedVersions: []int{framed.Version}}}
	}
	for _, required := range hello.RequiredCapabilities {
		if !slices.Contains(capabilities, required) {
			return framed.Message{Type: framed.TypeRejected, Reason: &framed.Rejection{Type: framed.MissingRequiredCapability, Capability: required}}
		}
	}
	asked := slices.Concat(hello.RequiredCapabilities, hello.OptionalCapabilities)
	agreed := slices.DeleteFunc(slices.Clone(capabilities), func(name string) bool { return !slices.Contains(asked, name) })
	return framed.Message{Type: framed.TypeReady, SelectedVersion: framed.Version, Capabilities: agreed}
}

func (c *connection) handle(message framed.Message) error {
	c.handling.Lock()
	defer c.handling.Unlock()
	switch {
	case c.closed:
		return io.EOF
	case message.ID == nil:
		return errors.New("a message after the hello has no id")
	case message.Type == framed.TypeRequest && message.Request != nil:
		if err := c.operate(*message.ID, message.Request); err != nil {
			c.respond(framed.TypeResponse, *message.ID, framed.Value{}, err)
		}
	case message.Type == framed.TypeYield:
		c.yield(*message.ID)
	case message.Type == framed.TypeCancel:
		c.cancel(*message.ID)
	case message.Type == framed.TypeDelegateResponse:
		if answer := c.retireCallback(*message.ID); answer != nil {
			answer <- message.Result
		}
	default:
		return fmt.Errorf("message %d is of an unknown type, or lacks its request", *message.ID)
	}
	return nil
}
