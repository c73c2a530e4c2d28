// Package collector is an in-memory OTLP receiver for tests. One loopback port
// takes logs, traces and metrics as HTTP JSON, HTTP protobuf and gRPC. Tests wait
// for records, build span trees, script refusals and search for leaked secrets.
package collector

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/peerproof/peerproof/internal/event"
	"github.com/peerproof/peerproof/internal/httpserver"
)

// Signal is a kind of telemetry.
type Signal string

// The signals. Each is received at /v1/ followed by its name.
const (
	Logs    Signal = "logs"
	Traces  Signal = "traces"
	Metrics Signal = "metrics"
)

// Options configure a [Collector]. The zero value is ready to use.
type Options struct {
	// Address to listen on. The default is a free port of 127.0.0.1.
	Address string
	// MaxRequestBytes bounds one body after decompression. The default is 64 MiB.
	MaxRequestBytes int64
	// MaxTotalBytes bounds all the requests that are kept. The default is 512 MiB.
	MaxTotalBytes int64
}

// Collector receives and keeps telemetry. Its methods are safe for concurrent
// use, and its queries still work after Close.
type Collector struct {
	options Options
	server  *httpserver.Server
	closed  chan struct{}
	closing sync.Once

	mu       event.Monitor
	refusals []Refusal
	stopped  bool
	store
}

// New starts a collector. The caller must Close it.
func New(options Options) (*Collector, error) {
	options.MaxRequestBytes = cmp.Or(options.MaxRequestBytes, 64<<20)
	options.MaxTotalBytes = cmp.Or(options.MaxTotalBytes, 512<<20)
	c := &Collector{options: options, closed: make(chan struct{}), store: newStore()}
	var err error
	if c.server, err = httpserver.Start(options.Address, http.HandlerFunc(c.receive)); err != nil {
		return nil, fmt.Errorf("starting the collector: %w", err)
	}
	return c, nil
}

// Start starts a collector that is closed when the test ends.
func Start(t testing.TB) *Collector {
	t.Helper()
	c, err := New(Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}

// URL is the base address, as OTEL_EXPORTER_OTLP_ENDPOINT wants it for HTTP or gRPC.
func (c *Collector) URL() string { return c.server.URL() }

// Endpoint is the full OTLP/HTTP address of one signal.
func (c *Collector) Endpoint(signal Signal) string { return c.URL() + "/v1/" + string(signal) }

func (c *Collector) isClosing() bool {
	select {
	case <-c.closed:
		return true
	default:
		return false
	}
}

// Close stops listening, after what has been sent is stored, even if its sender did not
// wait for the answer. It gives that two seconds.
func (c *Collector) Close() {
	c.closing.Do(func() {
		close(c.closed)
		ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
		defer cancel()
		c.server.Drain(ctx)
		c.mu.Update(func() { c.stopped = true })
	})
}
