// Package queue hands items to one consumer, in order, without blocking a producer
// that holds a lock.
package queue

import (
	"context"

	"github.com/peerproof/peerproof/internal/event"
)

// A producer that can wait does so while this much is queued.
const (
	roomItems = 1024
	roomBytes = 16 << 20
)

// Queue is ready to use as its zero value.
type Queue[T any] struct {
	state  event.Monitor
	items  []T
	bytes  int
	closed bool
}

// Put adds an item of the given size. It never blocks. A closed queue drops the item.
func (q *Queue[T]) Put(item T, bytes int) {
	q.state.Update(func() {
		if !q.closed {
			q.items, q.bytes = append(q.items, item), q.bytes+bytes
		}
	})
}

// AwaitRoom holds back a producer that is outrunning the consumer, until the context ends.
func (q *Queue[T]) AwaitRoom(ctx context.Context) {
	_ = q.state.Until(ctx, func() bool { return q.closed || (len(q.items) < roomItems && q.bytes < roomBytes) })
}

// Take returns all that is queued, waiting for at least one item. It returns none
// once the context has ended, or the queue is closed and empty.
func (q *Queue[T]) Take(ctx context.Context) (items []T) {
	q.state.Lock()
	defer q.state.Unlock()
	_ = q.state.Await(ctx, func() bool { return q.closed || len(q.items) > 0 })
	items, q.items, q.bytes = q.items, nil, 0
	q.state.Broadcast()
	return items
}

// Close lets the consumer finish after what is already queued.
func (q *Queue[T]) Close() { q.state.Update(func() { q.closed = true }) }
