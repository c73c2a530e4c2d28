// Package codemode is a code-mode host on the QuickJS engine. Use it in process, as a
// [codewire.Host], or serve it over gRPC or framed JSON.
//
// Each running cell has a worker process, which is a copy of the executable.
// Importing this package is all that the executable needs to do for that.
package codemode

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"time"

	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"

	"github.com/peerproof/peerproof/internal/pipeconn"
	"github.com/peerproof/peerproof/reference/codemode/internal/cells"
	"github.com/peerproof/peerproof/reference/codemode/internal/framedhost"
	"github.com/peerproof/peerproof/reference/codemode/internal/grpchost"
	"github.com/peerproof/peerproof/spec/codewire"
)

const (
	defaultMaxCells  = 256
	defaultMaxHeap   = 512 << 20
	defaultYieldTime = 10 * time.Second
	// The default for output and for stored values.
	defaultMaxHeld = 256 << 20
)

// Options configure a [Host]. The zero value is ready to use.
type Options struct {
	// MaxCells caps the cells, of all sessions, that are not closed yet. The default is 256.
	MaxCells int
	// MaxHeapBytes caps each cell's memory. A session may ask for less. The default is 512 MiB.
	MaxHeapBytes uint64
	// MaxOutputBytes caps a cell's uncollected output. The default is 256 MiB.
	MaxOutputBytes int
	// MaxStoreBytes caps a session's stored values. The default is 256 MiB.
	MaxStoreBytes int
	// DefaultYieldTime is that of an execute that names none. The default is 10 s.
	DefaultYieldTime time.Duration
	// TracerProvider receives the spans of gRPC calls. Nil makes none.
	TracerProvider trace.TracerProvider
}

// Host runs cells. Its methods are safe for concurrent use.
type Host struct {
	runtime *cells.Runtime
	tracer  trace.Tracer
	grpc    *grpchost.Service
}

// New makes a host. The caller must Close it.
func New(options Options) *Host {
	runtime := cells.NewRuntime(cells.Limits{
		Cells: cmp.Or(options.MaxCells, defaultMaxCells), HeapBytes: cmp.Or(options.MaxHeapBytes, defaultMaxHeap),
		OutputBytes: cmp.Or(options.MaxOutputBytes, defaultMaxHeld), StoreBytes: cmp.Or(options.MaxStoreBytes, defaultMaxHeld),
		DefaultYieldTime: cmp.Or(options.DefaultYieldTime, defaultYieldTime),
	})
	if options.TracerProvider == nil {
		options.TracerProvider = noop.NewTracerProvider()
	}
	tracer := options.TracerProvider.Tracer(serviceName)
	return &Host{runtime: runtime, tracer: tracer, grpc: grpchost.New(runtime, tracer)}
}

// Start makes a host with the default options, in the form that suites/codemode.Register takes.
func Start() (host codewire.Host, stop func()) {
	started := New(Options{})
	return started, started.Close
}

// Close terminates every cell, and returns when no worker is left.
func (h *Host) Close() { h.runtime.Close() }

// Open starts a session in this process.
func (h *Host) Open(_ context.Context, options codewire.SessionOptions) (codewire.Session, error) {
	return &session{cells: h.runtime.Open(options)}, nil
}

// Serve answers gRPC clients until the context ends. It closes the listener.
func (h *Host) Serve(ctx context.Context, listener net.Listener) error {
	return h.grpc.Serve(ctx, listener)
}

// ServeStream answers one client until its input or the context ends, and then ends
// its sessions and closes the streams that can be closed. The first bytes show whether
// the client speaks gRPC or framed JSON.
func (h *Host) ServeStream(ctx context.Context, in io.Reader, out io.Writer) error {
	// As a frame's length, the start of HTTP/2's preface is far over the limit.
	const preface = "PRI "
	conn, buffered := pipeconn.New(in, out), bufio.NewReaderSize(in, 64<<10)
	conn.Reader = buffered
	defer conn.Close() //nolint:errcheck // The client has gone, or is being left.

	// A read of stdin cannot be interrupted, so it must not hold up the return.
	first := make(chan []byte, 1)
	go func() {
		start, _ := buffered.Peek(len(preface))
		first <- start
	}()
	select {
	case <-ctx.Done():
		return nil
	case start := <-first:
		if string(start) != preface {
			return framedhost.Serve(ctx, h.runtime, conn)
		}
	}
	if err := h.Serve(ctx, conn.Listener()); !errors.Is(err, net.ErrClosed) {
		return err
	}
	return nil
}
