package codemode_test

import (
	"context"
	"net"
	"os"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/peerproof/peerproof/fakes/codeclient"
	"github.com/peerproof/peerproof/fakes/delegate"
	"github.com/peerproof/peerproof/reference/codemode"
	"github.com/peerproof/peerproof/spec/codewire"
)

const hang = "await new Promise(() => {})"

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newHost(t testing.TB, options codemode.Options) *codemode.Host {
	host := codemode.New(options)
	t.Cleanup(host.Close)
	return host
}

// servePipes returns the client's ends.
func servePipes(t testing.TB, host *codemode.Host) (stdout, stdin *os.File) {
	in, stdin, err := os.Pipe()
	check(t, err)
	stdout, out, err := os.Pipe()
	check(t, err)
	inBackground(t, func() error { return host.ServeStream(t.Context(), in, out) })
	return stdout, stdin
}

func inBackground(t testing.TB, serve func() error) {
	served := make(chan error)
	go func() { served <- serve() }()
	t.Cleanup(func() { check(t, <-served) })
}

// connect reaches a host over one of the transports.
func connect(t testing.TB, host *codemode.Host, transport string) codewire.Host {
	var client interface {
		codewire.Host
		Close()
	}
	var err error
	switch transport {
	case "in-process":
		return host
	case "framed":
		stdout, stdin := servePipes(t, host)
		client, err = codeclient.AttachFramed(t.Context(), stdout, stdin, codeclient.Options{})
	case "grpc":
		stdout, stdin := servePipes(t, host)
		client, err = codeclient.AttachGRPC(stdout, stdin, codeclient.Options{})
	default:
		listener, failure := net.Listen("tcp", "127.0.0.1:0")
		check(t, failure)
		inBackground(t, func() error { return host.Serve(t.Context(), listener) })
		client, err = codeclient.DialGRPC("http://"+listener.Addr().String(), codeclient.Options{})
	}
	check(t, err)
	t.Cleanup(client.Close)
	return client
}

var transports = []string{"in-process", "framed", "grpc", "grpc-tcp"}

func open(t testing.TB, host codewire.Host, options codewire.SessionOptions) codewire.Session {
	session, err := host.Open(t.Context(), options)
	check(t, err)
	return session
}

func start(ctx context.Context, session codewire.Session, source string) (codewire.Execution, error) {
	tools := delegate.New(delegate.Options{Tools: map[string]delegate.Behavior{
		"echo": delegate.Echo(), "fail": delegate.Fail("no"), "block": delegate.Block(nil, nil),
	}})
	return session.Execute(ctx, codewire.ExecuteRequest{CallID: "call", Source: source, Tools: tools.Tools(), YieldTime: new(time.Minute)}, tools)
}

func run(t testing.TB, session codewire.Session, source string) codewire.Outcome {
	t.Helper()
	execution, err := start(context.Background(), session, source)
	check(t, err)
	outcome, err := execution.Outcome()
	check(t, err)
	return outcome
}

func TestACellRunsOverEveryTransport(t *testing.T) {
	for _, transport := range transports {
		t.Run(transport, func(t *testing.T) {
			session := open(t, connect(t, newHost(t, codemode.Options{}), transport), codewire.SessionOptions{})
			first := run(t, session, `notify("n"); text(await tools.echo({a: 1})); yield_control(); tools.block(); `+hang)
			last, err := session.Terminate(t.Context(), codewire.TerminateRequest{CellID: first.CellID})
			check(t, err)
			if texts := first.Texts(); first.State != codewire.Yielded || len(texts) != 1 || texts[0] != `{"a":1}` || last.State != codewire.Terminated {
				t.Errorf("the outcomes are %+v and %+v", first, last)
			}
			check(t, session.Shutdown(t.Context()))
		})
	}
}

func BenchmarkTrivialCell(b *testing.B) {
	for _, transport := range transports {
		b.Run(transport, func(b *testing.B) {
			session := open(b, connect(b, newHost(b, codemode.Options{}), transport), codewire.SessionOptions{})
			for b.Loop() {
				run(b, session, `text(1)`)
			}
		})
	}
}
