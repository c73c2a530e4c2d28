package codefaults

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"github.com/google/uuid"
	"google.golang.org/grpc/codes"

	"github.com/peerproof/peerproof/spec/codewire/codepb"
)

func isClosing(event *codepb.SessionEvent) bool { return event.GetCellClosed() != nil }

// alsoRunning runs a part of each cell as a cell of its own, first.
func alsoRunning(part *regexp.Regexp) hooks {
	return onRequest(func(c *call, request *codepb.ExecuteRequest) {
		c.ask("Execute", &codepb.ExecuteRequest{SessionId: request.GetSessionId(), ExecutionId: uuid.NewString(), ToolCallId: "side", Source: part.FindString(request.GetSource())})
	})
}

var cellFaults = []fault{
	{"protocol/cell-completes-with-its-output", "outputs the last expression", rewriting(`"not output"`, `text("not output")`)},
	{"protocol/cell-completes-with-its-output", "never reports a cell closed", dropping(isClosing)},
	{"protocol/script-error-is-an-outcome", "takes an empty error for none", onOutcome(func(_ *call, outcome *codepb.ExecutionOutcome) {
		if completed := outcome.GetCompleted(); completed != nil && completed.GetErrorText() == "" {
			completed.ErrorText = nil
		}
	})},
	{"protocol/yield-and-resume", "ignores yield_control()", redefining("yield_control", "() => {}")},
	{"protocol/yield-and-resume", "loses the output after a yield", losingOutputOf("Wait")},
	{"protocol/yields-while-a-tool-is-pending", "yields far too late", onExecute(func(request *codepb.ExecuteRequest) { *request.YieldTimeMs *= 15 })},
	{"protocol/yields-while-a-tool-is-pending", "yields as soon as a tool is called", rewriting("await tools.gate()", "await (yield_control(), tools.gate())")},
	{"protocol/zero-yield-time-yields-at-once", "takes 0 for the default", onExecute(func(request *codepb.ExecuteRequest) { request.YieldTimeMs = nil })},
	{"protocol/default-yield-time", "has a far longer default", onExecute(func(request *codepb.ExecuteRequest) {
		request.YieldTimeMs = cmp.Or(request.YieldTimeMs, new(uint64(4000)))
	})},
	{"protocol/session-caps-the-yield-time", "ignores the session's limits", ignoringLimits},
	{"protocol/client-can-yield-an-observation", "ignores YieldObservation", ignoring("YieldObservation")},
	{"protocol/result-waits-to-be-collected", "drops the output of a yield that nobody saw", onOutcome(func(c *call, outcome *codepb.ExecutionOutcome) {
		if c.method == "Wait" {
			outcome.ContentItems = outcome.GetContentItems()[1:]
		}
	})},
	{"protocol/missing-cell-is-an-outcome", "reports a missing cell as a live one", onResponse(func(_ *call, response *codepb.WaitResponse) {
		response.State = &codepb.WaitResponse_LiveCell{LiveCell: response.GetMissingCell()}
	})},
	{"protocol/second-observer-rejected", "keeps a second observer waiting", hooks{status: func(c *call) { c.stalled = c.code == codes.FailedPrecondition }}},
	{"protocol/second-observer-rejected", "does not tell the observer of a termination", dropping(func(response *codepb.WaitResponse) bool {
		return response.GetLiveCell().GetTerminated() != nil
	}).onlyFor("Wait")},
	{"protocol/cancelled-wait-loses-nothing", "gives the output to the cancelled wait", onRequest(func(c *call, request *codepb.CancelWaitRequest) {
		c.ask("YieldObservation", &codepb.YieldObservationRequest{
			SessionId: request.GetSessionId(), Observation: &codepb.YieldObservationRequest_WaitId{WaitId: request.GetWaitId()},
		})
	}).and(dropping(func(response *codepb.WaitResponse) bool { return response.GetLiveCell().GetYielded() != nil }))},
	{"protocol/terminate-returns-the-output", "discards a terminated cell's output", losingOutputOf("Terminate")},

	{"protocol/store-commits-on-completion", "commits each value at once", alsoRunning(regexp.MustCompile(`store\([^)]*\)`))},
	{"protocol/store-commits-on-completion", "commits when a cell is terminated", onRequest(func(c *call, request *codepb.TerminateRequest) {
		c.ask("Execute", &codepb.ExecuteRequest{SessionId: request.GetSessionId(), ExecutionId: "side", ToolCallId: "side", Source: `store("lost", "yes")`})
	})},
	{"protocol/store-commits-on-completion", "has one store for all sessions", onRequest(func(c *call, request *codepb.ExecuteRequest) {
		if strings.Contains(request.GetSource(), "store(") {
			c.notes["session"] = request.GetSessionId()
		}
		request.SessionId = c.notes["session"]
	})},
	{"protocol/store-commits-after-error-and-exit", "discards the values of a cell that throws", rewriting(`store("thrown", 1); throw`, `throw`)},
	{"protocol/store-is-a-snapshot", "writes back every value that a cell has loaded", redefining("load", `(k) => { const v = real(k); store(k, v ?? null); return v }`)},
	{"protocol/store-holds-copies", "keeps the script's own object", before(
		`const kept = {}, {store, load} = globalThis; globalThis.store = (k, v) => store(k, kept[k] = v); globalThis.load = (k) => kept[k] ?? load(k)`)},
}

var ignoringLimits = onRequest(func(_ *call, request *codepb.OpenSessionRequest) { request.CellExecutionLimits = nil })

var callbackFaults = []fault{
	{"protocol/cells-keep-their-own-delegate", "sends every call to the latest cell's delegate", onRequest(func(c *call, request *codepb.ExecuteRequest) {
		c.notes["latest"] = request.GetExecutionId()
	}).and(onResponse(func(c *call, sent *codepb.ToolCall) { sent.ExecutionId = c.notes["latest"] }))},
	{"protocol/tool-call-names-its-tool", "leaves out the namespace", onResponse(func(_ *call, sent *codepb.ToolCall) { sent.ToolName.Namespace = nil })},
	{"protocol/tool-call-names-its-tool", "counts calls from 0", onResponse(func(_ *call, sent *codepb.ToolCall) {
		sent.RuntimeToolCallId = "tool-" + strconv.FormatUint(sent.GetSequence()-1, 10)
	})},
	{"protocol/answers-find-their-calls", "makes one call at a time", before(
		`let last; for (const [name, real] of Object.entries(tools)) tools[name] = (input) => last = Promise.resolve(last).then(() => real(input))`)},
	{"protocol/failed-tool-rejects-with-a-string", "rejects with an Error", redefining("tools.fail", `() => real().catch((message) => { throw new Error(message) })`)},
	{"protocol/tool-names-become-identifiers", "lists a tool under its original name", before(`ALL_TOOLS[0].name = "a-b.c$1"`)},
	{"protocol/pending-calls-are-capped", "ignores the cap", onRequest(func(_ *call, request *codepb.OpenSessionRequest) { request.MaxPendingDelegateCalls = nil })},
	{"protocol/notifications-are-delivered", "gives the execution's id as the call's", onResponse(func(_ *call, event *codepb.SessionEvent) {
		if sent := event.GetNotification(); sent != nil {
			sent.CallId = sent.GetExecutionId()
		}
	})},
	{"protocol/notifications-are-delivered", "drops notifications", redefining("notify", "() => {}")},
}
