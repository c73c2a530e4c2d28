package codefaults

import (
	"os"
	"os/exec"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/peerproof/peerproof/spec/codewire/codepb"
	"github.com/peerproof/peerproof/spec/codewire/framed"
)

func isCancellation(event *codepb.SessionEvent) bool { return event.GetToolCallCancelled() != nil }

// closingFirst holds back each cancellation until the cell has been reported closed.
func closingFirst() hooks {
	var held []proto.Message
	return replacingResponse(func(_ *call, event *codepb.SessionEvent) (passed []proto.Message) {
		if isCancellation(event) {
			held = append(held, event)
			return nil
		}
		passed, held = append([]proto.Message{event}, held...), nil
		return passed
	})
}

// linger outlasts the case, whose keeper ends it.
func linger() *exec.Cmd { return exec.Command("sleep", "3600") }

var teardownFaults = []fault{
	{"teardown/completion-beats-termination", "answers every terminate with terminated", onOutcome(func(_ *call, outcome *codepb.ExecutionOutcome) {
		outcome.Outcome = &codepb.ExecutionOutcome_Terminated{Terminated: &codepb.Empty{}}
	}).onlyFor("Terminate")},
	{"teardown/termination-cancels-tool-calls", "cancels no call", dropping(isCancellation)},
	{"teardown/termination-cancels-tool-calls", "closes the cell and then cancels", closingFirst()},
	{"teardown/completion-cancels-unawaited-calls", "cancels no call", dropping(isCancellation)},
	{"teardown/busy-cell-terminates", "cannot stop a script that catches the interrupt", hooks{request: func(c *call) {
		if execute, ok := c.message.(*codepb.ExecuteRequest); ok {
			c.notes["source"] = execute.GetSource()
		}
		c.stalled = c.method == "Terminate" && strings.Contains(c.notes["source"], "catch")
	}}},
	{"teardown/busy-cell-terminates", "says terminated while the script spins on", onRequest(func(c *call, request *codepb.TerminateRequest) {
		c.ask("Execute", &codepb.ExecuteRequest{SessionId: request.GetSessionId(), ExecutionId: "side", ToolCallId: "side", Source: `yield_control(); for (;;) {}`})
	})},
	{"teardown/host-exits-with-stdin", "outlives its stdin", hooks{exit: func() { _ = linger().Run() }}},
	{"teardown/host-exits-with-stdin", "leaves a worker behind", onRequest(func(*call, *codepb.ExecuteRequest) { must(0, linger().Start()) })},
	{"teardown/closing-a-session-closes-its-cells", "reports no cell closed", dropping(isClosing)},
	{"teardown/closing-a-session-ends-its-observers", "leaves a pending wait hanging", hooks{status: func(c *call) {
		c.stalled = c.method == "Wait" && strings.Contains(c.text, "cancelled")
	}}},
	{"teardown/dropped-execute-terminates-the-cell", "does not notice a dropped execute", outliving("Execute")},
	{"teardown/dropped-stream-ends-the-session", "does not notice a dropped event stream", outliving("OpenSession")},
	{"teardown/dropped-stream-ends-the-session", "does not notice a dropped subscription", outliving("SubscribeToToolCalls")},
	{"teardown/heap-limit-fails-one-cell", "ignores the heap limit", ignoringLimits},
	{"teardown/heap-limit-fails-one-cell", "dies with the greedy cell", onOutcome(func(_ *call, outcome *codepb.ExecutionOutcome) {
		if outcome.GetCompleted().GetErrorText() != "" {
			os.Exit(1)
		}
	})},
}

// cancellingLate holds back each delegate/cancel until a frame of the given type has passed.
func cancellingLate(until string) hooks {
	return hooks{frame: func(r *relay, message framed.Message) (passed []framed.Message) {
		switch message.Type {
		case framed.TypeDelegateCancel:
			r.frames = append(r.frames, message)
			return nil
		case until:
			passed, r.frames = r.frames, nil
		}
		return append([]framed.Message{message}, passed...)
	}}
}

var framedFaults = []fault{
	{"protocol/hello-is-negotiated", "ignores the required capabilities", hooks{frame: func(_ *relay, message framed.Message) []framed.Message {
		message.RequiredCapabilities = nil
		return []framed.Message{message}
	}}},
	{"protocol/notification-holds-back-completion", "does not wait for a notification", hooks{frame: func(r *relay, message framed.Message) []framed.Message {
		// No later cell starts, so that no barrier can overtake the early outcome.
		if message.Type == framed.TypeRequest && r.notes["notified"] != "" {
			return nil
		}
		if message.Type == framed.TypeDelegateRequest && message.Request.Type == framed.SendNotification {
			r.notes["notified"] = message.Request.Text
			delivered := framed.NewResult(framed.Value{Type: framed.NotificationDelivered}, nil)
			writeFrame(r.toHost, framed.Message{Type: framed.TypeDelegateResponse, ID: message.ID, Result: delivered})
		}
		return []framed.Message{message}
	}}},
	{"teardown/termination-cancels-tool-calls", "closes the cell and then cancels, on the framed wire", cancellingLate(framed.TypeCellClosed)},
	{"teardown/termination-cancels-notifications", "answers the terminate and then cancels", cancellingLate(framed.TypeResponse)},
	{"teardown/shutdown-cancels-draining-notifications", "closes the cell and then cancels", cancellingLate(framed.TypeCellClosed)},
}
