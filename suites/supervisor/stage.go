package supervisor

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/peerproof/peerproof/internal/proc"
	"github.com/peerproof/peerproof/internal/text"
	"github.com/peerproof/peerproof/suites/internal/harness"
	"github.com/peerproof/peerproof/suites/supervisor/internal/puppet"
)

// stage is the driver of a case. It may launch the supervisor several times.
type stage struct{ *harness.Case }

// setup says how to launch the supervisor. The zero value is the usual way.
type setup struct {
	oneShot bool
	// sharesStdout lets the owner see whether the supervisor's stdout is full.
	sharesStdout bool
	// ownerPID, if not zero, is given in place of the owner's.
	ownerPID int
	env      map[string]string
	// args are further arguments for the server.
	args []string
}

// Supervise starts a deaf server under the supervisor: one that reads its stdin, and
// ignores the end of it and SIGTERM.
func (t stage) Supervise(ctx context.Context) *run {
	return t.SuperviseWith(ctx, setup{}).watchingStdin(ctx)
}

// SuperviseWedged starts a server that ignores the end of stdin and exits on SIGTERM,
// with a child that ignores SIGTERM.
func (t stage) SuperviseWedged(ctx context.Context) *run {
	r := t.Supervise(ctx).WithChild(ctx)
	r.Server.ExitOn(ctx, puppet.GotTerm, 0, 0)
	return r
}

// SuperviseOneShot is Supervise with that lifetime.
func (t stage) SuperviseOneShot(ctx context.Context) *run {
	if len(t.ArgsFor(oneShot)) == 0 {
		t.NotApplicable("the target names no flags under args: %s", oneShot)
	}
	return t.SuperviseWith(ctx, setup{oneShot: true}).watchingStdin(ctx)
}

// SuperviseWith starts a server that leaves its stdin alone.
func (t stage) SuperviseWith(ctx context.Context, how setup) *run {
	server := t.newActor("the server")
	r := t.Launch(ctx, how, server.argv(how.args...)...)
	r.Server = server

	// A supervisor that has exited will start nothing, though what it did start may yet report.
	starting, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		if r.owner.monitor.Until(starting, func() bool { return slices.ContainsFunc(r.owner.reports, isReaped) }) == nil {
			time.AfterFunc(t.Wait.Courtesy, stop)
		}
	}()
	if !server.arrive(starting, r.tree) {
		status := fmt.Sprintf("it was still running after %v", t.Wait.Start)
		if reaped, exited := r.owner.Await(ctx, 0, puppet.Reaped); exited {
			status = "it " + reaped.Exit.String()
		}
		t.Abort("the target is not usable: it did not start the program whose arguments were appended to its own\n%s", text.Field("status", status))
	}
	r.family = []harness.Member{server.Member}
	return r
}

func isReaped(r report) bool { return r.Event == puppet.Reaped }

// Launch starts the supervisor, under a new owner, with any program as its server.
func (t stage) Launch(ctx context.Context, how setup, server ...string) *run {
	r := &run{t: t, owner: t.newActor("the owner")}
	r.tree = t.StartOwner(proc.Command{Argv: r.owner.argv(), Env: os.Environ()})
	if !r.owner.arrive(ctx, r.tree) {
		t.Abort("the harness failed: the supervisor's owner did not start within %v", t.Wait.Start)
	}
	if how.ownerPID == 0 {
		how.ownerPID = r.owner.PID
	}
	launch := harness.Launch{Env: how.env, Placeholders: map[string]string{ownerPID: strconv.Itoa(how.ownerPID)}}
	if how.oneShot {
		launch.Purposes = []string{oneShot}
	}
	r.Command = t.Command(launch)
	// Flags belong before the -- that ends a prefix.
	if last := len(t.Program.Command) - 1; r.Command.Argv[last] == "--" {
		r.Command.Argv = append(slices.Delete(r.Command.Argv, last, last+1), "--")
	}
	t.Transcript.Eventf("", "the owner starts %s SERVER", text.Command(r.Command.Argv...))
	r.Command.Argv = append(r.Command.Argv, server...)

	started, err := r.owner.try(ctx, t.Wait.Start, puppet.Order{Action: puppet.Launch, Command: r.Command, SharesStdout: how.sharesStdout})
	if err != nil {
		t.Abort("the target could not be started: %v", err)
	}
	// It may have exited already, and then stays the zero process, which is never alive.
	r.Supervisor, _ = r.tree.Watch(started.PID)
	return r
}

// TakesOwnerPID reports whether the target's command or variables have the placeholder.
func (t stage) TakesOwnerPID() bool {
	for _, value := range t.Program.Env {
		if value != nil && hasOwnerPID(*value) {
			return true
		}
	}
	return slices.ContainsFunc(t.Program.Command, hasOwnerPID)
}

func hasOwnerPID(value string) bool {
	const placeholder = "{" + ownerPID + "}"
	return strings.Contains(strings.ReplaceAll(value, "$"+placeholder, ""), placeholder)
}
