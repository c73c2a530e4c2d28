//go:build !race

// The race detector slows the engine some fifty times, and these tests keep it busy.

package codemode_test

import (
	"testing"

	"google.golang.org/grpc/codes"

	"github.com/peerproof/peerproof/fakes/delegate"
	"github.com/peerproof/peerproof/reference/codemode"
	"github.com/peerproof/peerproof/spec/codewire"
)

func TestMoreMicrotasksThanTheEngineRunsAtOnce(t *testing.T) {
	session := open(t, newHost(t, codemode.Options{}), codewire.SessionOptions{})

	expectOutput(t, run(t, session, `for (let i = 0; i < 1.1e6; i++) await 0; text("drained")`), "drained")
}

func TestAMessageOverTheLimitFailsAlone(t *testing.T) {
	// Three bytes a character make this the quickest way past 64 MiB.
	const huge = `"€".repeat(22_400_000)`
	for transport, code := range map[string]codes.Code{"grpc": codes.OutOfRange, "framed": codes.Unknown} {
		t.Run(transport, func(t *testing.T) {
			session := open(t, connect(t, newHost(t, codemode.Options{}), transport), codewire.SessionOptions{})
			execution, err := start(t.Context(), session, `text(`+huge+`)`)
			check(t, err)
			_, err = execution.Outcome()
			expectRefusal(t, err, code, "67108864")
			if transport == "grpc" {
				expectFailure(t, run(t, session, `await tools.echo(`+huge+`)`), "67108864")
			}
			expectOutput(t, run(t, session, `text("alive")`), "alive")
		})
	}
}

func TestANotificationOverTheLimitIsDropped(t *testing.T) {
	session, tools := open(t, connect(t, newHost(t, codemode.Options{}), "grpc"), codewire.SessionOptions{}), delegate.New(delegate.Options{})
	_, err := session.Execute(t.Context(), codewire.ExecuteRequest{CallID: "call", Source: `notify("€".repeat(22_400_000)); notify("next")`}, tools)
	check(t, err)

	events, err := tools.Await(t.Context(), delegate.Notified, 1)
	if check(t, err); events[0].Notification.Text != "next" {
		t.Errorf("the first notification has %d bytes", len(events[0].Notification.Text))
	}
}
