package codeclient_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/peerproof/peerproof/fakes/codeclient"
	"github.com/peerproof/peerproof/fakes/delegate"
	"github.com/peerproof/peerproof/reference/codemode"
	"github.com/peerproof/peerproof/spec/codewire"
	"github.com/peerproof/peerproof/spec/codewire/framed"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func ExampleDialGRPC() {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	host, listener := codemode.New(codemode.Options{}), must(net.Listen("tcp", "127.0.0.1:0"))
	defer host.Close()
	go host.Serve(ctx, listener) //nolint:errcheck // The client would fail.

	client := must(codeclient.DialGRPC("http://"+listener.Addr().String(), codeclient.Options{}))
	defer client.Close()
	session := must(client.Open(ctx, codewire.SessionOptions{}))
	tools := delegate.New(delegate.Options{Tools: map[string]delegate.Behavior{"read": delegate.Fail("no such file")}})
	cell := must(session.Execute(ctx, codewire.ExecuteRequest{CallID: "call-1", Source: `await tools.read({})`, Tools: tools.Tools()}, tools))

	fmt.Println(*must(cell.Outcome()).Error)
	// Output: no such file
}

func TestABadFramedHostGetsAClearError(t *testing.T) {
	frame := func(body string) string { return string(framed.Frame([]byte(body))) }
	for stdout, want := range map[string]string{
		"":                                      "the connection has ended: EOF",
		"usage: host":                           `the bytes "usag" announce a frame`,
		frame(`{`):                              "not a valid message",
		frame(`{"type":"connection/rejected"}`): "is not connection/ready",
		frame(`{"type":"delegate/request","id":1}`): "neither a whole tool call",
	} {
		if _, err := codeclient.AttachFramed(t.Context(), strings.NewReader(stdout), io.Discard, codeclient.Options{}); err == nil {
			t.Errorf("%q was accepted", stdout)
		} else if !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %q, want %q", stdout, err, want)
		}
	}
}

func TestAnAddressMustBeAURL(t *testing.T) {
	for _, address := range []string{"", "127.0.0.1:1", "ws://127.0.0.1:1", "http://"} {
		if _, err := codeclient.DialGRPC(address, codeclient.Options{}); err == nil {
			t.Errorf("%q was accepted", address)
		}
	}
}

func TestACancelledWaitGivesTheHostTwoSecondsToConfirm(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ours, theirs := net.Pipe()
		go func() {
			for _, answer := range []string{
				`{"type":"connection/ready","selectedVersion":1}`,
				`{"type":"operation/response","id":1,"result":{"status":"ok","value":{"type":"session/ready"}}}`,
			} {
				must(framed.Read(theirs))
				must(theirs.Write(framed.Frame([]byte(answer))))
			}
			_, _ = io.Copy(io.Discard, theirs)
		}()
		client := must(codeclient.AttachFramed(t.Context(), ours, ours, codeclient.Options{}))
		defer client.Close()
		session := must(client.Open(t.Context(), codewire.SessionOptions{}))
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()

		since := time.Now() // The clock is a fake.
		if _, err := session.Wait(ctx, codewire.WaitRequest{CellID: "1"}); !errors.Is(err, context.DeadlineExceeded) || time.Since(since) != 3*time.Second {
			t.Errorf("%v after %v", err, time.Since(since))
		}
	})
}
