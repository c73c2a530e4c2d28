package engine

import (
	"context"
	"errors"
	"fmt"
	"time"
	"unicode/utf8"

	"github.com/peerproof/peerproof/fakes/script"
)

func checkWrite(s script.Write) error { return CheckRepeat(s.Bytes, s.Repeat) }

// PlayWrite also serves a step that builds on this one.
func PlayWrite(_ context.Context, r *Run, s script.Write) error {
	expanded, err := r.Repeat(string(s.Bytes), s.Repeat)
	if err != nil {
		return err
	}
	data := []byte(expanded)
	r.options.Log(script.Event{Kind: script.Sent, Peer: r.Peer.name, Bytes: data})
	return r.write(r.Peer, data)
}

// batch is what a Together holds.
type batch struct {
	script.Together
	peer *Peer
	data []byte
}

func checkTogether(s script.Together) error {
	if s.Split < 0 {
		return errors.New("split must not be negative")
	}
	return nil
}

func playTogether(ctx context.Context, r *Run, s script.Together) error {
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

// Flush sends what a [script.Together] holds. A step calls it before it waits or ends the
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

func (s *batch) firstPiece(data []byte) int {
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

func playSleep(ctx context.Context, r *Run, s script.Sleep) error { return r.Sleep(ctx, s.For) }

// Sleep sends what is held, and lets time pass.
func (r *Run) Sleep(ctx context.Context, wait time.Duration) error {
	if err := r.Flush(ctx); err != nil {
		return err
	}
	return pause(ctx, wait)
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

// CheckGate wants a name that can be a file's.
func CheckGate(s script.Gate) error {
	if !variableName.MatchString(s.Name) {
		return fmt.Errorf("%q cannot name a gate; begin with a letter, and use letters, digits, - and _", s.Name)
	}
	return nil
}

func playGate(ctx context.Context, r *Run, s script.Gate) error {
	if r.options.Gate == nil {
		return errors.New("this fake has no gates")
	}
	if err := r.Flush(ctx); err != nil {
		return err
	}
	r.options.Log(script.Event{Kind: script.AtGate, Text: s.Name})
	return r.options.Gate(ctx, s.Name)
}

// PlayHang also serves a step that builds on this one.
func PlayHang(ctx context.Context, r *Run, _ script.Hang) error {
	if err := r.Flush(ctx); err != nil {
		return err
	}
	<-ctx.Done()
	return context.Cause(ctx)
}
