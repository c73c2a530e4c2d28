package script

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"
	"unicode/utf8"
)

// Write sends bytes as they are, with no newline added.
type Write struct {
	Bytes  Bytes `yaml:"write,required"`
	Repeat int   `yaml:"repeat"`
}

// Check bounds the size.
func (s Write) Check() error { return CheckRepeat(s.Bytes, s.Repeat) }

// Play implements [Step].
func (s Write) Play(_ context.Context, r *Run) error {
	expanded, err := r.ExpandText(string(s.Bytes))
	if err != nil {
		return err
	}
	data := bytes.Repeat([]byte(expanded), max(s.Repeat, 1))
	r.options.Log(Event{Kind: Sent, Peer: r.Peer.name, Bytes: data})
	return r.write(r.Peer, data)
}

// Together holds back what its steps send, and sends it in one write, or in the pieces
// that its options ask for. A step that waits first sends what is held.
type Together struct {
	Steps Steps `yaml:"together,required"`
	// Split is the most bytes in one write.
	Split int `yaml:"split"`
	// SplitCharacters ends a write after the first byte of each multi-byte character.
	SplitCharacters bool `yaml:"split-characters"`
	// Pause comes between writes, so that a reader gets them one by one.
	Pause time.Duration `yaml:"pause"`
	// CRLF ends each message with CR and LF.
	CRLF bool `yaml:"crlf"`
}

// batch is what a Together holds.
type batch struct {
	Together
	peer *Peer
	data []byte
}

// Check refuses a negative size.
func (s Together) Check() error {
	if s.Split < 0 {
		return errors.New("split must not be negative")
	}
	return nil
}

// Play implements [Step].
func (s Together) Play(ctx context.Context, r *Run) error {
	if err := r.Flush(ctx); err != nil {
		return err
	}
	defer func(outer *batch) { r.held = outer }(r.held)
	r.held = &batch{Together: s, peer: r.Peer}
	err := r.Play(ctx, s.Steps)
	if flushErr := r.Flush(ctx); err == nil {
		return flushErr
	}
	return err
}

// Flush sends what a [Together] holds. A step calls it before it waits or ends the
// connection.
func (r *Run) Flush(ctx context.Context) error {
	held := r.held
	if held == nil || len(held.data) == 0 {
		return nil
	}
	// Held throughout, so that no other message lands inside a line.
	held.peer.writing.Lock()
	defer held.peer.writing.Unlock()
	for {
		size := held.firstPiece(held.data)
		_, err := held.peer.wire.Write(held.data[:size])
		if held.data = held.data[size:]; err != nil || len(held.data) == 0 {
			return err
		}
		_ = pause(ctx, held.Pause) // A stop only hurries the rest: half a line is worse.
	}
}

func (s Together) firstPiece(data []byte) int {
	if s.Split > 0 {
		data = data[:min(s.Split, len(data))]
	}
	for i := 0; s.SplitCharacters && i < len(data); i++ {
		if data[i] >= utf8.RuneSelf && utf8.RuneStart(data[i]) {
			return i + 1
		}
	}
	return len(data)
}

// Sleep lets time pass.
type Sleep struct {
	For time.Duration `yaml:"sleep,required"`
}

// Play implements [Step].
func (s Sleep) Play(ctx context.Context, r *Run) error {
	if err := r.Flush(ctx); err != nil {
		return err
	}
	return pause(ctx, s.For)
}

func pause(ctx context.Context, wait time.Duration) error {
	if wait == 0 {
		return nil
	}
	select {
	case <-time.After(wait):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Gate waits until the test opens the gate of that name.
type Gate struct {
	Name string `yaml:"gate,required"`
}

// Check wants a name that can be a file's.
func (s Gate) Check() error {
	if !variableName.MatchString(s.Name) {
		return fmt.Errorf("%q cannot name a gate; begin with a letter, and use letters, digits, - and _", s.Name)
	}
	return nil
}

// Play implements [Step].
func (s Gate) Play(ctx context.Context, r *Run) error {
	if r.options.Gate == nil {
		return errors.New("this fake has no gates")
	}
	if err := r.Flush(ctx); err != nil {
		return err
	}
	r.options.Log(Event{Kind: AtGate, Text: s.Name})
	return r.options.Gate(ctx, s.Name)
}

// Hang waits until something else stops these steps.
type Hang struct {
	// Why is a note for the reader, such as "forever".
	Why string `yaml:"hang,required"`
}

// Play implements [Step].
func (Hang) Play(ctx context.Context, r *Run) error {
	if err := r.Flush(ctx); err != nil {
		return err
	}
	<-ctx.Done()
	return context.Cause(ctx)
}
