// Package grpchost serves sessions over gRPC.
package grpchost

import (
	"cmp"
	"context"
	"math"
	"sync"
	"time"

	"github.com/google/uuid"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"

	"github.com/peerproof/peerproof/reference/codemode/internal/cells"
	"github.com/peerproof/peerproof/reference/codemode/internal/queue"
	"github.com/peerproof/peerproof/spec/codewire"
	"github.com/peerproof/peerproof/spec/codewire/codepb"
)

// Service is the methods of the gRPC service. A session's id works on any connection.
type Service struct {
	codepb.UnsafeCodeModeHostServer

	runtime *cells.Runtime
	tracer  trace.Tracer

	mu       sync.Mutex
	sessions map[string]*session
}

// New makes the service.
func New(runtime *cells.Runtime, tracer trace.Tracer) *Service {
	return &Service{runtime: runtime, tracer: tracer, sessions: map[string]*session{}}
}

type session struct {
	id     string
	tracer trace.Tracer
	cells  *cells.Session
	events queue.Queue[*codepb.SessionEvent]
	// closing is closed when the session begins to end.
	closing chan struct{}
	end     func()

	// mu is taken before the lock of the cells, never after it.
	mu sync.Mutex
	observations
	catalog catalog

	router router
}

// startSpan makes a child of the caller's traceparent.
//
//nolint:spancheck // The caller ends it.
func (s *Service) startSpan(ctx context.Context, method string, attributes ...attribute.KeyValue) trace.Span {
	ctx = propagation.TraceContext{}.Extract(ctx, propagation.HeaderCarrier(callOf(ctx).request.Header))
	_, span := s.tracer.Start(ctx, "code_mode_host.grpc."+method, trace.WithSpanKind(trace.SpanKindServer), trace.WithAttributes(attributes...))
	return span
}

func (s *Service) find(id string) (*session, error) {
	id, err := parseUUID("session ID", id)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if found := s.sessions[id]; found != nil {
		return found, nil
	}
	return nil, codewire.Errorf(codes.NotFound, "unknown code-mode session %s", id)
}

// OpenSession holds the session open for as long as the client reads its events.
func (s *Service) OpenSession(request *codepb.OpenSessionRequest, stream grpc.ServerStreamingServer[codepb.SessionEvent]) error {
	span := s.startSpan(stream.Context(), "open_session")
	opened, err := s.open(request)
	if span.End(); err != nil {
		return err
	}
	defer opened.end()
	heartbeat := &codepb.SessionEvent{Event: &codepb.SessionEvent_Heartbeat{Heartbeat: &codepb.Empty{}}}
	return pump(stream.Context(), &opened.events, request.GetHeartbeatIntervalS(), heartbeat)
}

func (s *Service) open(request *codepb.OpenSessionRequest) (*session, error) {
	options, err := sessionOptions(request)
	if err != nil {
		return nil, err
	}
	opened := &session{id: uuid.NewString(), tracer: s.tracer, cells: s.runtime.Open(options), closing: make(chan struct{})}
	opened.end = sync.OnceFunc(func() {
		s.mu.Lock()
		delete(s.sessions, opened.id)
		s.mu.Unlock()
		close(opened.closing)
		// Our callbacks end as soon as they are cancelled, so this is brief.
		_ = opened.cells.Shutdown(context.Background())
		opened.router.close()
		opened.events.Close()
	})
	greeting := &codepb.SessionOpened{SessionId: opened.id, SupportsCatalogRevision: true, SupportsToolCatalogSignature: true}
	if options.Truncate {
		greeting.OutputTruncation = request.OutputTruncation
	}
	opened.events.Put(&codepb.SessionEvent{Event: &codepb.SessionEvent_Opened{Opened: greeting}}, 0)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sessions[opened.id] = opened
	return opened, nil
}

// pump sends what is queued, and any heartbeats, until the queue or the call ends.
func pump[T any](ctx context.Context, messages *queue.Queue[T], heartbeatSeconds uint64, heartbeat T) error {
	if heartbeatSeconds > 0 {
		ticker := time.NewTicker(time.Duration(min(heartbeatSeconds, math.MaxInt32)) * time.Second)
		defer ticker.Stop()
		go func() {
			for {
				select {
				case <-ticker.C:
					messages.AwaitRoom(ctx)
					messages.Put(heartbeat, 0)
				case <-ctx.Done():
					return
				}
			}
		}()
	}
	c := callOf(ctx)
	for ctx.Err() == nil {
		batch := messages.Take(ctx)
		if len(batch) == 0 {
			break
		}
		for _, message := range batch {
			if err := c.write(message); err != nil {
				return err
			}
		}
		if err := c.flush(); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

// CloseSession answers once every cell is closed.
func (s *Service) CloseSession(ctx context.Context, request *codepb.CloseSessionRequest) (*codepb.Empty, error) {
	found, err := s.find(request.GetSessionId())
	if err != nil {
		return nil, err
	}
	defer s.startSpan(ctx, "close_session", attribute.String("session.id", found.id)).End()
	found.end()
	return &codepb.Empty{}, nil
}

// AcknowledgeNotification changes nothing: over gRPC a cell does not wait for it.
func (s *Service) AcknowledgeNotification(_ context.Context, request *codepb.AcknowledgeNotificationRequest) (*codepb.Empty, error) {
	_, unknown := s.find(request.GetSessionId())
	_, malformed := parseUUID("notification ID", request.GetNotificationId())
	return &codepb.Empty{}, cmp.Or(unknown, malformed)
}

// GetProcessMetrics is refused, as Codex refuses it.
func (*Service) GetProcessMetrics(context.Context, *codepb.Empty) (*codepb.GetProcessMetricsResponse, error) {
	return nil, codewire.Errorf(codes.Unimplemented, "process metrics are unsupported")
}
