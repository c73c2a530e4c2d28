// Package codeclient drives a code-mode host over gRPC or framed JSON. Each client is
// a [codewire.Host], and a refusal by the host is a [*codewire.Error].
//
// A delegate sees what the wire showed, in the wire's order. The context of a callback
// is cancelled when the host cancels it, and CellClosed comes after such callbacks have
// returned. One that the host leaves behind ends after CellClosed, with the cause
// [delegate.ErrAbandoned]. A cell's notifications are delivered one at a time.
package codeclient

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/peerproof/peerproof/fakes/transcript"
	"github.com/peerproof/peerproof/internal/millis"
	"github.com/peerproof/peerproof/spec/codewire"
)

// cancelTime bounds the wait for a host to confirm that a wait is cancelled.
const cancelTime = 2 * time.Second

// Options configure a client. The zero value is ready to use.
type Options struct {
	// Transcript, if set, records every message.
	Transcript *transcript.Transcript
	// Name tells this connection's lines from those of others.
	Name string
	// Header is sent with every gRPC call, and never recorded.
	Header http.Header
}

// wireSession is what no wire can do.
type wireSession struct{}

var errInProcessOnly = fmt.Errorf("observing until pending works only in process: %w", errors.ErrUnsupported)

func (wireSession) ExecuteToPending(context.Context, codewire.ExecuteRequest, codewire.Delegate) (codewire.Outcome, error) {
	return codewire.Outcome{}, errInProcessOnly
}

func (wireSession) WaitToPending(context.Context, string) (codewire.Outcome, error) {
	return codewire.Outcome{}, errInProcessOnly
}

// whenClosed calls act if the channel is closed before stop is called.
func whenClosed(channel <-chan struct{}, act func()) (stop func()) {
	if channel == nil {
		return func() {}
	}
	stopped := make(chan struct{})
	go func() {
		select {
		case <-channel:
			act()
		case <-stopped:
		}
	}()
	return func() { close(stopped) }
}

// inBackground starts a wait now, so that it holds no resource for want of a caller.
func inBackground(await func() (codewire.Outcome, error)) func() (codewire.Outcome, error) {
	var outcome codewire.Outcome
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		outcome, err = await()
	}()
	return func() (codewire.Outcome, error) {
		<-done
		return outcome, err
	}
}

func optionalMillis(duration *time.Duration) *uint64 {
	if duration == nil {
		return nil
	}
	return new(millis.Of(*duration))
}
