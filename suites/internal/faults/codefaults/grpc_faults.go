package codefaults

import (
	"cmp"
	"io"
	"net/http"
	"os"
	"strconv"
	"time"

	"github.com/google/uuid"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"

	"github.com/peerproof/peerproof/spec/codewire/codepb"
)

var grpcFaults = []fault{
	{"protocol/calls-have-uuids-and-sequence", "uses a call's number as its invocation id", onResponse(func(_ *call, sent *codepb.ToolCall) {
		sent.InvocationId = sent.GetRuntimeToolCallId()
	})},
	{"protocol/calls-have-uuids-and-sequence", "leaves out the final sequence", onResponse(func(_ *call, event *codepb.SessionEvent) {
		if isClosing(event) {
			event.GetCellClosed().FinalToolCallSequence = 0
		}
	})},
	{"protocol/notifications-keep-their-order", "swaps two notifications", redefining("notify", "(n) => real(n === 7 ? 8 : n === 8 ? 7 : n)")},
	{"protocol/notifications-keep-their-order", "drops the last notifications of a cell", redefining("notify", "(n) => n > 128 || real(n)")},
	{"protocol/first-valid-completion-counts", "refuses a second completion", onRequest(func(c *call, request *codepb.CompleteToolCallRequest) {
		if string(request.GetSucceeded().GetOutputJson()) == "2" {
			c.answered, c.code = true, codes.NotFound
		}
	})},
	{"protocol/subscriptions-filter-tools", "ignores a subscription's filter", onRequest(func(_ *call, request *codepb.SubscribeToToolCallsRequest) { request.ToolNames = nil })},
	{"protocol/call-goes-to-one-subscription", "sends each call twice", replacingResponse(func(_ *call, sent *codepb.ToolCall) []proto.Message {
		return []proto.Message{sent, sent}
	})},
	{"protocol/subscriptions-take-turns", "uses only the first subscription", onRequest(func(c *call, request *codepb.SubscribeToToolCallsRequest) {
		if c.notes["subscribed"] != "" {
			request.ToolNames = []*codepb.ToolName{{Name: "no tool"}}
		}
		c.notes["subscribed"] = request.GetSessionId()
	})},
	{"protocol/held-result-says-how-long", "sends no header", hooks{headers: func(header http.Header) { header.Del(codepb.HeldForHeader) }}},
	{"protocol/held-result-says-how-long", "gives the time of day", hooks{headers: func(header http.Header) {
		header.Set(codepb.HeldForHeader, strconv.FormatInt(time.Now().UnixNano(), 10))
	}}},
	{"protocol/signals-may-come-early", "forgets an early CancelWait", ignoring("CancelWait")},
	{"protocol/dropped-wait-spares-the-cell", "terminates the cell of a dropped wait", hooks{dropped: func(c *call) {
		if wait, ok := c.message.(*codepb.WaitRequest); ok {
			c.ask("Terminate", &codepb.TerminateRequest{SessionId: wait.GetSessionId(), CellId: wait.GetCellId()})
		}
	}}},
	{"protocol/dropped-wait-spares-the-cell", "keeps a dropped wait as the observer", outliving("Wait")},
	{"protocol/catalog-revision-is-reused", "gives the catalog to a cell with no revision", onExecute(func(request *codepb.ExecuteRequest) {
		request.CatalogRevision = new(cmp.Or(request.GetCatalogRevision(), 1))
	})},
	{"protocol/bad-catalog-revision-is-refused", "ignores revisions", onExecute(func(request *codepb.ExecuteRequest) { request.CatalogRevision = nil })},
	{"protocol/signatures-are-listed", "drops signatures", before(`for (const tool of ALL_TOOLS) delete tool.signature`)},
	{"protocol/tcp-host-ignores-stdin", "exits with its stdin on TCP too", onExecute(func(*codepb.ExecuteRequest) {
		// Reading here, and not in the background, means that no cell can get in before the exit.
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(0)
	})},
	{"protocol/heartbeats-are-sent", "sends none on a subscription", dropping(func(sent *codepb.ToolCall) bool { return sent.GetHeartbeat() != nil })},
	{"protocol/invalid-request-is-refused", "takes a tool with no kind for a function", onExecute(func(request *codepb.ExecuteRequest) {
		for _, tool := range request.GetEnabledTools() {
			tool.Kind = codepb.ToolKind_TOOL_KIND_FUNCTION
		}
	})},
	{"protocol/unknown-session-is-not-found", "calls an unknown session an internal error", restating(codes.NotFound, codes.Internal)},
	{"protocol/unknown-session-is-not-found", "keeps a closed session", ignoring("CloseSession")},
	{"protocol/reused-id-is-refused", "does not remember wait ids", onRequest(func(_ *call, request *codepb.WaitRequest) { request.WaitId = uuid.NewString() })},
	{"protocol/large-messages-are-carried", "has gRPC's usual limit", hooks{request: func(c *call) {
		if proto.Size(c.message) > 4<<20 {
			c.answered, c.code, c.text = true, codes.ResourceExhausted, "received message larger than max"
		}
	}}},
	{"protocol/bad-message-harms-nothing", "exits on a message that it cannot decode", hooks{status: func(c *call) {
		if c.code == codes.Internal {
			os.Exit(1)
		}
	}}},
	{"protocol/session-works-from-any-connection", "ties a session to its connection", hooks{request: func(c *call) {
		if c.notes["owner"] = cmp.Or(c.notes["owner"], c.client); c.notes["owner"] != c.client {
			c.answered, c.code = true, codes.NotFound
		}
	}}},
}

// outliving does not notice that the client has cancelled a call of the method.
func outliving(method string) hooks {
	return hooks{request: func(c *call) { c.outlivesClient = c.method == method }}
}
