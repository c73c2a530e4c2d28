package codemode_test

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/peerproof/peerproof/fakes/delegate"
	_ "github.com/peerproof/peerproof/internal/seeded"
	"github.com/peerproof/peerproof/reference/codemode"
	"github.com/peerproof/peerproof/spec/codewire"
)

// However a script and its observers interleave, its output arrives once and in
// order, every call ends, and the cell closes once and last.
func TestAnyLifeOfACell(t *testing.T) {
	host := newHost(t, codemode.Options{})
	var clients []codewire.Host
	for _, transport := range transports[:3] {
		clients = append(clients, connect(t, host, transport))
	}
	steps := rapid.SampledFrom([]string{"text(n++)", "text(n++)", "yield_control()", "await tools.echo(n)", "tools.block()", "notify(n)", "await new Promise((r) => setTimeout(r))"})
	rapid.Check(t, func(t *rapid.T) {
		ctx, script := context.Background(), strings.Join(rapid.SliceOfN(steps, 0, 12).Draw(t, "script"), "; ")
		need := func(outcome codewire.Outcome, err error) codewire.Outcome {
			if err != nil || outcome.Missing || outcome.Error != nil {
				t.Fatalf("%+v, %v", outcome, err)
			}
			return outcome
		}
		session, err := clients[rapid.IntRange(0, len(clients)-1).Draw(t, "client")].Open(ctx, codewire.SessionOptions{})
		need(codewire.Outcome{}, err)
		tools := delegate.New(delegate.Options{Tools: map[string]delegate.Behavior{"echo": delegate.Echo(), "block": delegate.Block(nil, nil)}})
		yieldTime := rapid.SampledFrom([]time.Duration{0, time.Millisecond, time.Minute})
		cell, err := session.Execute(ctx, codewire.ExecuteRequest{CallID: "call", Source: "let n = 0; " + script, Tools: tools.Tools(), YieldTime: new(yieldTime.Draw(t, "first"))}, tools)
		need(codewire.Outcome{}, err)
		waits := rapid.SliceOfN(yieldTime, 0, 6).Draw(t, "waits")

		outcome := need(cell.Outcome())
		output := outcome.Texts()
		for ; outcome.State == codewire.Yielded; output = append(output, outcome.Texts()...) {
			if len(waits) == 0 {
				outcome = need(session.Terminate(ctx, codewire.TerminateRequest{CellID: cell.CellID}))
			} else {
				outcome, waits = need(session.Wait(ctx, codewire.WaitRequest{CellID: cell.CellID, YieldTime: waits[0]})), waits[1:]
			}
		}
		_, err = tools.Await(ctx, delegate.CellClosed, 1)
		need(codewire.Outcome{}, err)
		need(codewire.Outcome{}, session.Shutdown(ctx))

		for n, text := range output {
			if text != strconv.Itoa(n) {
				t.Fatalf("the output is %q", output)
			}
		}
		if outcome.State == codewire.Completed && len(output) != strings.Count(script, "text(") {
			t.Fatalf("it completed with only %q", output)
		}
		events := tools.Events()
		if slices.IndexFunc(events, func(e delegate.Event) bool { return e.Kind == delegate.CellClosed }) != len(events)-1 ||
			len(tools.Events(delegate.ToolCalled)) != len(tools.Events(delegate.ToolReturned)) {
			t.Fatal(events)
		}
	})
}

func TestPendingFrontiers(t *testing.T) {
	session, release := open(t, newHost(t, codemode.Options{}), codewire.SessionOptions{}), make(chan struct{})
	tools := delegate.New(delegate.Options{Tools: map[string]delegate.Behavior{"gate": delegate.Block(release, delegate.Echo())}})
	const source = `await new Promise((r) => setTimeout(r, 5)); await Promise.all([tools.gate(), tools.gate()]); await tools.gate(); ` + hang
	outcome, err := session.ExecuteToPending(t.Context(), codewire.ExecuteRequest{Source: source, Tools: tools.Tools()}, tools)

	for _, want := range []int{2, 1, 1, 0} {
		if check(t, err); outcome.State != codewire.Pending || len(outcome.PendingCalls) != want {
			t.Fatalf("got %+v, want %d pending calls", outcome, want)
		}
		if want > 0 {
			release <- struct{}{}
			outcome, err = session.WaitToPending(t.Context(), outcome.CellID)
		}
	}
}
