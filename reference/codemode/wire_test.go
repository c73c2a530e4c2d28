package codemode_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/google/uuid"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/peerproof/peerproof/fakes/codeclient"
	"github.com/peerproof/peerproof/reference/codemode"
	"github.com/peerproof/peerproof/spec/codewire"
	"github.com/peerproof/peerproof/spec/codewire/codepb"
	"github.com/peerproof/peerproof/spec/codewire/framed"
)

// serveTCP returns a bare HTTP/2 client, and the host's address.
func serveTCP(t *testing.T, host *codemode.Host) (*http.Transport, string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	inBackground(t, func() error { return host.Serve(t.Context(), listener) })
	transport := &http.Transport{Protocols: &http.Protocols{}}
	transport.Protocols.SetUnencryptedHTTP2(true)
	t.Cleanup(transport.CloseIdleConnections)
	return transport, listener.Addr().String()
}

func newCall(t *testing.T, address, method, body string) *http.Request {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+address+"/codex.code_mode.v1.CodeModeHost/"+method, strings.NewReader(body))
	check(t, err)
	return request
}

// These are requests that no gRPC library would send.
func TestGRPCStatusesOfBadMessages(t *testing.T) {
	transport, address := serveTCP(t, newHost(t, codemode.Options{}))
	client, err := codeclient.DialGRPC("http://"+address, codeclient.Options{})
	check(t, err)
	defer client.Close()
	session := open(t, client, codewire.SessionOptions{})
	wait, err := proto.Marshal(&codepb.WaitRequest{
		SessionId: session.(*codeclient.GRPCSession).Opened.GetSessionId(), CellId: run(t, session, `yield_control(); `+hang).CellID, WaitId: "w", YieldTimeMs: 1 << 63,
	})
	check(t, err)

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
		request := newCall(t, address, test.method, test.body)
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

// rawSession is for requests that a [codewire.Session] cannot make. Its function returns the status of an Execute.
func rawSession(t *testing.T) (execute func(*codepb.ExecuteRequest) error) {
	client := connect(t, newHost(t, codemode.Options{}), "grpc").(*codeclient.GRPC)
	id := open(t, client, codewire.SessionOptions{}).(*codeclient.GRPCSession).Opened.GetSessionId()
	return func(request *codepb.ExecuteRequest) error {
		request.SessionId, request.ToolCallId = id, "call"
		stream, err := client.Raw.Execute(t.Context(), request)
		if err == nil {
			_, err = stream.Recv()
		}
		return err
	}
}

func expectStatus(t *testing.T, err error, code codes.Code, part string) {
	t.Helper()
	if got := status.Convert(err); got.Code() != code || !strings.Contains(got.Message(), part) {
		t.Errorf("got %v, want status %d with %q", err, code, part)
	}
}

func TestAnIDIsBounded(t *testing.T) {
	execute := rawSession(t)

	check(t, execute(&codepb.ExecuteRequest{ExecutionId: strings.Repeat("e", 256)}))
	expectStatus(t, execute(&codepb.ExecuteRequest{ExecutionId: strings.Repeat("e", 257)}), codes.InvalidArgument, "exceeds 256 bytes")
}

func TestARequestOfJustTheLimitIsRead(t *testing.T) {
	// Its id is refused, so no engine has to read the source.
	request := &codepb.ExecuteRequest{SessionId: uuid.NewString(), ToolCallId: "call", Source: strings.Repeat(" ", codewire.MaxMessageBytes)}
	request.Source = request.GetSource()[proto.Size(request)-codewire.MaxMessageBytes:]

	expectStatus(t, rawSession(t)(request), codes.InvalidArgument, "execution ID must not be empty")
	if size := proto.Size(request); size != codewire.MaxMessageBytes {
		t.Errorf("the request had %d bytes", size)
	}
}

func TestOnlyTheHighestCatalogRevisionIsKept(t *testing.T) {
	execute, tool := rawSession(t), codepb.NewTools(codewire.Tool{Name: "a", ToolName: codewire.ToolName{Name: "a"}, Kind: codewire.Function})
	under := func(revision uint64, tools []*codepb.ToolDefinition) error {
		return execute(&codepb.ExecuteRequest{ExecutionId: uuid.NewString(), CatalogRevision: &revision, EnabledTools: tools})
	}

	check(t, errors.Join(under(1, tool), under(5, tool), under(3, tool), under(5, nil)))
	expectStatus(t, under(1, nil), codes.FailedPrecondition, "unknown code-mode catalog revision")
	expectStatus(t, under(3, nil), codes.FailedPrecondition, "unknown code-mode catalog revision")
}

func TestAClientThatHasStoppedReadingHoldsUpNoExit(t *testing.T) {
	_, unread := io.Pipe()
	hello := framed.Frame([]byte(`{"type":"connection/hello","supportedVersions":[1]}`))

	check(t, newHost(t, codemode.Options{}).ServeStream(t.Context(), bytes.NewReader(hello), unread))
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
