package codeclient_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"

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
