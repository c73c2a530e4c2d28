package registry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/coder/websocket"
	"github.com/google/uuid"

	"github.com/peerproof/peerproof/fakes/transcript"
	"github.com/peerproof/peerproof/internal/event"
	"github.com/peerproof/peerproof/internal/execrelay"
)

// maxUnreadFrames is about 1 GiB of full frames. Past it, the stream ends.
const maxUnreadFrames = 1 << 14

var (
	// ErrReset is wrapped by the error of a stream that the server has reset.
	ErrReset = errors.New("the server reset the stream")

	errSocket = errors.New("the relay's WebSocket ended")
	errClosed = errors.New("the stream is closed")
)

// Executor is a server's connection to the relay.
type Executor struct {
	registration execrelay.Registration
	key          execrelay.PublicKey
	ws           *websocket.Conn
	transcript   *transcript.Transcript

	mu      event.Monitor
	streams map[string]*Stream
	ended   error
}

func (r *Registry) relay(w http.ResponseWriter, request *http.Request, registrationID string) {
	e := &Executor{transcript: r.options.Transcript, streams: map[string]*Stream{}}
	r.mu.Update(func() { e.registration, e.key = r.current, r.key })
	if registrationID != e.registration.ID || registrationID == "" || request.URL.Query().Get("ticket") != r.options.Ticket {
		e.transcript.Eventf(peer, "an upgrade for %s gets 409", registrationID)
		http.Error(w, "not the current registration", http.StatusConflict)
		return
	}
	var err error
	if e.ws, err = websocket.Accept(w, request, nil); err != nil {
		return // Accept has answered.
	}
	e.ws.SetReadLimit(execrelay.MaxFrameBytes)
	e.transcript.Eventf(peer, "the server is on the relay as %s", registrationID)
	loser := e
	r.mu.Update(func() {
		if !r.closed && r.current.ID == registrationID {
			loser, r.executor = r.executor, e
		}
	})
	if loser != nil {
		loser.close()
	}
	err = e.readLoop()
	e.close()
	r.mu.Update(func() {
		if r.executor == e {
			r.executor = nil
		}
	})
	e.mu.Update(func() { e.ended = err })
}

func (e *Executor) close() { _ = e.ws.CloseNow() }

func (e *Executor) readLoop() error {
	for {
		kind, data, err := e.ws.Read(context.Background())
		if errors.Is(err, websocket.ErrMessageTooBig) {
			return fmt.Errorf("the server sent a frame of more than %d KiB", execrelay.MaxFrameBytes>>10)
		}
		if err != nil {
			return errSocket
		}
		frame, err := execrelay.DecodeFrame(data)
		if kind != websocket.MessageBinary {
			err = errors.New("it is not a binary message")
		}
		if err != nil {
			e.transcript.Eventf(peer, "the server sent a bad frame: %v", err)
			return fmt.Errorf("the server sent a bad frame: %w", err)
		}
		if frame.Kind == execrelay.Reset {
			e.transcript.Eventf(peer, "the server resets a stream: %s", frame.Payload)
		}
		e.mu.Update(func() {
			if s := e.streams[frame.Stream]; s != nil && frame.Kind != 0 && len(s.frames) < maxUnreadFrames {
				s.frames = append(s.frames, frame)
			} else if s != nil && frame.Kind != 0 {
				s.ended = fmt.Errorf("more than %d frames are unread", maxUnreadFrames)
			}
		})
	}
}

// RegistrationID is the id that the server was given for this connection.
func (e *Executor) RegistrationID() string { return e.registration.ID }

// Client says how a stream is opened. The zero value is a proper client.
type Client struct {
	// Authorization is the text that the server passes on to the registry.
	Authorization string
	// RegistrationID, if set, is what the handshake is bound to in place of the real one.
	RegistrationID string
	// Tamper is given the handshake message, and then each encrypted record. It returns
	// what is sent in its place.
	Tamper func([]byte) []byte
}

// Stream is one client's connection. Give it to Over of package orchestrator.
type Stream struct {
	id       string
	key      execrelay.PublicKey
	executor *Executor
	tamper   func([]byte) []byte
	channel  *execrelay.Channel
	messages [][]byte

	// These belong to the executor's lock.
	frames []execrelay.Frame
	ended  error
}

// Open makes a stream and does the Noise handshake on it, with fresh keys.
func (e *Executor) Open(ctx context.Context, client Client) (*Stream, error) {
	identity := execrelay.NewIdentity()
	s := &Stream{id: uuid.NewString(), key: identity.Public(), executor: e, tamper: client.Tamper}
	binding := execrelay.Binding{
		EnvironmentID: e.registration.EnvironmentID, RegistrationID: cmp.Or(client.RegistrationID, e.registration.ID), Stream: s.id,
	}
	initiator, err := execrelay.Initiate(identity, e.key, binding, cmp.Or(client.Authorization, "authorized"))
	if err != nil {
		return nil, err
	}
	e.mu.Update(func() { e.streams[s.id] = s })
	var reply execrelay.Frame
	if err = s.send(execrelay.Frame{Stream: s.id, Kind: execrelay.Handshake, Payload: initiator.Hello}); err == nil {
		reply, err = s.next(ctx, execrelay.Handshake)
	}
	if err == nil {
		s.channel, err = initiator.Finish(reply.Payload)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Stream) send(frame execrelay.Frame) error {
	if s.tamper != nil {
		frame.Payload = s.tamper(frame.Payload)
	}
	return s.executor.ws.Write(context.Background(), websocket.MessageBinary, frame.Encode())
}

// PublicKeys are the client's, which the server should show to the registry.
func (s *Stream) PublicKeys() (x25519, mlkem768 []byte) { return s.key.X25519, s.key.MLKEM768 }

func (s *Stream) next(ctx context.Context, due execrelay.Kind) (execrelay.Frame, error) {
	e := s.executor
	e.mu.Lock()
	defer e.mu.Unlock()
	err := e.mu.Await(ctx, func() bool { return len(s.frames) > 0 || s.ended != nil || e.ended != nil })
	if err != nil || s.ended != nil || len(s.frames) == 0 {
		return execrelay.Frame{}, cmp.Or(err, s.ended, e.ended)
	}
	frame := s.frames[0]
	if s.frames = s.frames[1:]; frame.Kind == execrelay.Reset {
		s.ended = fmt.Errorf("%w: %q", ErrReset, frame.Payload)
	} else if frame.Kind != due {
		s.ended = errors.New("the server sent a record before its handshake, or a second handshake")
	}
	return frame, s.ended
}

// Read returns the server's next message. It is for one goroutine.
func (s *Stream) Read() ([]byte, error) {
	for len(s.messages) == 0 {
		frame, err := s.next(context.Background(), execrelay.Data)
		if err != nil {
			return nil, err
		}
		if s.messages, err = s.channel.Open(frame); err != nil {
			s.executor.transcript.Eventf(peer, "the server sent a bad record: %v", err)
			return nil, err
		}
	}
	message := s.messages[0]
	s.messages = s.messages[1:]
	return message, nil
}

// Write sends one message, starting a record for each part. It is for one goroutine.
func (s *Stream) Write(parts ...[]byte) error {
	for _, frame := range s.channel.Seal(parts...) {
		if err := s.send(frame); err != nil {
			return err
		}
	}
	return nil
}

// Close resets the stream.
func (s *Stream) Close() {
	var wasOpen bool
	s.executor.mu.Update(func() {
		wasOpen, s.ended = s.ended == nil, cmp.Or(s.ended, errClosed)
		delete(s.executor.streams, s.id)
	})
	if wasOpen {
		// A server that has stopped reading must not hold up the caller.
		ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
		defer cancel()
		reset := execrelay.Frame{Stream: s.id, Kind: execrelay.Reset, Payload: []byte("closed")}
		_ = s.executor.ws.Write(ctx, websocket.MessageBinary, reset.Encode()) // Without a socket it has ended anyway.
	}
}
