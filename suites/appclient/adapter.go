package appclient

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/peerproof/peerproof/fakes/transcript"
	"github.com/peerproof/peerproof/internal/event"
	"github.com/peerproof/peerproof/internal/text"
	"github.com/peerproof/peerproof/spec"
	"github.com/peerproof/peerproof/spec/adapterwire"
	"github.com/peerproof/peerproof/spec/jsonrpc"
	"github.com/peerproof/peerproof/suites/internal/harness"
)

// maxMessages is far above what any case causes, and bounds a flood.
const maxMessages = 1000

// adapter is the target's process, and all that it has said.
type adapter struct {
	*harness.Process
	c     *harness.Case
	hello adapterwire.Hello

	monitor  event.Monitor
	messages []adapterwire.Message
	// ended is why no more will be read.
	ended error
}

// read gives each message to received, before any other goroutine can see it.
func (a *adapter) read(catchUp func(), received func(adapterwire.Message)) {
	lines := jsonrpc.NewLineReader(a.Stdout, adapterwire.MaxLineBytes)
	var err error
	defer a.monitor.Update(func() { a.ended = err })
	for count := 1; ; count++ {
		line, readErr := lines.Read()
		switch {
		case errors.Is(readErr, io.EOF):
			err = errors.New("its stdout ended")
		case errors.Is(readErr, jsonrpc.ErrTooLong):
			err = fmt.Errorf("it printed a line of more than %d MiB", adapterwire.MaxLineBytes>>20)
		case readErr == nil && count > maxMessages:
			err = fmt.Errorf("it sent more than %d messages", maxMessages)
		default:
			err = readErr
		}
		if err != nil {
			return
		}
		catchUp()
		a.c.Transcript.Add("adapter", transcript.Received, line)
		message, decodeErr := adapterwire.Decode(line)
		if decodeErr != nil {
			err = fmt.Errorf("it printed %q, which is not of the adapter protocol: %w", text.Clip(line, 100), decodeErr)
			return
		}
		received(message)
		a.monitor.Update(func() { a.messages = append(a.messages, message) })
	}
}

// send leaves it to the wait for an answer to find that the adapter is not listening.
func (a *adapter) send(message adapterwire.Message) {
	if line, err := adapterwire.Encode(message); err == nil {
		a.c.Transcript.Add("adapter", transcript.Sent, line[:len(line)-1])
		_ = a.Stdin.SetWriteDeadline(time.Now().Add(a.c.Wait.Reply))
		_, _ = a.Stdin.Write(line)
	}
}

func said[T adapterwire.Message](a *adapter) (all []T) {
	a.monitor.Lock()
	defer a.monitor.Unlock()
	for _, message := range a.messages {
		if wanted, ok := message.(T); ok {
			all = append(all, wanted)
		}
	}
	return all
}

func (a *adapter) done() (adapterwire.Done, bool) {
	if all := said[adapterwire.Done](a); all != nil {
		return all[0], true
	}
	return adapterwire.Done{}, false
}

func (a *adapter) end() error {
	a.monitor.Lock()
	defer a.monitor.Unlock()
	return a.ended
}

// await is [harness.Case.Poll], but it also looks as soon as the adapter has said something.
func (a *adapter) await(ctx context.Context, wait time.Duration, isTrue func() bool) {
	ctx = a.c.Within(ctx, wait)
	// The clock is read first, so that the last look comes after the time is up.
	for heard, late := 0, false; !isTrue() && !late; late = ctx.Err() != nil {
		pause, cancel := context.WithTimeout(ctx, 2*a.c.Wait.Poll)
		_ = a.monitor.Until(pause, func() bool {
			before := heard
			heard = len(a.messages)
			return heard > before
		})
		cancel()
	}
}

// greet waits for the hello, and ends the case if the rule needs a feature that it lacks.
func (a *adapter) greet(ctx context.Context) {
	a.await(ctx, a.c.Wait.Start, func() bool { return a.end() != nil || said[adapterwire.Hello](a) != nil })
	hellos := said[adapterwire.Hello](a)
	switch {
	case hellos == nil && a.end() != nil:
		a.Unusable(ctx, fmt.Errorf("no hello came: %w", a.end()))
	case hellos == nil:
		a.Unusable(ctx, fmt.Errorf("no hello came within %v; the command must be an adapter (docs/adapter-protocol.md)", a.c.Wait.Start))
	case hellos[0].Version != adapterwire.Version:
		a.Unusable(ctx, fmt.Errorf("its hello has version %d, and this Peerproof speaks %d", hellos[0].Version, adapterwire.Version))
	}
	a.hello = hellos[0]
	// A misspelt feature would silently turn its rules off.
	profile, _ := spec.ProfileOf(spec.AppClient)
	for _, feature := range a.hello.Features {
		if err := text.CheckName("feature", spec.Feature(feature), profile.Features); err != nil {
			a.Unusable(ctx, fmt.Errorf("in its hello: %w", err))
		}
	}
	rule, _ := spec.Lookup(a.c.Rule)
	for _, feature := range rule.Features {
		if !slices.Contains(a.hello.Features, string(feature)) {
			a.c.NotApplicable("the adapter's hello does not claim the feature %s", feature)
		}
	}
}
