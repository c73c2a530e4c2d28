package appclient

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/peerproof/peerproof/internal/text"
	"github.com/peerproof/peerproof/spec/jsonrpc"
)

// session is one conversation. All its state belongs to the goroutine that calls Run.
type session struct {
	request   *Request
	workspace string
	link      *link

	lastID int64
	// onReply takes the answer to request lastID. It is nil when none is awaited.
	onReply func(jsonrpc.Message) error
	// outputEnded and writeFailed are noted before they are acted on, since what the
	// server has already said may complete the turn.
	outputEnded bool
	writeFailed <-chan time.Time
	// lostPipe is the stream whose loss ended the conversation, if one did.
	lostPipe string

	turn  turn
	calls calls
}

// call sends a request and serves the connection until it is answered. accept runs in
// wire order, so it takes effect before the lines that follow the answer are judged.
func call[T any](ctx context.Context, s *session, method string, params any, accept func(T) error) error {
	encoded, err := jsonrpc.Marshal(params)
	if err != nil {
		return failf(RequestInvalid, "cannot encode %s: %v", method, err)
	}
	s.lastID++
	s.onReply = func(reply jsonrpc.Message) error {
		if reply.Error != nil {
			// Its message may quote the request, and so the key.
			return failf(RequestInvalid, "Codex refused %s with error %d", method, reply.Error.Code)
		}
		return decodeAnd(accept, "answer to "+method, reply.Result)
	}
	if err := s.link.send(jsonrpc.Message{ID: jsonrpc.IntID(s.lastID), Method: method, Params: encoded}); err != nil {
		return err
	}
	return s.serveUntil(ctx, func() bool { return s.onReply == nil })
}

func decodeAnd[T any](accept func(T) error, what string, data []byte) error {
	var value T
	if err := jsonrpc.Decode(data, &value); err != nil {
		return failf(OutputInvalid, "Codex sent an invalid %s: %v", what, err)
	}
	return accept(value)
}

func (s *session) serveUntil(ctx context.Context, done func() bool) error {
	for !done() {
		if s.outputEnded {
			return s.lose("stdout")
		}
		broken := s.link.broken
		if s.writeFailed != nil {
			broken = nil
		}
		var err error
		select {
		case <-ctx.Done():
		case next := <-s.link.batches:
			err = s.judge(ctx, next)
		case finished := <-s.calls.finished:
			err = s.answer(finished)
		case <-broken:
			s.writeFailed = time.After(exitWait)
		case <-s.writeFailed:
			return s.lose("stdin")
		}
		// This outranks the error of a tool that has only noticed the same thing.
		if ctx.Err() != nil {
			return interruption(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// lose forgives a server that completed the turn and left without answering turn/start.
func (s *session) lose(pipe string) error {
	if s.turn.completed {
		return nil
	}
	s.lostPipe = pipe
	return errPipeLost
}

// judge starts no tool until every line of the batch has passed.
func (s *session) judge(ctx context.Context, next batch) error {
	for _, line := range next.lines {
		if err := s.receive(line); err != nil {
			return err
		}
	}
	if errors.Is(next.end, jsonrpc.ErrTooLong) {
		return failf(OutputInvalid, "Codex sent a line of more than %d bytes", maxLineBytes)
	}
	if s.outputEnded = next.end != nil; !s.outputEnded && ctx.Err() == nil {
		s.startCalls(ctx)
	}
	return nil
}

func (s *session) receive(line []byte) error {
	message, err := jsonrpc.Parse(line)
	switch {
	case err != nil:
		// Neither the line nor the parser's quotation of it is safe to show.
		return failf(OutputInvalid, "Codex sent a line that is not a JSON-RPC message")
	case message.IsNotification():
		return s.notice(message.Method, message.Params)
	case message.IsRequest():
		return s.admit(message)
	case s.onReply == nil || message.ID != jsonrpc.IntID(s.lastID):
		return nil
	}
	onReply := s.onReply
	s.onReply = nil
	return onReply(message)
}

// quote makes a name of the server's choosing fit for an error.
func (s *session) quote(name string) string { return strconv.Quote(text.Clip(s.redact(name), 80)) }
