package collector

import (
	"context"
	"fmt"
	"slices"
)

// Requests returns every request so far, refused and repeated ones too.
func (c *Collector) Requests() []Request { return snapshot(c, &c.requests) }

// Logs returns the accepted log records, with retried requests counted once.
func (c *Collector) Logs() []Log { return snapshot(c, &c.records.logs) }

// Spans returns the accepted spans, each once. Their order means nothing.
func (c *Collector) Spans() []Span { return snapshot(c, &c.records.spans) }

// Metrics returns the accepted metrics, with retried requests counted once.
func (c *Collector) Metrics() []Metric { return snapshot(c, &c.records.metrics) }

func snapshot[T any](c *Collector, list *[]T) []T {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.catchUp()
	return slices.Clone(*list)
}

// Count is how many records of a signal were accepted, with retried requests
// counted once. Unlike the lists, it costs no memory.
func (c *Collector) Count(signal Signal) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.counts[signal]
}

// Wait returns once done is true. It calls done now and after each request.
func (c *Collector) Wait(ctx context.Context, done func() bool) error {
	for {
		c.mu.Lock()
		seen := len(c.requests)
		c.mu.Unlock()
		if done() {
			return nil
		}
		if c.mu.Until(ctx, func() bool { return len(c.requests) > seen }) != nil || ctx.Err() != nil {
			return fmt.Errorf("still waiting after %d exports: %w", seen, context.Cause(ctx))
		}
	}
}

// WaitForLog returns the first matching log record, past or future.
func (c *Collector) WaitForLog(ctx context.Context, match func(Log) bool) (Log, error) {
	return waitFor(ctx, c, c.Logs, match)
}

// WaitForSpan returns the first matching span, past or future.
func (c *Collector) WaitForSpan(ctx context.Context, match func(Span) bool) (Span, error) {
	return waitFor(ctx, c, c.Spans, match)
}

// WaitForMetric returns the first matching metric, past or future.
func (c *Collector) WaitForMetric(ctx context.Context, match func(Metric) bool) (Metric, error) {
	return waitFor(ctx, c, c.Metrics, match)
}

func waitFor[T any](ctx context.Context, c *Collector, list func() []T, match func(T) bool) (found T, err error) {
	next := 0
	err = c.Wait(ctx, func() bool {
		for records := list(); next < len(records); next++ {
			if match(records[next]) {
				found = records[next]
				return true
			}
		}
		return false
	})
	return found, err
}
