package codemode

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/google/uuid"
	"github.com/onsi/gomega/types"
	"google.golang.org/grpc/codes"

	"github.com/peerproof/peerproof/internal/millis"
	"github.com/peerproof/peerproof/spec"
	"github.com/peerproof/peerproof/spec/codewire/codepb"
	"github.com/peerproof/peerproof/suites/internal/harness"
)

// beANewUUID matches each UUID once.
func beANewUUID() types.GomegaMatcher {
	seen := map[string]bool{}
	return harness.Matcher(func(id string) (bool, string, string) {
		fits := uuid.Validate(id) == nil && !seen[id]
		seen[id] = true
		return fits, "a UUID that has not been used before", harness.Show(id)
	})
}

func isClosing(event *codepb.SessionEvent) bool { return event.GetCellClosed() != nil }

var _ = rule("code-mode/protocol/calls-have-uuids-and-sequence", func(ctx context.Context, t *host) {
	r, fresh := t.OpenRaw(ctx, &codepb.OpenSessionRequest{}), beANewUUID()
	calls := r.Subscribe(ctx, &codepb.SubscribeToToolCallsRequest{})
	for range 2 {
		request := r.Request(`await Promise.all([tools.a(), tools.a(), tools.a()])`, "a")
		execution := r.Execute(ctx, request)
		for sequence := uint64(1); sequence <= 3; sequence++ {
			call := nextCall(ctx, calls)
			t.Check(call.GetInvocationId(), fresh, "invocation_id")
			t.Check(call.GetSequence(), harness.Be(sequence), "sequence")
			t.Check([]string{call.GetSessionId(), call.GetExecutionId()}, harness.Be([]string{r.ID, request.GetExecutionId()}), "session_id and execution_id")
			t.Step(r.Complete(ctx, call, "null"), succeed(), "CompleteToolCall")
		}
		t.Step(execution.Reply(ctx), complete(), "a cell whose calls are answered")
		t.Check(r.Events.Expect(ctx, "cell_closed", isClosing).GetCellClosed().GetFinalToolCallSequence(), harness.Be(uint64(3)), "final_tool_call_sequence")
	}
}, overGRPC)

var _ = rule("code-mode/protocol/notifications-keep-their-order", func(ctx context.Context, t *host) {
	const count = 200
	r, fresh := t.OpenRaw(ctx, &codepb.OpenSessionRequest{}), beANewUUID()
	t.Check(r.Run(ctx, r.Request(fmt.Sprintf(`for (let n = 1; n <= %d; n++) notify(n)`, count))), complete(), "a cell whose notifications are not acknowledged")

	var last *codepb.Notification
	for n := 1; n <= count; n++ {
		event := r.Events.Expect(ctx, "a notification", func(event *codepb.SessionEvent) bool { return isClosing(event) || event.GetNotification() != nil })
		if last = event.GetNotification(); last == nil {
			t.Broken(harness.Mismatch(fmt.Sprintf("%d notifications, then cell_closed", count), fmt.Sprintf("cell_closed after %d", n-1)))
		}
		t.Check(last.GetText(), harness.Be(strconv.Itoa(n)), "the text of the next notification")
		t.Check(last.GetNotificationId(), fresh, "notification_id")
	}
	acknowledgement := &codepb.AcknowledgeNotificationRequest{SessionId: r.ID, NotificationId: last.GetNotificationId()}
	t.Check(unary(ctx, t, r.rpc.AcknowledgeNotification, acknowledgement), succeed(), "a late AcknowledgeNotification")
}, overGRPC)

var _ = rule("code-mode/protocol/first-valid-completion-counts", func(ctx context.Context, t *host) {
	r := t.OpenRaw(ctx, &codepb.OpenSessionRequest{})
	calls := r.Subscribe(ctx, &codepb.SubscribeToToolCallsRequest{})
	execution := r.Execute(ctx, r.Request(`text(await tools.a()); text(await tools.a())`, "a"))
	call := nextCall(ctx, calls)

	t.Check(r.Complete(ctx, call, "{"), haveStatus(codes.InvalidArgument), "a completion that is not JSON")
	t.Check(r.Complete(ctx, call, "1"), succeed(), "a valid completion after that")
	t.Check(r.Complete(ctx, call, "2"), succeed(), "a second valid completion")
	t.Step(r.Complete(ctx, nextCall(ctx, calls), "3"), succeed(), "the completion of the next call")
	t.Check(execution.Reply(ctx), complete("1", "3"), "what the script was answered")
}, overGRPC)

var _ = rule("code-mode/protocol/held-result-says-how-long", func(ctx context.Context, t *host) {
	s, since := t.Open(ctx), time.Now()
	c := s.Park(ctx, `store("finished", true)`)
	s.AwaitCommit(ctx, "finished")
	s.Barrier(ctx)
	got := c.Wait(ctx)
	t.Step(got, complete(), "a wait for a cell that has finished")

	if age := time.Since(since); got.HeldFor <= 0 || got.HeldFor > age {
		t.Broken(harness.Mismatch(fmt.Sprintf("the header %s, with a count of nanoseconds that is within the cell's age of %v", codepb.HeldForHeader, age),
			fmt.Sprintf("%d, where 0 stands for no header or no number", got.HeldFor)))
	}
}, overGRPC)

var _ = rule("code-mode/protocol/signals-may-come-early", func(ctx context.Context, t *host) {
	r := t.OpenRaw(ctx, &codepb.OpenSessionRequest{})
	execute := r.Request(hang)
	early := &codepb.YieldObservationRequest{SessionId: r.ID, Observation: &codepb.YieldObservationRequest_ExecutionId{ExecutionId: execute.GetExecutionId()}}
	t.Check(unary(ctx, t, r.rpc.YieldObservation, early), succeed(), "a YieldObservation before its Execute")
	got := r.Run(ctx, execute)
	t.Check(got, yield(), "that Execute")

	wait := r.WaitRequest(got.CellID)
	t.Check(unary(ctx, t, r.rpc.CancelWait, &codepb.CancelWaitRequest{SessionId: r.ID, WaitId: wait.GetWaitId()}), succeed(), "a CancelWait before its Wait")
	t.Check(unary(ctx, t, r.rpc.Wait, wait), haveStatus(codes.Canceled), "that Wait")
}, overGRPC)

var _ = rule("code-mode/protocol/dropped-wait-spares-the-cell", func(ctx context.Context, t *host) {
	r := t.OpenRaw(ctx, &codepb.OpenSessionRequest{})
	cellID := r.Park(ctx)
	waitCtx, drop := context.WithCancel(ctx)
	defer drop()
	// The refusal of one shows that the other has taken hold.
	ended := make(chan error, 2)
	for range cap(ended) {
		go func() {
			_, err := r.rpc.Wait(waitCtx, r.WaitRequest(cellID))
			ended <- refusal(err)
		}()
	}
	_, err := within(ctx, t, t.Wait.Reply, func() (any, error) { return nil, <-ended })
	t.Step(reply{err: err}, beAnError(), "one of two waits at once")
	drop()

	var got reply
	t.Poll(ctx, t.Wait.Reply, func() bool { got = r.Poll(ctx, cellID); return got.err == nil })
	t.Check(got, yield(), "a later Wait")
	// A host may free the observer first, and end the cell a moment later.
	watch := r.WaitRequest(cellID)
	watch.YieldTimeMs = millis.Of(briefYield)
	t.Check(unary(ctx, t, r.rpc.Wait, watch), yield(), "a Wait after that one")
}, overGRPC)

// OpenCatalog starts a session whose revision 1 has the tool a.
func (t *host) OpenCatalog(ctx context.Context) (listTools func(revision *uint64, tools ...string) reply) {
	r := t.OpenRaw(ctx, &codepb.OpenSessionRequest{})
	if !r.Opened.GetSupportsCatalogRevision() {
		t.NotApplicable("the host does not offer catalog revisions, as its opened event says")
	}
	listTools = func(revision *uint64, tools ...string) reply {
		request := r.Request(`text(Object.keys(tools))`, tools...)
		request.CatalogRevision = revision
		return r.Run(ctx, request)
	}
	t.Step(listTools(new(uint64(1)), "a"), complete(`["a"]`), "the tools of a cell that defines revision 1")
	return listTools
}

var _ = rule("code-mode/protocol/catalog-revision-is-reused", func(ctx context.Context, t *host) {
	listTools, one, two := t.OpenCatalog(ctx), new(uint64(1)), new(uint64(2))

	t.Check(listTools(one), complete(`["a"]`), "the tools of revision 1, not sent again")
	t.Check(listTools(one, "a"), complete(`["a"]`), "the tools of revision 1, sent again")
	t.Check(listTools(nil), complete(`[]`), "the tools of a cell with no revision and no tools")
	t.Check(listTools(two, "b"), complete(`["b"]`), "the tools of a new revision 2")
	t.Check(listTools(two), complete(`["b"]`), "the tools of revision 2, not sent again")
}, overGRPC)

var _ = rule("code-mode/protocol/bad-catalog-revision-is-refused", func(ctx context.Context, t *host) {
	listTools, refused := t.OpenCatalog(ctx), haveStatus(codes.FailedPrecondition)

	t.Check(listTools(new(uint64(0)), "a"), refused, "revision 0")
	t.Check(listTools(new(uint64(7))), refused, "an unknown revision with no tools")
	t.Check(listTools(new(uint64(1)), "b"), refused, "a known revision with other tools")
}, overGRPC)

var _ = rule("code-mode/protocol/heartbeats-are-sent", func(ctx context.Context, t *host) {
	second := new(uint64(1))
	r := t.OpenRaw(ctx, &codepb.OpenSessionRequest{HeartbeatIntervalS: second})
	calls := r.Subscribe(ctx, &codepb.SubscribeToToolCallsRequest{HeartbeatIntervalS: second})

	r.Events.Expect(ctx, "a heartbeat event after 1 s", func(event *codepb.SessionEvent) bool { return event.GetHeartbeat() != nil })
	calls.Expect(ctx, "a heartbeat on the subscription after 1 s", func(call *codepb.ToolCall) bool { return call.GetHeartbeat() != nil })
}, overGRPC, harness.Lengthy)

var _ = rule("code-mode/protocol/session-works-from-any-connection", func(ctx context.Context, t *host) {
	r := t.OpenRaw(ctx, &codepb.OpenSessionRequest{})
	cellID := r.Park(ctx)
	r.rpc = t.Dial("#2").Raw

	t.Check(r.Poll(ctx, cellID), yield(), "a Wait on a second connection")
}, harness.Over(spec.GRPCTCP))

var _ = rule("code-mode/protocol/signatures-are-listed", func(ctx context.Context, t *host) {
	r := t.OpenRaw(ctx, &codepb.OpenSessionRequest{})
	if !r.Opened.GetSupportsToolCatalogSignature() {
		t.NotApplicable("the host does not offer tool signatures, as its opened event says")
	}
	request := r.Request(`for (const tool of ALL_TOOLS) text(tool.signature)`, "a", "b")
	request.EnabledTools[0].Signature = "a(): Promise<string>"

	t.Check(r.Run(ctx, request), complete("a(): Promise<string>", "undefined"), "the signatures of a tool that has one and of one that has none")
}, overGRPC)

var _ = rule("code-mode/protocol/tcp-host-ignores-stdin", func(ctx context.Context, t *host) {
	s := t.Open(ctx)
	t.EndStdin()
	// A host that is going to exit gets the chance to.
	t.process.AwaitExit(ctx, t.Wait.Courtesy/4)

	t.Check(s.Run(ctx, `text("alive")`), complete("alive"), "a cell after the end of stdin")
}, harness.Over(spec.GRPCTCP), harness.NeedsLaunch)
