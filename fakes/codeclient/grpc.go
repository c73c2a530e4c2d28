package codeclient

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"sync/atomic"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/peerproof/peerproof/fakes/caller"
	"github.com/peerproof/peerproof/internal/pipeconn"
	"github.com/peerproof/peerproof/spec/codewire"
	"github.com/peerproof/peerproof/spec/codewire/codepb"
)

// GRPC is one gRPC connection to a host. It is made at first use.
type GRPC struct {
	// Raw makes any call, valid or not. It is recorded like the others.
	Raw codepb.CodeModeHostClient
	// Conn is for a call that Raw cannot express.
	Conn grpc.ClientConnInterface

	close func()
}

// DialGRPC prepares a connection to a URL such as http://127.0.0.1:4000. The schemes
// are http, https, and grpc, which means http. The caller must Close it.
func DialGRPC(address string, options Options) (*GRPC, error) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Hostname() == "" || (parsed.Scheme != "http" && parsed.Scheme != "https" && parsed.Scheme != "grpc") {
		return nil, errors.New("the address of a gRPC host must be a URL such as http://127.0.0.1:4000")
	}
	security, port := insecure.NewCredentials(), "80"
	if parsed.Scheme == "https" {
		security, port = credentials.NewTLS(nil), "443"
	}
	if parsed.Port() != "" {
		port = parsed.Port()
	}
	return newGRPC(net.JoinHostPort(parsed.Hostname(), port), options, grpc.WithTransportCredentials(security))
}

// AttachGRPC speaks gRPC on a host's stdout and stdin. Close closes those that can be closed.
func AttachGRPC(stdout io.Reader, stdin io.Writer, options Options) (*GRPC, error) {
	conn := pipeconn.New(stdout, stdin)
	var dialed atomic.Bool
	client, err := newGRPC("code-mode-host", options, grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(func(context.Context, string) (net.Conn, error) {
			if dialed.Swap(true) {
				return nil, errors.New("the connection on the host's stdin and stdout has ended")
			}
			return conn, nil
		}))
	if err != nil {
		return nil, err
	}
	closeClient := client.close
	client.close = func() {
		// First, since a write to a host that has stopped reading would hold up the client.
		_ = conn.Close()
		closeClient()
	}
	return client, nil
}

func newGRPC(authority string, options Options, dialOptions ...grpc.DialOption) (*GRPC, error) {
	const window = 4 << 20
	recorder := recorder(options)
	conn, err := grpc.NewClient("passthrough:///"+authority, append(dialOptions,
		grpc.WithNoProxy(), grpc.WithIdleTimeout(0), grpc.WithStaticStreamWindowSize(window), grpc.WithStaticConnWindowSize(window),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(codewire.MaxMessageBytes)),
		grpc.WithUnaryInterceptor(recorder.unary), grpc.WithStreamInterceptor(recorder.stream))...)
	if err != nil {
		return nil, err
	}
	return &GRPC{Raw: codepb.NewCodeModeHostClient(conn), Conn: conn, close: func() { _ = conn.Close() }}, nil
}

// Close ends the connection, and with it the sessions.
func (g *GRPC) Close() { g.close() }

// Under makes the gRPC calls that are given the context claim to come from a span.
func Under(ctx context.Context, span caller.Span) context.Context {
	return metadata.AppendToOutgoingContext(ctx, "traceparent", span.Traceparent())
}

// failure turns a status into a refusal, unless it is only the echo of our own context.
func failure(ctx context.Context, err error) error {
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if refusal, isStatus := status.FromError(err); err != nil && isStatus {
		return &codewire.Error{Code: refusal.Code(), Message: refusal.Message()}
	}
	return err
}

// next reads a message that the stream owes.
func next[T any](ctx context.Context, stream grpc.ServerStreamingClient[T], what string) (*T, error) {
	message, err := stream.Recv()
	if errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("the stream ended with no %s", what)
	}
	return message, failure(ctx, err)
}
