package codemode_test

import (
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/peerproof/peerproof/fakes/codeclient"
	"github.com/peerproof/peerproof/reference/codemode"
	"github.com/peerproof/peerproof/spec/codewire"
	"github.com/peerproof/peerproof/spec/codewire/codepb"
	"github.com/peerproof/peerproof/spec/codewire/framed"
)

// These are requests that no gRPC library would send.
func TestGRPCStatusesOfBadMessages(t *testing.T) {
	host := newHost(t, codemode.Options{})
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	inBackground(t, func() error { return host.Serve(t.Context(), listener) })
	address := "http://" + listener.Addr().String()
	client, err := codeclient.DialGRPC(address, codeclient.Options{})
	check(t, err)
	defer client.Close()
	session := open(t, client, codewire.SessionOptions{})
	wait, err := proto.Marshal(&codepb.WaitRequest{
		SessionId: session.(*codeclient.GRPCSession).Opened.GetSessionId(), CellId: run(t, session, `yield_control(); `+hang).CellID, WaitId: "w", YieldTimeMs: 1 << 63,
	})
	check(t, err)
	transport := &http.Transport{Protocols: &http.Protocols{}}
	transport.Protocols.SetUnencryptedHTTP2(true)
	defer transport.CloseIdleConnections()

	for _, test := range []struct{ method, header, body, want string }{
		{"Wait", "", "\x00\x04\x00\x00\x01", "11 Error, decoded message length too large: found 67108865 bytes, the limit is: 67108864 bytes"},
		{"Wait", "", "\x00\x04\x00\x00\x00", "13 Unexpected EOF decoding stream."},
		{"Wait", "", "\x00\x00", "13 Unexpected EOF decoding stream."},
		{"Wait", "", "\x00\x00\x00\x00\x01\xff", "13 failed to decode Protobuf message: "},
		{"Wait", "", "\x01\x00\x00\x00\x00", "13 protocol error: "},
		{"Wait", "Grpc-Encoding: gzip", "\x01\x00\x00\x00\x00", "12 Content is compressed with `gzip`"},
		{"Wait", "Grpc-Timeout: 20m", "\x00\x00\x00\x00" + string(rune(len(wait))) + string(wait), "1 Timeout expired"},
		{"Wait", "", "\x00\x00\x00\x00\x03\x0a\x01x", "3 code-mode session ID must be a UUID"},
		{"GetProcessMetrics", "", "\x00\x00\x00\x00\x00", "12 process metrics are unsupported"},
		{"Nothing", "", "", "12 "},
	} {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, address+"/codex.code_mode.v1.CodeModeHost/"+test.method, strings.NewReader(test.body))
		check(t, err)
		if name, value, given := strings.Cut(test.header, ": "); given {
			request.Header.Set(name, value)
		}
		response, err := transport.RoundTrip(request)
		check(t, err)
		check(t, response.Body.Close())
		message, _ := url.PathUnescape(response.Header.Get("Grpc-Message"))
		if got := response.Header.Get("Grpc-Status") + " " + message; !strings.HasPrefix(got, test.want) {
			t.Errorf("%s %q %q: got %q, want %q", test.method, test.header, test.body, got, test.want)
		}
	}
	expectOutput(t, run(t, session, `text("alive")`), "alive")
}

func TestSubscriptionsAndFiltersAreBounded(t *testing.T) {
	client := connect(t, newHost(t, codemode.Options{}), "grpc").(*codeclient.GRPC)
	id := open(t, client, codewire.SessionOptions{}).(*codeclient.GRPCSession).Opened.GetSessionId()
	subscribe := func(filters int) codes.Code {
		request := &codepb.SubscribeToToolCallsRequest{SessionId: id}
		for range filters {
			request.ToolNames = append(request.ToolNames, &codepb.ToolName{Name: strings.Repeat("n", 256)})
		}
		stream, err := client.Raw.SubscribeToToolCalls(t.Context(), request)
		check(t, err)
		if header, _ := stream.Header(); header == nil {
			_, err = stream.Recv()
		}
		return status.Code(err)
	}

	if got := subscribe(65); got != codes.InvalidArgument {
		t.Errorf("65 filters: %v", got)
	}
	for n := 2; n <= 128; n++ {
		if got := subscribe(64); got != codes.OK {
			t.Fatalf("subscription %d: %v", n, got)
		}
	}
	if got := subscribe(0); got != codes.ResourceExhausted {
		t.Errorf("subscription 129: %v", got)
	}
}

func TestFramedMistakes(t *testing.T) {
	frames := func(bodies ...string) (stream string) {
		for _, body := range bodies {
			stream += string(framed.Frame([]byte(body)))
		}
		return stream
	}
	const hello = `{"type":"connection/hello","supportedVersions":[1]}`
	request := func(method string) string {
		return `{"type":"operation/request","id":0,"request":{"method":"session/` + method + `","sessionId":"s"}}`
	}
	host := newHost(t, codemode.Options{})
	for _, test := range []struct{ input, answer, failure string }{
		{"", "", ""},
		{"GET / HTTP/1.1\r\n", "", "the limit is 67108864"},
		{frames(hello)[:20], "", "the stream ended 16 bytes into a frame"},
		{frames(hello, "{"), "connection/ready", "not a valid message"},
		{frames(request("open")), "", "must be connection/hello"},
		{frames(hello, `{"type":"other","id":1}`), "", "unknown type"},
		{frames(hello, `{"type":"operation/cancel"}`), "", "has no id"},
		{frames(hello, request("wait")), `"id":0,"result":{"status":"error","message":"unknown code-mode session s"`, ""},
		{frames(hello, request("open"), request("open")), "is already open", ""},
		{frames(hello, request("open"), request("shutdown"), request("open")), "was reused", ""},
		{frames(hello, request("open"), request("execute")), "lacks a field", ""},
		{frames(hello, `{"type":"delegate/response","id":9}`, request("open")), "session/ready", ""},
	} {
		var out bytes.Buffer
		err := host.ServeStream(context.Background(), strings.NewReader(test.input), &out)
		if (err == nil) != (test.failure == "") || (err != nil && !strings.Contains(err.Error(), test.failure)) || !strings.Contains(out.String(), test.answer) {
			t.Errorf("%q\ngave %q and %v\nwant %q and %q", test.input, out.String(), err, test.answer, test.failure)
		}
	}
}

func TestAFalseHTTP2PrefaceEndsTheStreamQuietly(t *testing.T) {
	check(t, newHost(t, codemode.Options{}).ServeStream(t.Context(), strings.NewReader("PRI "+strings.Repeat("x", 40)), io.Discard))
}

func TestCommandLineMistakes(t *testing.T) {
	for args, want := range map[string]int{
		"--listen ws://127.0.0.1:0": 1, "--listen grpc://localhost": 1, "--otel-trace-exporter nowhere": 1, "--max-cells 0": 2, "extra": 2,
	} {
		if got := codemode.Main(strings.Fields(args)); got != want {
			t.Errorf("%s: exit status %d, want %d", args, got, want)
		}
	}
}
