package grpchost

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"log"
	"math"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/proto"

	"github.com/peerproof/peerproof/spec/codewire"
	"github.com/peerproof/peerproof/spec/codewire/codepb"
)

// gRPC is served straight on net/http. The server of grpc-go picks its own statuses
// for oversize and expired calls, and accepts any compressor that another package of
// the executable has registered; Codex's statuses differ on all three.

const (
	prefixBytes = 5
	// Each observer and each subscription holds a stream.
	maxStreams = 8192
	// unwindTime keeps a client that has stopped reading from holding up an exit.
	unwindTime = time.Second
)

var errExpired = codewire.Errorf(codes.Canceled, "Timeout expired")

// Serve answers clients until the context ends or the listener fails. Their sessions end with it.
func (s *Service) Serve(ctx context.Context, listener net.Listener) error {
	calls := semaphore.NewWeighted(math.MaxInt64)
	serve := func(response http.ResponseWriter, request *http.Request) {
		if calls.TryAcquire(1) {
			defer calls.Release(1)
			s.serveCall(response, request)
		}
	}
	ctx, stop := context.WithCancel(ctx)
	defer func() {
		stop()
		// The calls end their sessions and their spans as they return.
		unwinding, cancel := context.WithTimeout(context.Background(), unwindTime)
		defer cancel()
		_ = calls.Acquire(unwinding, math.MaxInt64)
	}()
	server := &http.Server{
		BaseContext: func(net.Listener) context.Context { return ctx },
		Handler:     http.HandlerFunc(serve), ErrorLog: log.New(io.Discard, "", 0), Protocols: &http.Protocols{},
		HTTP2: &http.HTTP2Config{MaxConcurrentStreams: maxStreams, MaxReadFrameSize: 16 << 10},
	}
	server.Protocols.SetUnencryptedHTTP2(true)
	context.AfterFunc(ctx, func() { _ = server.Close() })
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// call is one request, as a grpc.ServerStream.
type call struct {
	ctx      context.Context
	request  *http.Request
	response http.ResponseWriter
	answered bool
}

type callKey struct{}

func callOf(ctx context.Context) *call { return ctx.Value(callKey{}).(*call) }

func (s *Service) serveCall(response http.ResponseWriter, request *http.Request) {
	c := &call{request: request, response: response}
	c.ctx = context.WithValue(request.Context(), callKey{}, c)
	if timeout, given := parseTimeout(request.Header.Get("Grpc-Timeout")); given {
		var cancel context.CancelFunc
		c.ctx, cancel = context.WithTimeoutCause(c.ctx, timeout, errExpired)
		defer cancel()
	}
	response.Header().Set("Content-Type", "application/grpc")
	c.finish(s.dispatch(c))
}

func (s *Service) dispatch(c *call) error {
	description := &codepb.CodeModeHost_ServiceDesc
	name := strings.TrimPrefix(c.request.URL.Path, "/"+description.ServiceName+"/")
	for _, method := range description.Methods {
		if method.MethodName == name {
			reply, err := method.Handler(s, c.ctx, c.RecvMsg, nil)
			if err != nil {
				return err
			}
			return c.write(reply)
		}
	}
	for _, stream := range description.Streams {
		if stream.StreamName == name {
			return stream.Handler(s, c)
		}
	}
	return &codewire.Error{Code: codes.Unimplemented}
}

func parseTimeout(header string) (time.Duration, bool) {
	if header == "" {
		return 0, false
	}
	units := map[byte]time.Duration{'H': time.Hour, 'M': time.Minute, 'S': time.Second, 'm': time.Millisecond, 'u': time.Microsecond, 'n': 1}
	unit := units[header[len(header)-1]]
	count, err := strconv.ParseUint(header[:len(header)-1], 10, 32)
	if err != nil || unit == 0 || count > uint64(math.MaxInt64/unit) {
		return 0, false
	}
	return time.Duration(count) * unit, true
}

func tooLarge(direction string, bytes int64) error {
	return codewire.Errorf(codes.OutOfRange, "Error, %s message length too large: found %d bytes, the limit is: %d bytes", direction, bytes, codewire.MaxMessageBytes)
}

// RecvMsg reads the call's one request.
func (c *call) RecvMsg(message any) error {
	errShort := codewire.Errorf(codes.Internal, "Unexpected EOF decoding stream.")
	if encoding := c.request.Header.Get("Grpc-Encoding"); encoding != "" && encoding != "identity" {
		c.response.Header().Set("Grpc-Accept-Encoding", "identity")
		return codewire.Errorf(codes.Unimplemented, "Content is compressed with `%s` which isn't supported", encoding)
	}
	var prefix [prefixBytes]byte
	if _, err := io.ReadFull(c.request.Body, prefix[:]); err != nil {
		return errShort
	}
	if prefix[0] != 0 {
		return codewire.Errorf(codes.Internal, "protocol error: the message is marked as compressed, but the call names no grpc-encoding")
	}
	length := int64(binary.BigEndian.Uint32(prefix[1:]))
	if length > codewire.MaxMessageBytes {
		return tooLarge("decoded", length)
	}
	// Reading on to the end of the request spares the client a reset of its stream.
	body, err := io.ReadAll(io.LimitReader(c.request.Body, length+1))
	if err != nil || int64(len(body)) < length {
		return errShort
	}
	if err := proto.Unmarshal(body[:length], message.(proto.Message)); err != nil {
		return codewire.Errorf(codes.Internal, "failed to decode Protobuf message: %v", err)
	}
	return nil
}

// write leaves the message in the buffer, to go out with whatever follows.
func (c *call) write(message any) error {
	length := proto.Size(message.(proto.Message))
	if length > codewire.MaxMessageBytes {
		return tooLarge("encoded", int64(length))
	}
	prefix := binary.BigEndian.AppendUint32(make([]byte, 1, prefixBytes+length), uint32(length))
	frame, err := proto.MarshalOptions{UseCachedSize: true}.MarshalAppend(prefix, message.(proto.Message))
	if err == nil {
		c.answered = true
		_, err = c.response.Write(frame)
	}
	return err
}

func (c *call) flush() error {
	c.answered = true
	return http.NewResponseController(c.response).Flush()
}

func (c *call) SendMsg(message any) error {
	if err := c.write(message); err != nil {
		return err
	}
	return c.flush()
}

// finish sends the status: in trailers or, if nothing has been sent, in the headers.
func (c *call) finish(err error) {
	status, isRefusal := errors.AsType[*codewire.Error](err)
	if err == nil {
		status = &codewire.Error{}
	} else if !isRefusal {
		status = &codewire.Error{Code: codes.Internal, Message: err.Error()}
	}
	header, prefix := c.response.Header(), ""
	if c.answered {
		prefix = http.TrailerPrefix
	}
	header.Set(prefix+"Grpc-Status", strconv.Itoa(int(status.Code)))
	if status.Message != "" {
		header.Set(prefix+"Grpc-Message", percentEncoded(status.Message))
	}
}

func percentEncoded(message string) string {
	var encoded strings.Builder
	for _, b := range []byte(message) {
		if b < ' ' || b > '~' || b == '%' {
			fmt.Fprintf(&encoded, "%%%02X", b)
		} else {
			encoded.WriteByte(b)
		}
	}
	return encoded.String()
}

func (c *call) Context() context.Context     { return c.ctx }
func (c *call) SendHeader(metadata.MD) error { return c.flush() }
func (*call) SetHeader(metadata.MD) error    { return errors.ErrUnsupported }
func (*call) SetTrailer(metadata.MD)         {}
