package codemode

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"syscall"
	"time"

	"github.com/peerproof/peerproof/fakes/codeclient"
	"github.com/peerproof/peerproof/internal/launchenv"
	"github.com/peerproof/peerproof/internal/text"
	"github.com/peerproof/peerproof/spec"
	"github.com/peerproof/peerproof/spec/codewire"
	"github.com/peerproof/peerproof/suites/internal/harness"
	"github.com/peerproof/peerproof/suites/internal/inprocess"
)

// host is the code-mode host under test. It is launched at first use.
type host struct {
	*harness.Case

	client codewire.Host
	// process is nil for a host that is attached to or in process, and grpc for one that speaks no gRPC.
	process *harness.Process
	grpc    *codeclient.GRPC
	url     string
	// proven means that the host has opened a session in this case.
	proven bool
}

// Connect reaches the host on the case's transport. Only a case that needs the
// arguments of some purpose calls it.
func (t *host) Connect(ctx context.Context, purposes ...string) {
	*t = host{Case: t.Case, url: t.Program.URL}
	if t.Transport == spec.Direct {
		t.startInProcess()
		return
	}
	if !t.Attached() {
		t.launch(ctx, purposes...)
	}
	if t.Transport != spec.Framed {
		t.grpc = t.Dial("")
		t.client = t.grpc
		return
	}
	client, err := codeclient.AttachFramed(t.Within(ctx, t.Wait.Start), t.process.Stdout, t.process.Stdin, codeclient.Options{Transcript: t.Transcript})
	if err != nil {
		t.unusable(ctx, fmt.Errorf("saying hello failed: %w", err))
	}
	t.Cleanup(client.Close)
	t.client = client
}

func (t *host) startInProcess() {
	start := inprocess.Lookup(t.Program.InProcess)
	if start == nil {
		t.Abort("the transport in-process is for a Go host that a test has registered with codemode.Register, and this target names none that is")
	}
	var stop func()
	if t.client, stop = start(); stop != nil {
		t.Cleanup(func() { t.lastly(func(context.Context) { stop() }) })
	}
}

// lastly bounds a cleanup that runs the target's code.
func (t *host) lastly(cleanup func(context.Context)) {
	ctx, cancel := context.WithTimeout(context.Background(), t.Wait.Stop)
	defer cancel()
	_, _ = begin(func() (any, error) { cleanup(ctx); return nil, nil }).await(ctx)
}

func (t *host) launch(ctx context.Context, purposes ...string) {
	if len(t.Program.Command) == 0 {
		t.Abort("the transport %s needs a command, and the target has none", t.Transport)
	}
	t.process = t.Launch(harness.Launch{Purposes: append([]string{string(t.Transport)}, purposes...)})
	if t.Transport != spec.GRPCTCP {
		return
	}
	var err error
	if t.url, err = t.process.Announcement(ctx); err == nil {
		err = launchenv.CheckAddress(t.url, "http")
	}
	if err != nil {
		t.unusable(ctx, err)
	}
}

// Dial makes a gRPC connection. On stdio there can be only one.
func (t *host) Dial(name string) (client *codeclient.GRPC) {
	options := codeclient.Options{Transcript: t.Transcript, Name: name}
	if t.Program.Token != "" {
		options.Header = http.Header{"Authorization": {"Bearer " + t.Program.Token}}
	}
	var err error
	if t.Transport == spec.GRPC {
		client, err = codeclient.AttachGRPC(t.process.Stdout, t.process.Stdin, options)
	} else {
		client, err = codeclient.DialGRPC(t.url, options)
	}
	t.Must(err)
	t.Cleanup(client.Close)
	return client
}

// unusable ends the case with the diagnosis of a bad target.
func (t *host) unusable(ctx context.Context, cause error) {
	hint := map[spec.Transport]string{
		spec.GRPC:   "a host that speaks framed JSON, as Codex did before 0.177, needs --transport framed",
		spec.Framed: "a host that speaks gRPC, as Codex does from 0.177, needs --transport grpc",
	}[t.Transport]
	if hint != "" && !t.proven {
		cause = fmt.Errorf("%w\n%s", cause, text.Field("hint", hint))
	}
	if t.process == nil {
		t.Abort("the target is not usable: %v", cause)
	}
	t.process.Unusable(ctx, cause)
}

// opened blames the rule for a session that failed to open only if one has opened before.
func (t *host) opened(ctx context.Context, err error) {
	if errors.Is(err, errors.ErrUnsupported) {
		t.NotApplicable("%v", err)
	}
	if err != nil && !t.proven {
		t.unusable(ctx, fmt.Errorf("opening a session failed: %w", err))
	}
	t.Need(err)
	t.proven = true
}

// OnEachTransport runs a check against a fresh host on every transport of the target,
// counting gRPC once.
func (t *host) OnEachTransport(ctx context.Context, check func()) {
	for _, t.Transport = range t.Usable {
		if t.Transport != spec.GRPCTCP || !slices.Contains(t.Usable, spec.GRPC) {
			t.Transcript.Eventf("", "the transport is %s", t.Transport)
			t.Connect(ctx)
			check()
		}
	}
}

// AskToStop does what a launcher would: it ends stdin on stdio, and otherwise sends SIGTERM.
func (t *host) AskToStop() {
	if t.Transport == spec.GRPCTCP {
		t.process.Send(syscall.SIGTERM)
	} else {
		t.EndStdin()
	}
}

// EndStdin closes the host's stdin.
func (t *host) EndStdin() {
	t.Transcript.Eventf("", "we end the target's stdin")
	_ = t.process.Stdin.Close() // The client closes it too, if the host has gone.
}

// future is a call that is under way. Every call is made through one, so that a host
// in our own process cannot hang a case by ignoring its context.
type future[T any] struct {
	done  chan struct{}
	value T
	err   error
}

func begin[T any](call func() (T, error)) *future[T] {
	f := &future[T]{done: make(chan struct{})}
	go func() {
		defer close(f.done)
		f.value, f.err = call()
	}()
	return f
}

func (f *future[T]) await(ctx context.Context) (none T, _ error) {
	select {
	case <-f.done:
		return f.value, f.err
	case <-ctx.Done():
		return none, silence{context.Cause(ctx)}
	}
}

func (f *future[T]) isDone() bool {
	select {
	case <-f.done:
		return true
	default:
		return false
	}
}

// silence is the lack of an answer, as opposed to an answer that is an error.
type silence struct{ error }

func within[T any](ctx context.Context, t *host, wait time.Duration, call func() (T, error)) (T, error) {
	return begin(call).await(t.Within(ctx, wait))
}
