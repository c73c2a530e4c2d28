package remote

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/peerproof/peerproof/internal/event"
	"github.com/peerproof/peerproof/internal/execrelay"
	"github.com/peerproof/peerproof/spec/jsonrpc"
)

const (
	maxStreams = 1024
	// maxUnreadBytes ends a stream that is not being read, so that it holds up no other.
	maxUnreadBytes = 2 * jsonrpc.MaxBytes
)

// socket is one WebSocket to the relay.
type socket struct {
	*executor
	ws      *websocket.Conn
	running sync.WaitGroup

	mu      sync.Mutex
	streams map[string]*Stream
}

// Stream is one client's connection.
type Stream struct {
	EnvironmentID, RegistrationID string

	id     string
	socket *socket
	ctx    context.Context
	end    context.CancelCauseFunc

	mu event.Monitor
	// channel is nil until the client has been accepted.
	channel     *execrelay.Channel
	unread      [][]byte
	unreadBytes int
}

// The text of the cause that ends a stream is the reason of its reset.
var (
	errProtocol = errors.New(execrelay.ProtocolError)
	errClosed   = errors.New("connection_closed")
	errUnread   = errors.New("too_much_unread_data")
	errReset    = errors.New("the relay reset the stream")
)

func (s *socket) serve(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	defer s.running.Wait()
	defer cancel()
	defer func() { _ = s.ws.CloseNow() }()
	s.ws.SetReadLimit(execrelay.MaxFrameBytes)
	s.running.Go(func() { s.keepAlive(ctx) })
	for {
		kind, data, err := s.ws.Read(ctx)
		if err != nil {
			return
		}
		// A frame that cannot be read belongs to no stream, so it ends none.
		if frame, err := execrelay.DecodeFrame(data); err == nil && kind == websocket.MessageBinary {
			s.route(ctx, frame)
		}
	}
}

// keepAlive drops a relay that has gone silent, or no client could reach us again.
func (s *socket) keepAlive(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(s.PingInterval):
		}
		waiting, cancel := context.WithTimeout(ctx, max(s.PingInterval, requestTimeout))
		if s.ws.Ping(waiting) != nil {
			_ = s.ws.CloseNow()
		}
		cancel()
	}
}

func (s *socket) send(frame execrelay.Frame) error {
	return s.ws.Write(context.Background(), websocket.MessageBinary, frame.Encode())
}

func (s *socket) reset(stream, reason string) {
	_ = s.send(execrelay.Frame{Stream: stream, Kind: execrelay.Reset, Payload: []byte(reason)}) // The reader sees a broken socket.
}

func (s *socket) route(ctx context.Context, frame execrelay.Frame) {
	s.mu.Lock()
	stream, full := s.streams[frame.Stream], len(s.streams) >= maxStreams
	s.mu.Unlock()
	switch {
	case frame.Kind == execrelay.Reset && stream != nil:
		stream.end(errReset)
	case frame.Kind == execrelay.Data && stream != nil:
		stream.receive(frame)
	case frame.Kind == execrelay.Handshake && stream != nil:
		stream.end(errProtocol)
	case frame.Kind == execrelay.Handshake && full:
		s.reset(frame.Stream, "too_many_streams")
	case frame.Kind == execrelay.Handshake:
		s.open(ctx, frame)
	case frame.Kind == execrelay.Data:
		s.reset(frame.Stream, execrelay.ProtocolError)
	}
}

func (s *socket) open(ctx context.Context, hello execrelay.Frame) {
	stream := &Stream{EnvironmentID: s.EnvironmentID, RegistrationID: s.registration.ID, id: hello.Stream, socket: s}
	stream.ctx, stream.end = context.WithCancelCause(ctx)
	s.mu.Lock()
	s.streams[stream.id] = stream
	s.mu.Unlock()
	s.running.Go(func() {
		if stream.accept(hello.Payload) {
			s.Serve(stream.ctx, stream)
			stream.end(errClosed)
		} else {
			stream.end(errProtocol)
		}
		s.mu.Lock()
		delete(s.streams, stream.id)
		s.mu.Unlock()
		if cause := context.Cause(stream.ctx); !errors.Is(cause, errReset) && ctx.Err() == nil {
			s.reset(stream.id, cause.Error())
		}
	})
}

func (s *Stream) accept(hello []byte) bool {
	binding := execrelay.Binding{EnvironmentID: s.EnvironmentID, RegistrationID: s.RegistrationID, Stream: s.id}
	client, err := execrelay.Respond(s.socket.identity, binding, hello)
	if err != nil || !s.socket.validate(s.ctx, s.RegistrationID, client) {
		return false
	}
	reply, channel, err := client.Accept()
	s.mu.Update(func() { s.channel = channel })
	return err == nil && s.socket.send(execrelay.Frame{Stream: s.id, Kind: execrelay.Handshake, Payload: reply}) == nil
}

func (s *Stream) receive(frame execrelay.Frame) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.channel == nil || s.ctx.Err() != nil {
		s.end(errProtocol)
		return
	}
	messages, err := s.channel.Open(frame)
	for _, message := range messages {
		s.unread, s.unreadBytes = append(s.unread, message), s.unreadBytes+cost(message)
	}
	if err != nil {
		s.end(errProtocol)
	} else if s.unreadBytes > maxUnreadBytes {
		s.end(errUnread)
	}
	s.mu.Broadcast()
}

// cost counts an empty message too.
func cost(message []byte) int { return len(message) + 32 }

// Read returns the client's next message.
func (s *Stream) Read() ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.mu.Await(s.ctx, func() bool { return len(s.unread) > 0 }); err != nil {
		return nil, err
	}
	message := s.unread[0]
	s.unread[0] = nil
	s.unread, s.unreadBytes = s.unread[1:], s.unreadBytes-cost(message)
	return message, nil
}

// Write sends a message. It is for one goroutine.
func (s *Stream) Write(message []byte) error {
	for _, frame := range s.channel.Seal(message) {
		if err := s.ctx.Err(); err != nil {
			return err
		}
		if err := s.socket.send(frame); err != nil {
			return err
		}
	}
	return nil
}
