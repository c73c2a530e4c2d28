package appclient

import (
	"context"
	"fmt"
	"syscall"
	"time"

	"github.com/peerproof/peerproof/fakes/appserver"
	"github.com/peerproof/peerproof/fakes/script"
	"github.com/peerproof/peerproof/spec/adapterwire"
	"github.com/peerproof/peerproof/suites/internal/harness"
)

// StopTime is how long a call may take to return once it has to stop its server.
func (t *client) StopTime() time.Duration { return t.Timing(longestStop) + t.Wait.Courtesy }

// Deadline is one that falls well after the turn has begun. It times a plain call, since
// clients and machines differ a hundredfold in how soon they get there.
func (t *client) Deadline(ctx context.Context) option {
	began := time.Now()
	t.Call(ctx, appserver.Script{}).Sent(ctx, "turn/start")
	return timeout(t.Wait.Courtesy*3/2 + 4*time.Since(began))
}

// TimesOut waits for a call that was given a [client.Deadline] to return.
func (c *call) TimesOut(ctx context.Context) adapterwire.Done {
	deadline := c.began.Add(time.Duration(c.run.TimeoutMs) * time.Millisecond)
	done := c.Returns(ctx, time.Until(deadline).Round(time.Millisecond)+c.StopTime(),
		fmt.Sprintf("an error within %v of the deadline", c.StopTime()))
	// Timers may fire a little early.
	if time.Until(deadline) > c.Wait.Courtesy/10 {
		c.Unmet("the call ended before its deadline: %s", describe(done))
	}
	return done
}

var _ = rule("app-client/teardown/deadline-stops-the-group-gracefully", func(ctx context.Context, t *client) {
	s := wedged(turn(stubborn, watched, hang))
	s.Stopping = script.Steps{script.Sleep{For: 50 * time.Millisecond}}
	call := t.Call(ctx, s, t.Deadline(ctx), longGrace)
	members := call.Watch(ctx)

	call.ExpectError(call.TimesOut(ctx), "")
	call.ExpectAllGone(ctx, members)
	if _, got := call.signalled(); !got || call.Journal().Of(appserver.Exited) == nil {
		call.Fails("SIGTERM, and 50 ms for the server to exit by itself", "it was killed first")
	}
}, harness.Lengthy)

var _ = rule("app-client/teardown/deadline-bounds-a-stalled-tool", func(ctx context.Context, t *client) {
	call := t.Call(ctx, turn(appserver.Tool{Name: toolName}), t.Deadline(ctx), toolGives(nil))
	call.Reach(ctx, "the start of the tool", call.toolRuns)

	call.ExpectError(call.TimesOut(ctx), "")
}, harness.Lengthy)

var _ = rule("app-client/teardown/cancel-escalates", func(ctx context.Context, t *client) {
	call := t.Call(ctx, deaf(on("initialize", watched)), longGrace)
	members := call.Watch(ctx)
	reason := call.Cancel()

	done := call.Returns(ctx, t.StopTime(), "the cancelled call to return")
	call.ExpectAllGone(ctx, members)
	if _, got := call.signalled(); !got {
		call.Fails("SIGTERM before SIGKILL", "the server was killed without having got SIGTERM")
	}
	call.ExpectToken(done, reason, "the caller's reason")
}, harness.Lengthy)

var _ = rule("app-client/teardown/cancel-does-not-wait-for-the-turn", func(ctx context.Context, t *client) {
	s := turn(appserver.Say{Text: "half"}, watched, hang)
	s.On = on("turn/interrupt", script.Reply{Result: `{}`}).On
	call := t.Call(ctx, s)
	call.Watch(ctx)
	call.Cancel()

	call.ExpectError(call.Returns(ctx, t.StopTime(), "the cancelled call to return"), "")
})

var _ = rule("app-client/teardown/early-exit-returns-promptly", func(ctx context.Context, t *client) {
	holder := appserver.Spawn{Name: "a descendant", Streams: true}
	for _, s := range []situation{
		{"the server exits in place of answering initialize", on("initialize", watched, appserver.Exit{Code: 1})},
		{"the server exits with status 0 in the turn", turn(appserver.Say{Text: "half"}, watched, appserver.Exit{})},
		{"the server exits in the turn, and a descendant holds its pipes open", turn(holder, watched, appserver.Exit{Code: 1})},
	} {
		call := t.Call(ctx, s.script, when(s.name))
		call.Watch(ctx)
		call.ExpectError(call.Returns(ctx, t.Wait.Reply, "an error, long before the deadline"), "")
	}
})

var _ = rule("app-client/teardown/closed-stdout-ends-the-call", func(ctx context.Context, t *client) {
	call := t.Call(ctx, wedged(turn(watched, appserver.Close{Stream: "stdout"}, hang)))
	members := call.Watch(ctx)

	call.ExpectError(call.Returns(ctx, t.StopTime(), "an error, long before the deadline"), "")
	call.ExpectAllGone(ctx, members)
}, harness.Lengthy)

func (t *client) expectCleanSuccess(ctx context.Context, s appserver.Script, options ...option) {
	call := t.Call(ctx, s, options...)
	members := call.Watch(ctx)
	call.Returns(ctx, t.Wait.Reply+t.StopTime(), "the call to return")
	call.Completes(ctx)
	call.ExpectAllGone(ctx, members)
}

var _ = rule("app-client/teardown/descendants-end-with-the-call", func(ctx context.Context, t *client) {
	orphan, launched := stubborn, stubborn
	orphan.Name, orphan.Orphan = "an orphan that ignores SIGTERM", true
	launched.Name, launched.Streams = "a launcher's child that ignores SIGTERM and holds the pipes", true
	t.expectCleanSuccess(ctx, turn(stubborn, orphan, watched), when("the server exits before its descendants"))
	t.expectCleanSuccess(ctx, wedged(turn(launched, watched)), when("only a launcher dies of SIGTERM"))
})

var _ = rule("app-client/teardown/descendants-end-after-a-failure", func(ctx context.Context, t *client) {
	crash := appserver.Exit{Code: 1}
	for _, s := range []situation{
		{"the turn fails", turn(stubborn, watched, appserver.FailTurn{Message: "no luck"})},
		{"the server exits in place of answering initialize", on("initialize", stubborn, watched, crash)},
		{"the server exits in the turn", turn(stubborn, watched, crash)},
	} {
		call := t.Call(ctx, s.script, when(s.name))
		members := call.Watch(ctx)
		call.Returns(ctx, t.Wait.Reply+t.StopTime(), "the call to return")
		call.ExpectAllGone(ctx, members)
	}
})

var _ = rule("app-client/teardown/deaf-server-ends-with-the-call", func(ctx context.Context, t *client) {
	t.expectCleanSuccess(ctx, deaf(turn(watched)))
})

var _ = rule("app-client/teardown/failure-aborts-the-running-tool", func(ctx context.Context, t *client) {
	call := t.Call(ctx, deaf(turn(unawaited(toolCall("")), watched, script.Write{Bytes: "{\n"}, hang)), toolGives(nil), longGrace)
	call.Reach(ctx, "the start of the tool", call.toolRuns)
	server := call.Watch(ctx)[0]

	// The server ignores SIGTERM, so it lives for the whole grace.
	const expected = "toolAborted after a line of broken JSON, while the server is still being stopped"
	if !call.until(ctx, t.StopTime(), func() bool { return said[adapterwire.ToolAborted](call.adapter) != nil }) {
		call.Fails(expected, "the tool was not aborted; "+call.state(t.StopTime()))
	}
	if !server.Alive() {
		call.Fails(expected, "it came once the server was gone")
	}
})

var _ = rule("app-client/teardown/owner-death-stops-the-server", func(ctx context.Context, t *client) {
	const slack = 50 * time.Millisecond
	call := t.Call(ctx, wedged(turn(stubborn, watched, hang)), longGrace)
	members := call.Watch(ctx)
	killed := time.Now()
	// The group reaches a client behind a launcher. But killing the server with it would show nothing.
	if members[0].Group == call.adapter.PID() {
		call.adapter.Send(syscall.SIGKILL)
	} else {
		t.Transcript.Eventf("", "we send the target's process group SIGKILL")
		call.adapter.SignalGroup(syscall.SIGKILL)
	}

	call.ExpectGoneWithin(ctx, t.StopTime(), "the client's death", members)
	expected := fmt.Sprintf("the end of stdin, and SIGTERM no sooner than %v after the client's death", t.Timing(drain))
	at, got := call.signalled()
	switch ends := call.Journal().Of(appserver.StdinEnded); {
	case !got:
		call.Fails(expected, "the server was killed without having got SIGTERM")
	case at.Sub(killed) < t.Timing(drain)-slack:
		call.Fails(expected, fmt.Sprintf("SIGTERM after %v", at.Sub(killed).Round(time.Millisecond)))
	case ends == nil || ends[0].Time.After(at):
		call.Fails(expected, "its stdin was still open at SIGTERM")
	}
}, harness.Lengthy)
