package model

import (
	"cmp"
	"context"
	"errors"
	"math"
	"net/http"
	"strconv"
	"time"

	"github.com/peerproof/peerproof/fakes/internal/engine"
	"github.com/peerproof/peerproof/fakes/script"
	"github.com/peerproof/peerproof/internal/text"
)

// HTTPError answers with a status and an error body in place of a stream.
type HTTPError struct {
	Status int `yaml:"http-error,required"`
	// Message, Type and Code are the members of the body's error.
	Message string `yaml:"message"`
	Type    string `yaml:"type"`
	Code    string `yaml:"code"`
	// RetryAfter is sent as a header, rounded up to seconds.
	RetryAfter time.Duration `yaml:"retry-after"`
	step
}

func (s HTTPError) check() error {
	if s.Status < 400 || s.Status > 599 {
		return errors.New("the status must be from 400 to 599")
	}
	return nil
}

func (s HTTPError) play(_ context.Context, r *engine.Run) error {
	message, err := r.ExpandText(cmp.Or(s.Message, http.StatusText(s.Status)))
	if err != nil {
		return err
	}
	p := responseOf(r)
	p.ended = true
	if s.RetryAfter > 0 {
		p.wire.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(s.RetryAfter.Seconds()))))
	}
	code := script.JSON("null")
	if s.Code != "" {
		code = script.JSONOf(s.Code)
	}
	answer(p.wire, s.Status, script.JSONf(`{"error":{"message":%v,"type":%v,"param":null,"code":%v}}`, message, cmp.Or(s.Type, "api_error"), code))
	return nil
}

// FailResponse ends the stream with response.failed.
type FailResponse struct {
	// Code is the error's, such as context_length_exceeded.
	Code    string `yaml:"fail-response,required"`
	Message string `yaml:"message"`
	step
}

func (s FailResponse) play(_ context.Context, r *engine.Run) error {
	message, err := r.ExpandText(cmp.Or(s.Message, s.Code))
	if err != nil {
		return err
	}
	return responseOf(r).fail(r, s.Code, message)
}

// Cut ends the response before it has completed.
type Cut struct {
	What Layer `yaml:"cut,required"`
	step
}

// Layer is what a [Cut] ends.
type Layer string

// The layers.
const (
	// Stream ends as good HTTP, but without response.completed.
	Stream Layer = "stream"
	// Connection is closed in mid-body or, if nothing was sent, without an answer.
	Connection Layer = "connection"
)

func (s Cut) check() error { return text.CheckName("cut", s.What, []Layer{Stream, Connection}) }

func (s Cut) play(ctx context.Context, r *engine.Run) error {
	p := responseOf(r)
	if p.ended, p.dropped = true, s.What == Connection; !p.dropped {
		p.open()
	}
	return r.Flush(ctx)
}
