//go:build soak && linux

package codemode_test

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"syscall"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/peerproof/peerproof/internal/steady"
	"github.com/peerproof/peerproof/reference/codemode"
	"github.com/peerproof/peerproof/spec/codewire"
)

// underLoad wants everything given back twice: while the session is still open, since
// closing would hide what it had lost count of, and after the host has closed.
func underLoad(t *testing.T, load func(*testing.T, codewire.Session)) {
	steady.Across(t, func(t *testing.T) {
		session := open(t, connect(t, newHost(t, codemode.Options{}), "grpc"), codewire.SessionOptions{})
		parkAtAGate(t, session, 5)() // The pool of idle workers is full from here on.
		steady.Across(t, func(t *testing.T) { load(t, session) })
	})
}

func TestLoad5000CellsAThirdOfThemTerminated(t *testing.T) {
	underLoad(t, func(t *testing.T, session codewire.Session) {
		var all errgroup.Group
		all.SetLimit(8)
		for i := range 5000 {
			all.Go(func() error {
				source, want := fmt.Sprintf("text(await tools.echo(%d));", i), codewire.Completed
				if i%3 == 0 {
					source, want = source+"yield_control();"+[]string{"for (;;) {}", "await tools.block()"}[i%2], codewire.Terminated
				}
				execution, err := start(t.Context(), session, source)
				if err != nil {
					return fmt.Errorf("cell %d: %w", i, err)
				}
				outcome, err := execution.Outcome()
				texts := outcome.Texts()
				if err == nil && want == codewire.Terminated {
					outcome, err = session.Terminate(t.Context(), codewire.TerminateRequest{CellID: outcome.CellID})
				}
				if err != nil || outcome.State != want || outcome.Error != nil || !slices.Equal(texts, []string{strconv.Itoa(i)}) {
					return fmt.Errorf("cell %d printed %q and ended as %+v: %w", i, texts, outcome, err)
				}
				return nil
			})
		}
		check(t, all.Wait())
	})
}

func TestLoadAKilledWorkerFailsOnlyItsCell(t *testing.T) {
	const cells, kills = 40, 10
	underLoad(t, func(t *testing.T, session codewire.Session) {
		finish := parkAtAGate(t, session, cells)
		workers := liveChildren(os.Getpid())
		for _, worker := range workers[:kills] {
			check(t, syscall.Kill(worker.PID, syscall.SIGKILL))
			eventually(t, "the worker is dead", func() bool { return !worker.Alive() })
		}

		failed := 0
		for _, outcome := range finish() {
			if outcome.Error == nil {
				expectOutput(t, outcome, "through")
			} else {
				failed++
				expectFailure(t, outcome, "signal: killed")
			}
		}
		// Nothing tells an idle worker from a busy one.
		if idle := len(workers) - cells; failed > kills || failed < kills-idle {
			t.Errorf("%d cells failed for %d kills among %d busy and %d idle workers", failed, kills, cells, idle)
		}
	})
}
