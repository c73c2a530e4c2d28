package codefaults

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"net"
	"net/http"
	"path"
	"strconv"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/peerproof/peerproof/spec/codewire/codepb"
)

// The relay works below gRPC, so that a message that is too long or cannot be decoded
// reaches the good host as it is.

const prefixBytes = 5

// call is one gRPC call on its way through.
type call struct {
	*relay
	method string
	header http.Header
	// message is the request, or nil if that cannot be decoded.
	message proto.Message
	// client is the address of the connection that it came on.
	client string

	// code and text are the status. A request hook that sets answered ends the call with them.
	code     codes.Code
	text     string
	answered bool
	// stalled, set by any hook, means that nothing more is sent.
	stalled bool
	// outlivesClient keeps the call going after the client has cancelled it.
	outlivesClient bool
}

func (r *relay) serveGRPC(listener net.Listener, dial func() (net.Conn, error)) {
	var protocols http.Protocols
	protocols.SetUnencryptedHTTP2(true)
	r.upstream = &http.Transport{
		Protocols: &protocols, MaxConnsPerHost: 1,
		DialContext: func(context.Context, string, string) (net.Conn, error) { return dial() },
	}
	_ = (&http.Server{Handler: r, Protocols: &protocols}).Serve(listener)
}

// decode returns nil for what is not a message of the method.
func decode(method string, side func(protoreflect.MethodDescriptor) protoreflect.MessageDescriptor, frame []byte) proto.Message {
	described := codepb.File_code_mode_proto.Services().Get(0).Methods().ByName(protoreflect.Name(method))
	if described == nil || len(frame) < prefixBytes {
		return nil
	}
	message := must(protoregistry.GlobalTypes.FindMessageByName(side(described).FullName())).New().Interface()
	if proto.Unmarshal(frame[prefixBytes:], message) != nil {
		return nil
	}
	return message
}

func encode(message proto.Message) []byte {
	body := must(proto.Marshal(message))
	return append(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(body))), body...)
}

func (r *relay) send(ctx context.Context, method string, header http.Header, frame []byte) (*http.Response, error) {
	url := "http://good/" + codepb.CodeModeHost_ServiceDesc.ServiceName + "/" + method
	request := must(http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(frame)))
	request.Header = header
	return r.upstream.RoundTrip(request)
}

// ask makes a call of the relay's own, and waits for its end.
func (c *call) ask(method string, message proto.Message) {
	if response, err := c.send(context.Background(), method, c.header, encode(message)); err == nil {
		_, _ = io.Copy(io.Discard, response.Body)
		response.Body.Close()
	}
}

func (c *call) run(hook func(*call)) {
	if hook != nil {
		c.locked(func() { hook(c) })
	}
}

func (r *relay) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	ctx := request.Context()
	frame, _ := io.ReadAll(request.Body)
	c := &call{relay: r, method: path.Base(request.URL.Path), header: request.Header.Clone(), client: request.RemoteAddr}
	c.message = decode(c.method, protoreflect.MethodDescriptor.Input, frame)
	if c.run(r.request); c.message != nil {
		frame = encode(c.message)
	}
	w.Header().Set("Content-Type", "application/grpc")
	if c.outlivesClient {
		ctx = context.WithoutCancel(ctx)
	} else if r.dropped != nil {
		// The hook acts before the good host learns of the drop, so that it cannot lose a race.
		var cancel context.CancelFunc
		ctx, cancel = context.WithCancel(context.WithoutCancel(ctx))
		defer cancel()
		defer context.AfterFunc(request.Context(), func() {
			c.run(r.dropped)
			cancel()
		})()
	}
	if !c.answered && !c.stalled {
		c.forward(ctx, w, frame)
	}
	if ctx.Err() != nil {
		return
	}
	if c.run(r.status); c.stalled {
		<-request.Context().Done()
	}
	w.Header().Set(http.TrailerPrefix+"Grpc-Status", strconv.Itoa(int(c.code)))
	w.Header().Set(http.TrailerPrefix+"Grpc-Message", c.text)
	_ = http.NewResponseController(w).Flush()
}

func (c *call) forward(ctx context.Context, w http.ResponseWriter, frame []byte) {
	response, err := c.send(ctx, c.method, c.header, frame)
	if err != nil {
		c.code, c.text = codes.Unavailable, "the good host has gone"
		return
	}
	defer response.Body.Close()
	if held := response.Header.Get(codepb.HeldForHeader); held != "" {
		w.Header().Set(codepb.HeldForHeader, held)
	}
	if c.headers != nil {
		c.locked(func() { c.headers(w.Header()) })
	}
	for prefix := make([]byte, prefixBytes); ; {
		_ = http.NewResponseController(w).Flush()
		if _, err := io.ReadFull(response.Body, prefix); err != nil {
			break
		}
		rest, _ := io.ReadAll(io.LimitReader(response.Body, int64(binary.BigEndian.Uint32(prefix[1:]))))
		passed := []proto.Message{decode(c.method, protoreflect.MethodDescriptor.Output, append(prefix, rest...))}
		if c.response != nil {
			c.locked(func() { passed = c.response(c, passed[0]) })
		}
		for _, message := range passed {
			_, _ = w.Write(encode(message))
		}
	}
	status := response.Trailer
	if response.Header.Get("Grpc-Status") != "" {
		status = response.Header
	}
	code, _ := strconv.Atoi(status.Get("Grpc-Status"))
	c.code, c.text = codes.Code(code), status.Get("Grpc-Message")
}
