// Package collector is an in-memory OTLP receiver for tests. One loopback port
// takes logs, traces and metrics as HTTP JSON, HTTP protobuf and gRPC. Tests wait
// for records, build span trees, script refusals and search for leaked secrets.
package collector

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/peerproof/peerproof/internal/event"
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
	url     string
	server  *http.Server
	closed  chan struct{}
	closing sync.Once
	served  chan struct{}
	// receiving is read-locked by each request under way.
	receiving sync.RWMutex

	mu       event.Monitor
	refusals []Refusal
	stopped  bool
	store
}

// New starts a collector. The caller must Close it.
func New(options Options) (*Collector, error) {
	options.MaxRequestBytes = cmp.Or(options.MaxRequestBytes, 64<<20)
	options.MaxTotalBytes = cmp.Or(options.MaxTotalBytes, 512<<20)
	listener, err := net.Listen("tcp", cmp.Or(options.Address, "127.0.0.1:0"))
	if err != nil {
		return nil, fmt.Errorf("starting the collector: %w", err)
	}
	c := &Collector{
		options: options,
		url:     "http://" + listener.Addr().String(),
		closed:  make(chan struct{}), served: make(chan struct{}),
		store: newStore(),
	}
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	protocols.SetUnencryptedHTTP2(true)
	c.server = &http.Server{
		Handler:           http.HandlerFunc(c.receive),
		Protocols:         &protocols,
		ReadHeaderTimeout: time.Minute,
		ErrorLog:          log.New(io.Discard, "", 0),
	}
	go func() {
		defer close(c.served)
		_ = c.server.Serve(listener) // It returns only once Close was called.
	}()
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
func (c *Collector) URL() string { return c.url }

// Endpoint is the full OTLP/HTTP address of one signal.
func (c *Collector) Endpoint(signal Signal) string { return c.url + "/v1/" + string(signal) }

func (c *Collector) isClosing() bool {
	select {
	case <-c.closed:
		return true
	default:
		return false
	}
}

// Close stops listening, after the requests under way have been stored. It gives
// them two seconds.
func (c *Collector) Close() {
	c.closing.Do(func() {
		close(c.closed)
		ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
		defer cancel()
		if c.server.Shutdown(ctx) != nil {
			_ = c.server.Close()
		}
		<-c.served
		c.receiving.Lock()
		defer c.receiving.Unlock()
		c.mu.Update(func() { c.stopped = true })
	})
}
