//go:build soak && linux

package codemode_test

import (
	"context"
	"fmt"
	"net"
	"os"
	"slices"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/peerproof/peerproof/fakes/codeclient"
	"github.com/peerproof/peerproof/fakes/delegate"
	"github.com/peerproof/peerproof/internal/proc"
	"github.com/peerproof/peerproof/internal/steady"
	"github.com/peerproof/peerproof/reference/codemode"
	"github.com/peerproof/peerproof/spec/codewire"
)

// sessionOverGRPC serves a new host until the test ends.
func sessionOverGRPC(t *testing.T) codewire.Session {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	host := codemode.New(codemode.Options{})
	t.Cleanup(host.Close)
	go func() { _ = host.Serve(t.Context(), listener) }()
	client, err := codeclient.DialGRPC("http://"+listener.Addr().String(), codeclient.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	session, err := client.Open(t.Context(), codewire.SessionOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return session
}

func firstOutcome(ctx context.Context, session codewire.Session, source string) (codewire.Outcome, error) {
	request := codewire.ExecuteRequest{CallID: "call", Source: source, YieldTime: new(time.Hour)}
	execution, err := session.Execute(ctx, request, delegate.New(delegate.Options{}))
	if err != nil {
		return codewire.Outcome{}, err
	}
	return execution.Outcome()
}

func TestLoad5000CellsAThirdOfThemTerminated(t *testing.T) {
	steady.Across(t, func(t *testing.T) {
		session := sessionOverGRPC(t)
		var all errgroup.Group
		all.SetLimit(8)
		for i := range 5000 {
			all.Go(func() error {
				source, want := fmt.Sprintf("text(%d);", i), codewire.Completed
				if i%3 == 0 {
					source, want = source+"yield_control();"+[]string{"for(;;){}", "await new Promise(() => {})"}[i%2], codewire.Terminated
				}
				outcome, err := firstOutcome(t.Context(), session, source)
				texts := outcome.Texts()
				if err == nil && want == codewire.Terminated {
					outcome, err = session.Terminate(t.Context(), codewire.TerminateRequest{CellID: outcome.CellID})
				}
				if err != nil || outcome.State != want || outcome.Error != nil || !slices.Equal(texts, []string{fmt.Sprint(i)}) {
					return fmt.Errorf("cell %d printed %q and ended as %+v: %w", i, texts, outcome, err)
				}
				return nil
			})
		}
		if err := all.Wait(); err != nil {
			t.Fatal(err)
		}
		// Closing the host would hide workers that it had lost count of.
		if workers := len(proc.Children(os.Getpid())); workers > 8 {
			t.Errorf("%d workers are left with no cell running", workers)
		}
	})
}

func TestLoadAKilledWorkerFailsOnlyItsCell(t *testing.T) {
	steady.Across(t, func(t *testing.T) {
		const cells, kills = 20, 5
		session := sessionOverGRPC(t)
		var ids []string
		for range cells {
			outcome, err := firstOutcome(t.Context(), session, "yield_control(); await new Promise(() => {})")
			if err != nil {
				t.Fatal(err)
			}
			ids = append(ids, outcome.CellID)
		}
		// The oldest workers are busy; only the newest can be a spare.
		var workers []proc.Info
		for _, pid := range proc.Children(os.Getpid()) {
			if info, alive := proc.Find(pid); alive {
				workers = append(workers, info)
			}
		}
		slices.SortFunc(workers, func(a, b proc.Info) int { return int(a.Started) - int(b.Started) })
		ended := make(chan codewire.Outcome, cells)
		for _, id := range ids {
			go func() {
				outcome, _ := session.Wait(t.Context(), codewire.WaitRequest{CellID: id, YieldTime: time.Hour})
				ended <- outcome
			}()
		}

		for _, worker := range workers[:kills] {
			if err := syscall.Kill(worker.PID, syscall.SIGKILL); err != nil {
				t.Fatal(err)
			}
			failed := <-ended
			if failed.State != codewire.Completed || failed.Error == nil {
				t.Fatalf("the killed worker's cell ended as %+v", failed)
			}
			ids = slices.DeleteFunc(ids, func(id string) bool { return id == failed.CellID })
		}
		for _, id := range ids {
			if outcome, err := session.Terminate(t.Context(), codewire.TerminateRequest{CellID: id}); err != nil || outcome.State != codewire.Terminated {
				t.Errorf("cell %s did not live on: %+v, %v", id, outcome, err)
			}
		}
	})
}
