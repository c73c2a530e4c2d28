package execserver

import (
	"context"
	"slices"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/log"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/peerproof/peerproof/internal/text"
	"github.com/peerproof/peerproof/spec/execwire"
	"github.com/peerproof/peerproof/spec/jsonrpc"
)

// Everything that the server exports is made in this file, from fixed names and
// checked ids. Nothing here takes a command, a path, a process id or an error's text.

const scope = "github.com/peerproof/peerproof/reference/execserver"

var validToolCallID = text.Pattern(`^[A-Za-z0-9_.:-]{1,256}$`)

var knownMethods = []string{"CONNECT", "DELETE", "GET", "HEAD", "OPTIONS", "PATCH", "POST", "PUT", "TRACE"}

// telemetry has a nil tracer or logger for a signal that is off.
type telemetry struct {
	tracer trace.Tracer
	logger log.Logger
}

func newTelemetry(tracers trace.TracerProvider, loggers log.LoggerProvider) telemetry {
	var t telemetry
	if tracers != nil {
		t.tracer = tracers.Tracer(scope)
	}
	if loggers != nil {
		t.logger = loggers.Logger(scope)
	}
	return t
}

// callerContext carries the client's span if its traceparent is valid, and no other.
func callerContext(ctx context.Context, parent *jsonrpc.Trace) context.Context {
	ctx = trace.ContextWithSpanContext(ctx, trace.SpanContext{})
	if parent == nil {
		return ctx
	}
	return propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{"traceparent": parent.Parent, "tracestate": parent.State})
}

// startSpan without a tracer hides the caller's span, or logs would claim its id.
func (t telemetry) startSpan(caller context.Context, name string, options ...trace.SpanStartOption) (context.Context, trace.Span) {
	if t.tracer == nil {
		ctx := trace.ContextWithSpanContext(caller, trace.SpanContext{})
		return ctx, trace.SpanFromContext(ctx)
	}
	return t.tracer.Start(caller, name, options...) //nolint:spancheck // The caller ends it.
}

func (t telemetry) startRequest(caller context.Context, method string) (context.Context, func(error)) {
	ctx, span := t.startSpan(caller, method, trace.WithSpanKind(trace.SpanKindServer))
	return ctx, func(err error) {
		result := "success"
		if err != nil && ctx.Err() != nil {
			result = "disconnected"
		} else if err != nil {
			result = "error"
		}
		span.SetAttributes(attribute.String("method", method), attribute.String("result", result))
		span.End()
	}
}

// launch is the identity of one process/start, which its later events keep.
type launch struct {
	telemetry
	caller    trace.SpanContext
	identity  []attribute.KeyValue
	sandboxed bool
	// ctx holds the span of the process, once it has started.
	ctx context.Context
}

func (t telemetry) newLaunch(caller context.Context, over link, metadata *execwire.Metadata) *launch {
	l := &launch{telemetry: t, caller: trace.SpanContextFromContext(caller)}
	add := func(key, value string) { l.identity = append(l.identity, attribute.String(key, value)) }
	if relayed, ok := over.(relayLink); ok {
		add(execwire.AttrEnvironmentID, relayed.EnvironmentID)
		add(execwire.AttrRegistrationID, relayed.RegistrationID)
	}
	if l.caller.IsValid() {
		add(execwire.AttrLaunchTraceID, l.caller.TraceID().String())
		add(execwire.AttrLaunchSpanID, l.caller.SpanID().String())
	}
	if metadata != nil && metadata.ThreadID != nil {
		add(execwire.AttrConversationID, *metadata.ThreadID)
	}
	if metadata != nil && metadata.ToolCallID != nil && validToolCallID().MatchString(*metadata.ToolCallID) {
		add(execwire.AttrToolCallID, *metadata.ToolCallID)
	}
	return l
}

func (l *launch) spawnFailed(request context.Context) { l.emit(request, execwire.EventSpawnFailed) }

// started opens the process's span beside the request's, which it outlives.
func (l *launch) started(request context.Context) {
	l.emit(request, execwire.EventProcessStart)
	l.ctx, _ = l.startSpan(trace.ContextWithSpanContext(context.Background(), l.caller), execwire.SpanProcess)
}

func (l *launch) denied() {
	l.emit(l.ctx, execwire.EventSandboxDenied, attribute.String(execwire.AttrReason, "inferred_denial"))
}

// decided takes from a request only its destination and method. Its reason is one of
// ours, or the one that the client gave for the record.
func (l *launch) decided(d execwire.PolicyDecision) {
	if !slices.Contains(knownMethods, d.Method) {
		d.Method = "_OTHER" // It is the child's own text.
	}
	l.log(l.ctx, execwire.EventPolicyDecision,
		attribute.String("event.timestamp", d.Timestamp), attribute.String("network.policy.scope", d.Scope),
		attribute.String("network.policy.decision", d.Decision), attribute.String("network.policy.source", d.Source),
		attribute.String("network.policy.reason", d.Reason), attribute.Bool("network.policy.override", d.PolicyOverride),
		attribute.String("network.transport.protocol", d.Protocol), attribute.String("server.address", d.Host),
		attribute.Int("server.port", int(d.Port)), attribute.String("http.request.method", d.Method),
		attribute.String("client.address", d.Client))
}

func (l *launch) exited(code int, terminationRequested bool) {
	l.emit(l.ctx, execwire.EventProcessExit,
		attribute.Int(execwire.AttrExitCode, code),
		attribute.Bool(execwire.AttrTerminationRequested, terminationRequested))
	result := "success"
	if terminationRequested {
		result = "terminated"
	} else if code != 0 {
		result = "error"
	}
	span := trace.SpanFromContext(l.ctx)
	span.SetAttributes(attribute.String("result", result))
	span.End()
}

// emit logs an event of the process itself.
func (l *launch) emit(ctx context.Context, event string, outcome ...attribute.KeyValue) {
	sandboxType := "None"
	if l.sandboxed {
		sandboxType = "LinuxSeccomp"
	}
	l.log(ctx, event, append(outcome, attribute.String(execwire.AttrSandboxType, sandboxType))...)
}

func (l *launch) log(ctx context.Context, event string, outcome ...attribute.KeyValue) {
	if l.logger == nil {
		return
	}
	var record log.Record
	record.SetTimestamp(time.Now())
	record.SetEventName(event)
	record.SetSeverity(log.SeverityInfo)
	record.SetSeverityText("INFO")
	record.AddAttributes(attribute.String(execwire.AttrEventName, event))
	record.AddAttributes(l.identity...)
	record.AddAttributes(outcome...)
	l.logger.Emit(context.WithoutCancel(ctx), record)
}
