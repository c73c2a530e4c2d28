package grpchost

import (
	"context"
	"fmt"
	"log"

	"github.com/google/uuid"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
	"google.golang.org/protobuf/proto"

	"github.com/peerproof/peerproof/spec/codewire"
	"github.com/peerproof/peerproof/spec/codewire/codepb"
)

// execution puts one cell's callbacks on the session's streams.
type execution struct {
	session *session
	id      string
	span    trace.SpanContext
	// sent is the sequence number of the latest tool call.
	sent uint64
}

func (*execution) Started(string) {}

func (e *execution) Closed(cellID string) {
	closed := &codepb.CellClosed{ExecutionId: e.id, CellId: cellID, FinalToolCallSequence: e.sent}
	e.session.events.Put(&codepb.SessionEvent{Event: &codepb.SessionEvent_CellClosed{CellClosed: closed}}, 0)
}

func (e *execution) Notify(ctx context.Context, notification codewire.Notification) func() {
	event := &codepb.SessionEvent{Event: &codepb.SessionEvent_Notification{Notification: &codepb.Notification{
		NotificationId: uuid.NewString(), ExecutionId: e.id, CellId: notification.CellID, CallId: notification.CallID, Text: notification.Text,
	}}}
	size := proto.Size(event)
	if size > codewire.MaxMessageBytes {
		log.Printf("code-mode-host: dropped a notification of %d bytes; the limit is %d", size, codewire.MaxMessageBytes)
		return nil
	}
	e.session.events.AwaitRoom(ctx)
	e.session.events.Put(event, size)
	return nil
}

func (e *execution) Call(ctx context.Context, call codewire.ToolCall) func() (codewire.ToolResult, error) {
	ctx, span := e.session.tracer.Start(trace.ContextWithSpanContext(ctx, e.span), "code_mode.runtime.invoke_tool",
		trace.WithAttributes(attribute.String("cell.id", call.CellID), attribute.String("runtime_tool_call_id", call.ID), attribute.String("tool_name", call.Tool.Name)))
	message := &codepb.ToolCall{
		SessionId: e.session.id, ExecutionId: e.id, CellId: call.CellID, InvocationId: uuid.NewString(), RuntimeToolCallId: call.ID,
		ToolName: codepb.NewToolName(call.Tool), ToolKind: codepb.NewToolKind(call.Kind), InputJson: call.Input, Sequence: e.sent + 1,
	}
	if span.IsRecording() {
		carrier := propagation.MapCarrier{}
		propagation.TraceContext{}.Inject(ctx, carrier)
		message.Traceparent = new(carrier.Get("traceparent"))
	}
	id := message.GetInvocationId()
	sent, err := e.send(ctx, message)
	return func() (codewire.ToolResult, error) {
		defer span.End()
		if err != nil {
			return codewire.ToolResult{}, err
		}
		select {
		case given := <-sent.answer:
			return given.result, given.err
		case <-ctx.Done():
			e.cancel(id)
			return codewire.ToolResult{}, ctx.Err()
		}
	}
}

func (e *execution) send(ctx context.Context, message *codepb.ToolCall) (*invocation, error) {
	size := proto.Size(message)
	if size > codewire.MaxMessageBytes {
		return nil, fmt.Errorf("code-mode tool invocation exceeds the %d-byte gRPC message limit", codewire.MaxMessageBytes)
	}
	call, err := e.session.router.route(message.GetInvocationId(), message.GetToolName().Decode())
	if err != nil {
		return nil, err
	}
	call.to.calls.AwaitRoom(ctx)
	call.to.calls.Put(message, size)
	e.sent++
	return call, nil
}

func (e *execution) cancel(id string) {
	if unanswered, _ := e.session.router.retire(id); unanswered != nil {
		cancelled := &codepb.ToolCallCancelled{InvocationId: id}
		e.session.events.Put(&codepb.SessionEvent{Event: &codepb.SessionEvent_ToolCallCancelled{ToolCallCancelled: cancelled}}, 0)
	}
}
