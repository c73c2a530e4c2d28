// Package delegate is the client's side of a code-mode cell, for tests: tools that
// behave as told, and a record of every callback. Package codeclient connects it to a
// host on a wire.
package delegate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/peerproof/peerproof/internal/event"
	"github.com/peerproof/peerproof/spec/codewire"
)

// ErrAbandoned is the cause with which a client ends a callback that the host never
// cancelled, once its cell or connection has gone.
var ErrAbandoned = errors.New("the host never cancelled this callback")

// Options configure a [Delegate].
type Options struct {
	// Tools are by name. A call of any other fails.
	Tools map[string]Behavior
	// Notifications is given each notification. With none, they are accepted at once.
	Notifications Behavior
}

// Delegate is a [codewire.Delegate]. Its methods are safe for concurrent use.
type Delegate struct {
	options Options

	state  event.Monitor
	events []Event
	// open are the callbacks that have neither returned nor been cancelled.
	open []*callback
}

type callback struct {
	ctx       context.Context
	event     Event
	cancelled Kind
}

// New makes a delegate, which may serve any number of cells.
func New(options Options) *Delegate { return &Delegate{options: options} }

// Tools are definitions of the delegate's tools, in order of name, for an execute request.
func (d *Delegate) Tools() []codewire.Tool {
	var tools []codewire.Tool
	for _, name := range slices.Sorted(maps.Keys(d.options.Tools)) {
		tools = append(tools, codewire.Tool{Name: name, ToolName: codewire.ToolName{Name: name}, Kind: codewire.Function})
	}
	return tools
}

// InvokeTool runs the tool's behavior.
func (d *Delegate) InvokeTool(ctx context.Context, call codewire.ToolCall) (codewire.ToolResult, error) {
	defer d.track(ctx, Event{Kind: ToolCalled, CellID: call.CellID, Call: call}, ToolCancelled, ToolReturned)()
	if behavior := d.options.Tools[call.Tool.Name]; behavior != nil {
		return behavior(ctx, call.Input)
	}
	return codewire.ToolResult{}, fmt.Errorf("the delegate has no tool %q", call.Tool.Name)
}

// Notify runs the behavior for notifications, with no input.
func (d *Delegate) Notify(ctx context.Context, notification codewire.Notification) (err error) {
	defer d.track(ctx, Event{Kind: Notified, CellID: notification.CellID, Notification: notification}, NotificationCancelled, NotificationReturned)()
	if d.options.Notifications != nil {
		_, err = d.options.Notifications(ctx, nil)
	}
	return err
}

// CellClosed records the event.
func (d *Delegate) CellClosed(cellID string) {
	d.record(Event{Kind: CellClosed, CellID: cellID}, nil)
}

// track records the start of a callback. The function that it returns records the end.
func (d *Delegate) track(ctx context.Context, start Event, cancelled, returned Kind) func() {
	begun := &callback{ctx: ctx, event: start, cancelled: cancelled}
	d.record(start, func() { d.open = append(d.open, begun) })
	stop := context.AfterFunc(ctx, func() { d.state.Update(d.noteCancellations) })
	return func() {
		stop()
		d.record(start.as(returned), func() { d.open = slices.DeleteFunc(d.open, func(c *callback) bool { return c == begun }) })
	}
}

func (d *Delegate) record(happened Event, also func()) {
	d.state.Update(func() {
		d.noteCancellations()
		if d.events = append(d.events, happened); also != nil {
			also()
		}
	})
}

// noteCancellations runs before every entry and every look, so that a cancellation
// is never recorded after something that followed it.
func (d *Delegate) noteCancellations() {
	d.open = slices.DeleteFunc(d.open, func(c *callback) bool {
		cause := context.Cause(c.ctx)
		if errors.Is(cause, ErrAbandoned) {
			d.events = append(d.events, c.event.as(Abandoned))
		} else if cause != nil {
			d.events = append(d.events, c.event.as(c.cancelled))
		}
		return cause != nil
	})
}

// Events are those so far, in order. With kinds given, only those are returned.
func (d *Delegate) Events(kinds ...Kind) (events []Event) {
	d.state.Update(func() {
		d.noteCancellations()
		events = d.only(kinds)
	})
	return events
}

func (d *Delegate) only(kinds []Kind) []Event {
	return slices.DeleteFunc(slices.Clone(d.events), func(e Event) bool { return len(kinds) > 0 && !slices.Contains(kinds, e.Kind) })
}

// Await waits until there are at least count events of a kind. It returns them all,
// or those so far with the context's cause.
func (d *Delegate) Await(ctx context.Context, kind Kind, count int) (events []Event, err error) {
	next := 0
	err = d.state.Until(ctx, func() bool {
		for ; next < len(d.events); next++ {
			if d.events[next].Kind == kind {
				events = append(events, d.events[next])
			}
		}
		return len(events) >= count
	})
	return events, err
}
