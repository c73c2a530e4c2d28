package clientscript

import (
	"context"
	"errors"
	"fmt"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"

	"github.com/peerproof/peerproof/fakes/codeclient"
	"github.com/peerproof/peerproof/fakes/internal/engine"
	"github.com/peerproof/peerproof/fakes/script"
	"github.com/peerproof/peerproof/spec/codewire"
)

const framedTransport = "framed"

var delegateRole = role{
	opener: "open", defaultTransport: "grpc",
	transports: map[string]transport{
		"grpc":          {args: []string{"--listen", "grpc+stdio://"}},
		"grpc-tcp":      {args: []string{"--listen", "grpc://127.0.0.1:0"}, scheme: "http"},
		framedTransport: {args: []string{"--listen", "stdio"}},
	},
	telemetryArgs: []string{"--otel-trace-exporter", "{collector}/v1/traces"},
	language: languageOf(
		engine.Define(open.play, open.check),
		engine.Define(execute.play, execute.check),
		engine.Define(wait.play, wait.check),
		engine.Define(terminate.play, terminate.check),
		engine.Define(shutdown.play, nil),
		engine.Define(expectCallback.play, expectCallback.check),
	),
}

// LoadDelegate reads a YAML or JSON script for the client of a code-mode host. It plays
// alike on every transport. An error gives file, line and cause.
func LoadDelegate(path string) (*Script, error) { return engine.Load(path, delegateRole.parse) }

// codeHost is a connection to a host, of either wire.
type codeHost interface {
	codewire.Host
	Close()
}

// open opens a session, which the steps that follow use. On TCP it has a connection of its own.
type open struct {
	Name string `yaml:"open,required"`
	// MaxYield caps the yield time of every observation.
	MaxYield     time.Duration `yaml:"max-yield"`
	MaxHeapBytes int64         `yaml:"max-heap-bytes"`
	// MaxPendingCalls caps the session's unanswered tool calls.
	MaxPendingCalls int64 `yaml:"max-pending-calls"`
	// Truncate makes the host cut each outcome down to its max-output-tokens.
	Truncate bool          `yaml:"truncate"`
	Within   time.Duration `yaml:"within"`
	step
}

func (s open) check() error {
	if s.MaxHeapBytes < 0 || s.MaxPendingCalls < 0 {
		return errors.New("a limit must not be negative")
	}
	return nil
}

func (s open) outline(o *outline) error { return o.open(s.Name) }

func (s open) play(ctx context.Context, r *engine.Run) error {
	st := stageOf(r)
	ctx, cancel := st.within(ctx, s.Within)
	defer cancel()
	host, err := st.codeHost(ctx, s.Name)
	if err != nil {
		return unplayable{fmt.Errorf("cannot connect: %w", err)}
	}
	session, err := host.Open(traced(ctx, r), codewire.SessionOptions{
		MaxYieldTime: s.MaxYield, MaxHeapBytes: uint64(s.MaxHeapBytes), MaxPendingCalls: uint64(s.MaxPendingCalls), Truncate: s.Truncate,
	})
	if err != nil {
		host.Close()
		if err = fmt.Errorf("no session was opened: %w", err); len(st.connections) == 0 && isUnreachable(err) {
			return unplayable{err}
		}
		return err
	}
	code := &codeSession{Session: session, answers: map[script.JSON]chan script.JSON{}}
	code.peer = r.NewPeer(s.Name, code)
	st.add(r, s.Name, &connection{peer: code.peer, close: host.Close, code: code})
	return nil
}

func isUnreachable(err error) bool {
	refusal, isRefusal := errors.AsType[*codewire.Error](err)
	return !isRefusal || refusal.Code == codes.Unavailable
}

func (st *stage) codeHost(ctx context.Context, name string) (codeHost, error) {
	options := codeclient.Options{Transcript: st.Transcript, Header: st.header()}
	var host codeHost
	var err error
	switch {
	case st.URL != "":
		options.Name = name
		return codeclient.DialGRPC(st.URL, options)
	case st.host != nil:
		return st.host, nil
	case st.Transport == framedTransport:
		host, err = codeclient.AttachFramed(ctx, st.process.Stdout, st.process.Stdin, options)
	default:
		host, err = codeclient.AttachGRPC(st.process.Stdout, st.process.Stdin, options)
	}
	if err == nil {
		st.host = host
	}
	return host, err
}

// traced carries the span of the latest trace step. The framed wire has no place for it.
func traced(ctx context.Context, r *engine.Run) context.Context {
	if parent := r.Envelope.Get("trace.traceparent").Text(); parent != "" {
		return metadata.AppendToOutgoingContext(ctx, "traceparent", parent)
	}
	return ctx
}
