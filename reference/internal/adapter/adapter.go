// Package adapter is `peerproof reference app-client`: the reference client behind the
// adapter protocol.
package adapter

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/spf13/pflag"

	"github.com/peerproof/peerproof/reference/appclient"
	"github.com/peerproof/peerproof/reference/internal/program"
	"github.com/peerproof/peerproof/reference/supervisor"
	"github.com/peerproof/peerproof/spec"
	"github.com/peerproof/peerproof/spec/adapterwire"
	"github.com/peerproof/peerproof/spec/jsonrpc"
)

// Main serves the process's own streams, and returns the exit status.
func Main(args []string) int {
	return program.Run(pflag.NewFlagSet("app-client", pflag.ContinueOnError), args, func(ctx context.Context) error {
		return Serve(ctx, os.Stdin, os.Stdout)
	})
}

// Serve returns when its input or the context has ended, and the call has cleaned up.
func Serve(ctx context.Context, input io.Reader, output io.Writer) error {
	calling, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	a := &adapter{output: output, cancel: cancel, hungUp: make(chan struct{}), results: map[int64]chan adapterwire.ToolResult{}}
	hello := adapterwire.Hello{Version: adapterwire.Version, Marker: supervisor.Marker}
	for _, feature := range []spec.Feature{spec.Tools, spec.LockedDown, spec.Subscription, spec.Supervised} {
		hello.Features = append(hello.Features, string(feature))
	}
	a.send(hello)

	runs := make(chan adapterwire.Run, 1)
	var err error
	go func() {
		err = a.read(input, runs)
		cancel(nil)
		close(a.hungUp)
	}()
	// It stays after the call, so that its own exit cannot do the client's cleaning.
	for {
		select {
		case run := <-runs:
			a.send(a.call(calling, run))
		case <-a.hungUp:
			return err
		case <-ctx.Done():
			return nil
		}
	}
}

type adapter struct {
	cancel context.CancelCauseFunc
	hungUp chan struct{}

	mu      sync.Mutex
	output  io.Writer
	results map[int64]chan adapterwire.ToolResult
}

// token is an error of the harness's, which the client must return unchanged.
type token string

func (t token) Error() string { return string(t) }

func (a *adapter) send(message adapterwire.Message) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if line, err := adapterwire.Encode(message); err == nil {
		_, _ = a.output.Write(line) // A harness that has gone ends our input too.
	}
}

func (a *adapter) read(input io.Reader, runs chan<- adapterwire.Run) error {
	lines, hasRun := jsonrpc.NewLineReader(input, adapterwire.MaxLineBytes), false
	for {
		line, err := lines.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		var message adapterwire.Message
		if err == nil {
			message, err = adapterwire.Decode(line)
		}
		if err != nil {
			return fmt.Errorf("a line of input is not of the adapter protocol: %w", err)
		}
		switch message := message.(type) {
		case adapterwire.Run:
			if hasRun {
				return errors.New("an adapter takes only one run")
			}
			hasRun = true
			runs <- message
		case adapterwire.Cancel:
			a.cancel(token(message.Reason))
		case adapterwire.ToolResult:
			a.deliver(message)
		}
	}
}

func (a *adapter) deliver(result adapterwire.ToolResult) {
	a.mu.Lock()
	defer a.mu.Unlock()
	select {
	case a.results[result.ID] <- result:
	default: // No such tool runs, or it has its result.
	}
}

func (a *adapter) runTool(ctx context.Context, name string, arguments json.RawMessage) (appclient.ToolResult, error) {
	results := make(chan adapterwire.ToolResult, 1)
	a.mu.Lock()
	id := int64(len(a.results) + 1)
	a.results[id] = results
	a.mu.Unlock()
	a.send(adapterwire.Tool{ID: id, Name: name, Arguments: arguments})
	// An aborted tool goes on waiting, as a badly written one would.
	defer context.AfterFunc(ctx, func() { a.send(adapterwire.ToolAborted{ID: id}) })()
	select {
	case result := <-results:
		return toolResult(result)
	case <-a.hungUp:
		return appclient.ToolResult{}, context.Cause(ctx)
	}
}
