package codemode

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/google/uuid"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/peerproof/peerproof/fakes/codeclient"
	"github.com/peerproof/peerproof/fakes/transcript"
	"github.com/peerproof/peerproof/internal/text"
	"github.com/peerproof/peerproof/spec"
	"github.com/peerproof/peerproof/spec/codewire"
	"github.com/peerproof/peerproof/spec/codewire/codepb"
	"github.com/peerproof/peerproof/spec/codewire/framed"
	"github.com/peerproof/peerproof/suites/internal/harness"
)

var _ = rule("code-mode/protocol/invalid-request-is-refused", func(ctx context.Context, t *host) {
	r, invalid := t.OpenRaw(ctx, &codepb.OpenSessionRequest{}), haveStatus(codes.InvalidArgument)
	for _, mistake := range []struct {
		what string
		make func(*codepb.ExecuteRequest)
	}{
		{"no session_id", func(e *codepb.ExecuteRequest) { e.SessionId = "" }},
		{"no execution_id", func(e *codepb.ExecuteRequest) { e.ExecutionId = "" }},
		{"an execution_id of 257 bytes", func(e *codepb.ExecuteRequest) { e.ExecutionId = strings.Repeat("e", 257) }},
		{"no tool_call_id", func(e *codepb.ExecuteRequest) { e.ToolCallId = "" }},
		{"a tool that has no name", func(e *codepb.ExecuteRequest) { e.EnabledTools[0].Name = "" }},
		{"a tool that has no tool_name", func(e *codepb.ExecuteRequest) { e.EnabledTools[0].ToolName = nil }},
		{"a tool that has no kind", func(e *codepb.ExecuteRequest) { e.EnabledTools[0].Kind = 0 }},
		{"an input schema that is not JSON", func(e *codepb.ExecuteRequest) { e.EnabledTools[0].InputSchemaJson = []byte("{") }},
	} {
		request := r.Request(``, "a")
		mistake.make(request)
		t.Check(r.Run(ctx, request), invalid, "an Execute with "+mistake.what)
	}
	t.Check(unary(ctx, t, r.rpc.YieldObservation, &codepb.YieldObservationRequest{SessionId: r.ID}), invalid, "a YieldObservation that names nothing")
	t.Check(r.Complete(ctx, &codepb.ToolCall{InvocationId: "first"}, "1"), invalid, "a completion whose invocation_id is no UUID")
	_, err := openStream(ctx, t, r.rpc.OpenSession, &codepb.OpenSessionRequest{OutputTruncation: codepb.OutputTruncation(99).Enum()}).Next(ctx)
	t.Check(reply{err: err}, invalid, "an OpenSession with an unknown truncation mode")
	r.ExpectAlive(ctx, "those requests")
}, overGRPC)

var _ = rule("code-mode/protocol/unknown-session-is-not-found", func(ctx context.Context, t *host) {
	r := t.OpenRaw(ctx, &codepb.OpenSessionRequest{})
	t.Step(unary(ctx, t, r.rpc.CloseSession, &codepb.CloseSessionRequest{SessionId: r.ID}), succeed(), "CloseSession")

	for _, what := range []string{"a closed session", "a session that never existed"} {
		t.Check(r.Run(ctx, r.Request(``)), haveStatus(codes.NotFound), "an Execute in "+what)
		t.Check(r.Poll(ctx, "1"), haveStatus(codes.NotFound), "a Wait in "+what)
		r.ID = uuid.NewString()
	}
}, overGRPC)

var _ = rule("code-mode/protocol/reused-id-is-refused", func(ctx context.Context, t *host) {
	r := t.OpenRaw(ctx, &codepb.OpenSessionRequest{})
	execute, wait := r.Request(``), r.WaitRequest(r.Park(ctx))
	wait.YieldTimeMs = 0
	t.Step(r.Run(ctx, execute), complete(), "an Execute")
	t.Step(unary(ctx, t, r.rpc.Wait, wait), yield(), "a Wait")

	t.Check(r.Run(ctx, execute), haveStatus(codes.AlreadyExists), "the same Execute again")
	t.Check(unary(ctx, t, r.rpc.Wait, wait), haveStatus(codes.AlreadyExists), "the same Wait again")
}, overGRPC)

var _ = rule("code-mode/protocol/large-messages-are-carried", func(ctx context.Context, t *host) {
	// Three bytes a character keep this cheap for a slow engine.
	const length, largeJS = "1500000", `"€".repeat(1500000)`
	s, large := t.Open(ctx), strings.Repeat("€", 1_500_000)
	s.patience = t.Wait.Bulk

	t.Check(s.Run(ctx, `text("read") // `+large), complete("read"), "a cell whose source has 4.5 MB")
	t.Check(s.Run(ctx, `text((await tools.echo(`+largeJS+`)).length)`), complete(length), "a cell that sends a tool 4.5 MB, and prints the length of the echo")
	t.Check(s.Run(ctx, `text(`+largeJS+`)`), complete(large), "a cell whose output has 4.5 MB")
}, overAWire)

var _ = rule("code-mode/protocol/bad-message-harms-nothing", func(ctx context.Context, t *host) {
	r := t.OpenRaw(ctx, &codepb.OpenSessionRequest{})
	cellID := r.Park(ctx)
	send := func(method string, firstField []byte) reply {
		_, err := within(ctx, t, t.Wait.Bulk, func() (any, error) {
			return nil, t.grpc.Conn.Invoke(ctx, method, wrapperspb.Bytes(firstField), &codepb.Empty{})
		})
		return reply{err: refusal(err)}
	}

	t.Check(send(codepb.CodeModeHost_Wait_FullMethodName, make([]byte, codewire.MaxMessageBytes)), haveStatus(codes.OutOfRange, codes.ResourceExhausted), "a message just over 64 MiB")
	t.Check(send(codepb.CodeModeHost_Wait_FullMethodName, []byte{0xff}), haveStatus(codes.Internal), "a string field that is not UTF-8")
	t.Check(send(codepb.CodeModeHost_Wait_FullMethodName+"Longer", nil), haveStatus(codes.Unimplemented), "an unknown method")
	t.Check(r.Poll(ctx, cellID), yield(), "a cell of the session, after those messages")
}, overGRPC)

var _ = rule("code-mode/protocol/hello-is-negotiated", func(ctx context.Context, t *host) {
	const unknown = "no-such-capability"
	for _, exchange := range []struct{ versions, required, optional, answer string }{
		{`[1,99]`, `[]`, `["` + unknown + `"]`, `{"type":"connection/ready","selectedVersion":1,"capabilities":[]}`},
		{`[99]`, `[]`, `[]`, `{"type":"connection/rejected","reason":{"type":"noCompatibleVersion","supportedVersions":[1]}}`},
		{`[1]`, `["` + unknown + `"]`, `[]`, `{"type":"connection/rejected","reason":{"type":"missingRequiredCapability","capability":"` + unknown + `"}}`},
	} {
		t.launch(ctx)
		hello := fmt.Appendf(nil, `{"type":"connection/hello","supportedVersions":%s,"requiredCapabilities":%s,"optionalCapabilities":%s}`,
			exchange.versions, exchange.required, exchange.optional)
		t.Transcript.Add("", transcript.Sent, hello)
		_, _ = t.process.Stdin.Write(framed.Frame(hello)) // A host that has gone gives no answer.
		stdout := t.process.Stdout
		answer, err := within(ctx, t, t.Wait.Start, func() ([]byte, error) { return framed.Read(stdout) })
		if err != nil {
			t.Broken(harness.Mismatch(exchange.answer, "no answer to the hello: "+err.Error()))
		}
		if t.Transcript.Add("", transcript.Received, answer); !harness.HasJSON(answer, exchange.answer) {
			t.Broken(harness.Mismatch(exchange.answer, text.Clip(answer, 400)))
		}
	}
}, harness.Over(spec.Framed))

// NeedYieldCapability ends the case if a framed host has not agreed to early yields.
func (t *host) NeedYieldCapability() {
	if client, isFramed := t.client.(*codeclient.Framed); isFramed && !slices.Contains(client.Capabilities, framed.CapabilityYield) {
		t.NotApplicable("the host lacks the capability %s", framed.CapabilityYield)
	}
}
