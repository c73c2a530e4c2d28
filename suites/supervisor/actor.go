package supervisor

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/peerproof/peerproof/internal/event"
	"github.com/peerproof/peerproof/internal/proc"
	"github.com/peerproof/peerproof/suites/internal/harness"
	"github.com/peerproof/peerproof/suites/supervisor/internal/puppet"
)

// actor is our end of a puppet's connection.
type actor struct {
	harness.Member
	// Hello is how the puppet found itself started.
	Hello puppet.Hello

	t        stage
	listener net.Listener

	monitor event.Monitor
	orders  *gob.Encoder
	reports []report
	// gone means that every report is in.
	gone bool
}

// report is stamped on arrival, so its time is never too early.
type report struct {
	puppet.Report
	at time.Time
}

// newActor listens for a puppet that is yet to be started.
func (t stage) newActor(name string) *actor {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	t.Must(err)
	a := &actor{Member: harness.Member{Name: name}, t: t, listener: listener}
	served, stop := context.WithCancel(context.Background())
	go func() {
		defer a.monitor.Update(func() { a.gone = true })
		if conn, err := listener.Accept(); err == nil {
			context.AfterFunc(served, func() { _ = conn.Close() })
			a.listen(name, conn)
		}
	}()
	t.Cleanup(func() {
		stop()
		_ = listener.Close()
	})
	return a
}

func (a *actor) argv(args ...string) []string {
	return puppet.Argv(a.listener.Addr().String(), args...)
}

func (a *actor) listen(name string, conn net.Conn) {
	decoder := gob.NewDecoder(conn)
	var hello puppet.Hello
	if decoder.Decode(&hello) != nil {
		return
	}
	a.monitor.Update(func() { a.Hello, a.orders = hello, gob.NewEncoder(conn) })
	for {
		var got report
		if decoder.Decode(&got.Report) != nil {
			return
		}
		switch got.at = time.Now(); got.Event {
		case puppet.Done:
		case puppet.Reaped:
			a.t.Transcript.Eventf("", "the supervisor %v", got.Exit)
		default:
			a.t.Transcript.Eventf("", "%s %s", name, got.Event)
		}
		a.monitor.Update(func() { a.reports = append(a.reports, got) })
	}
}

// arrive waits for the puppet to start, and sees it alive.
func (a *actor) arrive(ctx context.Context, tree *harness.Process) bool {
	if a.monitor.Until(a.t.Within(ctx, a.t.Wait.Start), func() bool { return a.orders != nil }) != nil {
		return false
	}
	if _, inSight := tree.Watch(a.Hello.PID); !inSight {
		a.t.Abort("%s is not a live descendant of the supervisor's owner in this pid namespace, so its end could not be seen", a.Name)
	}
	a.Member = tree.Member(a.Name, a.Hello.PID)
	return true
}

// tell does not wait for the order to be followed. If the puppet is gone, what the
// case waits for next shows it.
func (a *actor) tell(order puppet.Order) { _ = a.orders.Encode(order) }

// try waits for the order to be followed.
func (a *actor) try(ctx context.Context, wait time.Duration, order puppet.Order) (puppet.Report, error) {
	before := len(a.seen())
	a.tell(order)
	reply, answered := a.awaitFrom(ctx, wait, before, puppet.Done)
	switch {
	case !answered && a.Alive():
		return reply.Report, fmt.Errorf("%s was still blocked after %v", a.Name, wait)
	case !answered:
		return reply.Report, fmt.Errorf("%s was ended for no reason", a.Name)
	case reply.Failure != "":
		return reply.Report, errors.New(reply.Failure)
	}
	return reply.Report, nil
}

// Do is a step before the check.
func (a *actor) Do(ctx context.Context, order puppet.Order) {
	_, err := a.try(ctx, a.t.Wait.Reply, order)
	a.t.Need(err)
}

// Look gives the zero report for a puppet that has ended.
func (a *actor) Look(ctx context.Context) puppet.Report {
	reply, _ := a.try(ctx, a.t.Wait.Reply, puppet.Order{Action: puppet.Look})
	return reply
}

// ExitOn has the puppet exit with the code, a delay after the event.
func (a *actor) ExitOn(ctx context.Context, trigger puppet.Event, delay time.Duration, code int) {
	a.Do(ctx, puppet.Order{Action: puppet.EndOn, Trigger: trigger, Delay: delay, Exit: proc.Exit{Code: code}})
}

// End has the puppet write its last words to both outputs and end at once.
func (a *actor) End(exit proc.Exit, lastWords string) {
	a.t.Transcript.Eventf("", "%s ends by itself: it %v", a.Name, exit)
	a.tell(puppet.Order{Action: puppet.End, Exit: exit, Data: []byte(lastWords)})
}

// Await gives up early if the puppet has ended.
func (a *actor) Await(ctx context.Context, wait time.Duration, wanted puppet.Event) (report, bool) {
	return a.awaitFrom(ctx, wait, 0, wanted)
}

func (a *actor) awaitFrom(ctx context.Context, wait time.Duration, from int, wanted puppet.Event) (found report, came bool) {
	_ = a.monitor.Until(a.t.Within(ctx, wait), func() bool {
		if i := slices.IndexFunc(a.reports[from:], func(r report) bool { return r.Event == wanted }); i >= 0 {
			found, came = a.reports[from+i], true
		}
		return came || a.gone
	})
	return found, came
}

// Expect breaks the rule unless the event comes in time.
func (a *actor) Expect(ctx context.Context, wait time.Duration, wanted puppet.Event, after string) report {
	found, came := a.Await(ctx, wait, wanted)
	if !came {
		actual := fmt.Sprintf("that had not happened %v later", wait)
		if a.isGone() {
			actual = "it was ended before that"
		}
		if first := a.FirstSignal().Event; first != "" {
			actual += fmt.Sprintf("; it only %s", first)
		}
		a.t.Broken(harness.Mismatch(fmt.Sprintf("%s %s after %s", a.Name, wanted, after), actual))
	}
	return found
}

// FirstSignal has no event if none has come.
func (a *actor) FirstSignal() report {
	for _, seen := range a.seen() {
		if seen.Event.IsSignal() {
			return seen
		}
	}
	return report{}
}

// AwaitEnd returns once every report is in, or the wait is over.
func (a *actor) AwaitEnd(ctx context.Context, wait time.Duration) {
	_ = a.monitor.Until(a.t.Within(ctx, wait), func() bool { return a.gone })
}

func (a *actor) seen() []report {
	a.monitor.Lock()
	defer a.monitor.Unlock()
	return a.reports
}

func (a *actor) isGone() bool {
	a.monitor.Lock()
	defer a.monitor.Unlock()
	return a.gone
}
