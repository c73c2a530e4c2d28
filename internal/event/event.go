// Package event is a condition variable that a context can interrupt.
package event

import (
	"context"
	"sync"
)

// Monitor is a mutex with a way to wait for the state that it guards. The zero
// value is ready to use.
type Monitor struct {
	sync.Mutex
	changed chan struct{}
}

// Broadcast wakes the waiters. The caller holds the lock.
func (m *Monitor) Broadcast() {
	if m.changed != nil {
		close(m.changed)
		m.changed = nil
	}
}

// Update changes the state under the lock and wakes the waiters.
func (m *Monitor) Update(change func()) {
	m.Lock()
	defer m.Unlock()
	change()
	m.Broadcast()
}

// Await returns nil once ready is true, or the context's cause. The caller holds
// the lock, which is released only while waiting.
func (m *Monitor) Await(ctx context.Context, ready func() bool) error {
	for !ready() {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if m.changed == nil {
			m.changed = make(chan struct{})
		}
		changed := m.changed
		m.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
		}
		m.Lock()
	}
	return nil
}

// Until is Await for a caller that does not hold the lock.
func (m *Monitor) Until(ctx context.Context, ready func() bool) error {
	m.Lock()
	defer m.Unlock()
	return m.Await(ctx, ready)
}
