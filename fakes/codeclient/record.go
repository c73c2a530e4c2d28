package codeclient

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	"github.com/peerproof/peerproof/fakes/transcript"
)

// recorder adds the header to each gRPC call, and writes the transcript.
type recorder Options

func (r recorder) withHeader(ctx context.Context) context.Context {
	for name, values := range r.Header {
		for _, value := range values {
			ctx = metadata.AppendToOutgoingContext(ctx, name, value)
		}
	}
	return ctx
}

func (r recorder) message(kind transcript.Kind, method string, message any) {
	const longestShown = 64 << 10
	if r.Transcript == nil {
		return
	}
	shown := "not a Protobuf message"
	if typed, ok := message.(proto.Message); ok && proto.Size(typed) > longestShown {
		shown = fmt.Sprintf("%d bytes", proto.Size(typed))
	} else if ok {
		shown = prototext.MarshalOptions{}.Format(typed)
	}
	r.Transcript.Add(r.Name, kind, fmt.Appendf(nil, "%s {%s}", path.Base(method), shown))
}

// reply records a message or the status that came instead.
func (r recorder) reply(ctx context.Context, method string, message any, err error) error {
	switch refusal := status.Convert(err); {
	case err == nil:
		r.message(transcript.Received, method, message)
	case ctx.Err() != nil:
		r.Transcript.Eventf(r.Name, "we cancel %s", path.Base(method))
	case errors.Is(err, io.EOF):
		r.Transcript.Add(r.Name, transcript.Received, fmt.Appendf(nil, "%s status 0", path.Base(method)))
	default:
		r.Transcript.Add(r.Name, transcript.Received, fmt.Appendf(nil, "%s status %d %q", path.Base(method), refusal.Code(), refusal.Message()))
	}
	return err
}

func (r recorder) unary(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	r.message(transcript.Sent, method, request)
	return r.reply(ctx, method, reply, invoke(r.withHeader(ctx), method, request, reply, conn, options...))
}

func (r recorder) stream(ctx context.Context, description *grpc.StreamDesc, conn *grpc.ClientConn, method string, open grpc.Streamer, options ...grpc.CallOption) (grpc.ClientStream, error) {
	stream, err := open(r.withHeader(ctx), description, conn, method, options...)
	if err != nil {
		return nil, r.reply(ctx, method, nil, err)
	}
	return &recordedStream{ClientStream: stream, ctx: ctx, recorder: r, method: method}, nil
}

type recordedStream struct {
	grpc.ClientStream
	// ctx is the caller's. The stream's own ends with the stream.
	ctx      context.Context
	recorder recorder
	method   string
}

func (s *recordedStream) SendMsg(message any) error {
	s.recorder.message(transcript.Sent, s.method, message)
	return s.ClientStream.SendMsg(message)
}

func (s *recordedStream) RecvMsg(message any) error {
	return s.recorder.reply(s.ctx, s.method, message, s.ClientStream.RecvMsg(message))
}
