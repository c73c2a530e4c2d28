package codeclient

import (
	"context"
	"sync"

	"github.com/peerproof/peerproof/fakes/delegate"
	"github.com/peerproof/peerproof/spec/codewire"
)

// callbacks runs those of one cell. Its owner calls one method at a time.
type callbacks struct {
	delegate codewire.Delegate
	// all are keyed by the wire's id.
	all map[string]*callback
	// latest is the latest notification.
	latest *callback
}

type callback struct {
	cancel   context.CancelCauseFunc
	returned chan struct{}
	// awaited means that CellClosed comes after it has returned.
	awaited bool
}

func newCallbacks(d codewire.Delegate) *callbacks {
	return &callbacks{delegate: d, all: map[string]*callback{}}
}

// start runs a callback. A reply is due unless its context has ended.
func (c *callbacks) start(lifetime context.Context, id string, run func(context.Context)) *callback {
	ctx, cancel := context.WithCancelCause(lifetime)
	started := &callback{cancel: cancel, returned: make(chan struct{})}
	c.all[id] = started
	go func() {
		defer close(started.returned)
		defer cancel(nil)
		run(ctx)
	}()
	return started
}

func (c *callbacks) invoke(lifetime context.Context, id string, call codewire.ToolCall, reply func(codewire.ToolResult, error)) {
	c.start(lifetime, id, func(ctx context.Context) {
		result, err := c.delegate.InvokeTool(ctx, call)
		if result.Output == nil {
			result.Output = []byte("null")
		}
		if ctx.Err() == nil {
			reply(result, err)
		}
	})
}

func (c *callbacks) notify(lifetime context.Context, id string, notification codewire.Notification, reply func(error)) *callback {
	previous := c.latest
	c.latest = c.start(lifetime, id, func(ctx context.Context) {
		if previous != nil {
			<-previous.returned
		}
		if err := c.delegate.Notify(ctx, notification); ctx.Err() == nil {
			reply(err)
		}
	})
	return c.latest
}

func (c *callbacks) cancel(id string) {
	if cancelled := c.all[id]; cancelled != nil {
		cancelled.awaited = true
		cancelled.cancel(nil)
	}
}

// close must be the last call. It does its work in the group.
func (c *callbacks) close(group *sync.WaitGroup, cellID string) {
	group.Go(func() {
		for _, callback := range c.all {
			if callback.awaited {
				<-callback.returned
			}
		}
		c.delegate.CellClosed(cellID)
		for _, callback := range c.all {
			callback.cancel(delegate.ErrAbandoned)
		}
	})
}
