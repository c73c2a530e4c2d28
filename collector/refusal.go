package collector

import (
	"context"
	"slices"
	"time"
)

// Refusal scripts a bad answer, to test how an exporter copes. A refused request
// is still searched for leaks, but its records do not count as received.
type Refusal struct {
	// Signal limits the refusal to one signal. Empty means any.
	Signal Signal
	// Times is how many requests it applies to. The default is 1.
	Times int
	// Status is the HTTP status; gRPC gets the matching code. With none, the
	// request is accepted, after the delay.
	Status int
	// RetryAfter is sent with the status over HTTP, rounded up to seconds.
	RetryAfter time.Duration
	// Delay holds back the answer.
	Delay time.Duration
	// Until, if set, holds back the answer until it is closed.
	Until <-chan struct{}
}

// Refuse queues refusals. A request takes the first one that matches its signal.
func (c *Collector) Refuse(refusals ...Refusal) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.refusals = append(c.refusals, refusals...)
}

func (c *Collector) takeRefusal(signal Signal) Refusal {
	c.mu.Lock()
	defer c.mu.Unlock()
	i := slices.IndexFunc(c.refusals, func(r Refusal) bool { return r.Signal == "" || r.Signal == signal })
	if i < 0 {
		return Refusal{}
	}
	refusal := c.refusals[i]
	if c.refusals[i].Times--; c.refusals[i].Times <= 0 {
		c.refusals = slices.Delete(c.refusals, i, i+1)
	}
	return refusal
}

func (c *Collector) holdBack(ctx context.Context, refusal Refusal) {
	if refusal.Until != nil {
		select {
		case <-refusal.Until:
		case <-ctx.Done():
		case <-c.closed:
		}
	}
	if refusal.Delay > 0 {
		select {
		case <-time.After(refusal.Delay):
		case <-ctx.Done():
		case <-c.closed:
		}
	}
}
