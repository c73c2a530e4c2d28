package codemode_test

import (
	"errors"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	"github.com/peerproof/peerproof/fakes/delegate"
	"github.com/peerproof/peerproof/reference/codemode"
	"github.com/peerproof/peerproof/spec/codewire"
)

func expectFailure(t *testing.T, outcome codewire.Outcome, part string) {
	t.Helper()
	if outcome.State != codewire.Completed || outcome.Error == nil || !strings.Contains(*outcome.Error, part) {
		t.Errorf("the cell is %s with %d items and the error %v; want an error with %q", outcome.State, len(outcome.Items), outcome.Error, part)
	}
}

func expectOutput(t *testing.T, outcome codewire.Outcome, want string) {
	t.Helper()
	if got := strings.Join(outcome.Texts(), "|"); outcome.Error != nil {
		t.Errorf("the cell failed: %s", *outcome.Error)
	} else if got != want {
		t.Errorf("the output is %.200q, want %q", got, want)
	}
}

func expectRefusal(t *testing.T, err error, code codes.Code, part string) {
	t.Helper()
	if refusal, ok := errors.AsType[*codewire.Error](err); !ok || refusal.Code != code || !strings.Contains(refusal.Message, part) {
		t.Errorf("got %#v, want status %d with %q", err, code, part)
	}
}

func TestTheCapOnLiveCellsCoversEverySession(t *testing.T) {
	const defaultCap = 256
	host := connect(t, newHost(t, codemode.Options{}), "grpc")
	full, other := open(t, host, codewire.SessionOptions{}), open(t, host, codewire.SessionOptions{})
	// A finished cell counts until it is collected, and needs no worker.
	for range defaultCap - 1 {
		run(t, full, `yield_control()`)
	}
	last := run(t, full, `yield_control(); `+hang)

	_, err := start(t.Context(), other, ``)
	expectRefusal(t, err, codes.ResourceExhausted, "too many active cells")
	_, err = full.Terminate(t.Context(), codewire.TerminateRequest{CellID: last.CellID})
	check(t, err)
	expectOutput(t, run(t, other, `text("admitted")`), "admitted")
}

func TestUncollectedOutputIsBounded(t *testing.T) {
	session := open(t, newHost(t, codemode.Options{MaxOutputBytes: 1000}), codewire.SessionOptions{})

	expectOutput(t, run(t, session, `text("a".repeat(900))`), strings.Repeat("a", 900))
	flood := run(t, session, `text("kept"); for (;;) text("")`)
	if expectFailure(t, flood, "more than 1000 bytes of uncollected output"); flood.Texts()[0] != "kept" {
		t.Error("the output before the flood is lost")
	}
}

func TestStoredValuesAreBounded(t *testing.T) {
	session := open(t, newHost(t, codemode.Options{MaxStoreBytes: 1000}), codewire.SessionOptions{})

	expectOutput(t, run(t, session, `for (let i = 0; i < 9; i++) store("a", "a".repeat(900))`), "")
	expectFailure(t, run(t, session, `store("b", "b".repeat(900))`), "more than 1000 bytes of stored values")
	expectFailure(t, run(t, session, `for (let i = 0; ; i++) store(i, i)`), "more than 1000 bytes of stored values")
	expectOutput(t, run(t, session, `text(load("a").length); text(load("b")); text(load(0))`), "900|undefined|undefined")
}

func TestASessionCannotRaiseTheHeapLimit(t *testing.T) {
	session := open(t, newHost(t, codemode.Options{MaxHeapBytes: 8 << 20}), codewire.SessionOptions{MaxHeapBytes: 1 << 40})

	expectOutput(t, run(t, session, `text(new ArrayBuffer(7 << 20).byteLength >> 20)`), "7")
	expectFailure(t, run(t, session, `new ArrayBuffer(9 << 20)`), "out of memory")
}

func TestTheDefaultCapOnPendingCalls(t *testing.T) {
	session := open(t, newHost(t, codemode.Options{}), codewire.SessionOptions{})

	expectOutput(t, run(t, session, `for (let i = 1; i < 1024; i++) tools.block(); text(await tools.echo(1))`), "1")
	expectFailure(t, run(t, session, `for (let i = 0; i < 1024; i++) tools.block(); await tools.echo(1)`), "too many pending delegate calls")
}

func TestASessionCannotLowerTheHeapLimitBelowAMebibyte(t *testing.T) {
	session := open(t, newHost(t, codemode.Options{}), codewire.SessionOptions{MaxHeapBytes: 1})

	expectOutput(t, run(t, session, `text(new ArrayBuffer(512 << 10).byteLength >> 10)`), "512")
	expectFailure(t, run(t, session, `new ArrayBuffer(1 << 20)`), "out of memory")
}

func TestUnansweredNotificationsHoldTheCellBack(t *testing.T) {
	session, release := open(t, newHost(t, codemode.Options{}), codewire.SessionOptions{}), make(chan struct{})
	notifyThenCall := func(count string) *delegate.Delegate {
		tools := delegate.New(delegate.Options{Tools: map[string]delegate.Behavior{"echo": delegate.Echo()}, Notifications: delegate.Block(release, delegate.Echo())})
		_, err := session.Execute(t.Context(), codewire.ExecuteRequest{Source: `for (let n = 0; n < ` + count + `; n++) notify(n); await tools.echo()`, Tools: tools.Tools()}, tools)
		check(t, err)
		_, err = tools.Await(t.Context(), delegate.Notified, 1)
		check(t, err)
		return tools
	}
	over, at := notifyThenCall("1025"), notifyThenCall("1024")

	_, err := at.Await(t.Context(), delegate.ToolCalled, 1)
	if check(t, err); len(over.Events(delegate.ToolCalled)) > 0 {
		t.Error("a cell went on with 1,025 notifications unanswered")
	}
	close(release)
	_, err = over.Await(t.Context(), delegate.ToolCalled, 1)
	check(t, err)
}
