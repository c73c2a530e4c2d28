package harness

import (
	"context"
	"io"
	"strings"
	"sync"

	"github.com/peerproof/peerproof/internal/text"
)

const (
	// maxCaptured is how much of a stream is kept whole, for the leak search.
	maxCaptured = 32 << 20
	// A finding shows this much of its end.
	tailBytes = 2000
	tailLines = 15
)

// capture reads a stream to its end, so that a flood never blocks the writer.
type capture struct {
	overflowed chan struct{}
	ended      chan struct{}

	mu      sync.Mutex
	data    []byte
	last    []byte
	dropped bool
}

func newCapture() *capture {
	return &capture{overflowed: make(chan struct{}), ended: make(chan struct{})}
}

func (c *capture) readFrom(stream io.Reader) {
	defer close(c.ended)
	_, _ = io.Copy(c, stream)
}

func (c *capture) Write(data []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.last = append(c.last, data[max(0, len(data)-tailBytes):]...)
	c.last = c.last[max(0, len(c.last)-tailBytes):]
	switch {
	case c.dropped:
	case len(c.data)+len(data) > maxCaptured:
		c.dropped = true
		close(c.overflowed)
	default:
		c.data = append(c.data, data...)
	}
	return len(data), nil
}

func (c *capture) awaitEnd(ctx context.Context) bool {
	select {
	case <-c.ended:
		return true
	case <-ctx.Done():
		return false
	}
}

func (c *capture) contents() (data []byte, whole bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.data, !c.dropped
}

func (c *capture) tail() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	lines := strings.Split(strings.TrimSpace(strings.ReplaceAll(string(c.last), "\r\n", "\n")), "\n")
	return text.Printable(strings.Join(lines[max(0, len(lines)-tailLines):], "\n"))
}
