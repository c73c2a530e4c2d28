package supervisor

import (
	"context"
	"fmt"
	"io"
	"os"
	"syscall"
	"time"

	"github.com/peerproof/peerproof/internal/proc"
	"github.com/peerproof/peerproof/suites/internal/harness"
	"github.com/peerproof/peerproof/suites/supervisor/internal/puppet"
)

// run is one launch of the supervisor. We hold the owner's ends of its streams.
type run struct {
	// Command is how the supervisor was started.
	Command    proc.Command
	Supervisor proc.Info
	Server     *actor

	t     stage
	tree  *harness.Process
	owner *actor
	// family is the server and its descendants, each seen alive.
	family []harness.Member
}

func (r *run) watchingStdin(ctx context.Context) *run {
	r.Server.Do(ctx, puppet.Order{Action: puppet.WatchStdin})
	return r
}

// WithChild gives the server a child in its group that ignores SIGTERM.
func (r *run) WithChild(ctx context.Context) *run {
	r.Spawn(ctx, r.Server, "the server's child", false)
	return r
}

// Spawn adds a process that ignores SIGTERM to the family.
func (r *run) Spawn(ctx context.Context, parent *actor, name string, ownSession bool) *actor {
	child := r.t.newActor(name)
	parent.Do(ctx, puppet.Order{Action: puppet.Spawn, Command: proc.Command{Argv: child.argv()}, Detached: ownSession})
	if !child.arrive(ctx, r.tree) {
		r.t.Unmet("%s did not start within %v", name, r.t.Wait.Start)
	}
	r.family = append(r.family, child.Member)
	return child
}

var signalNames = map[syscall.Signal]string{
	syscall.SIGTERM: "SIGTERM", syscall.SIGINT: "SIGINT", syscall.SIGHUP: "SIGHUP", syscall.SIGKILL: "SIGKILL", proc.SIGUSR2: "SIGUSR2",
}

// Send signals the supervisor alone, unless it has ended. It returns a moment just before.
func (r *run) Send(signal syscall.Signal) time.Time {
	r.t.Transcript.Eventf("", "we send the supervisor %s", signalNames[signal])
	before := time.Now()
	if process, err := os.FindProcess(r.Supervisor.PID); err == nil {
		if r.Supervisor.Alive() {
			_ = process.Signal(signal)
		}
		_ = process.Release()
	}
	return before
}

// CloseStdin returns a moment just before.
func (r *run) CloseStdin() time.Time {
	r.t.Transcript.Eventf("", "we close the supervisor's stdin")
	before := time.Now()
	_ = r.tree.Stdin.Close()
	return before
}

// KillOwner closes the streams as its death would. It returns a moment just before.
func (r *run) KillOwner(ctx context.Context) time.Time {
	before := r.KillOwnerAlone(ctx)
	for _, stream := range []*os.File{r.tree.Stdin, r.tree.Stdout, r.tree.Stderr} {
		_ = stream.Close()
	}
	return before
}

// KillOwnerAlone leaves the streams open, as a process that shared them would.
func (r *run) KillOwnerAlone(ctx context.Context) time.Time {
	r.t.Transcript.Eventf("", "we send the owner SIGKILL")
	before := time.Now()
	r.tree.Signal(syscall.SIGKILL)
	if !r.tree.AwaitExit(ctx, r.t.Wait.Stop) {
		r.t.Abort("the harness failed: the owner outlived SIGKILL")
	}
	return before
}

// Feed writes to the supervisor's stdin in the background, until the case ends.
func (r *run) Feed(data string) {
	go func() { _, _ = io.WriteString(r.tree.Stdin, data) }()
}

// Stdout reads until it has size bytes, the stream ends or the wait does.
func (r *run) Stdout(wait time.Duration, size int) string {
	r.t.Must(r.tree.Stdout.SetReadDeadline(time.Now().Add(wait)))
	data, _ := io.ReadAll(io.LimitReader(r.tree.Stdout, int64(size))) // What is missing is the finding.
	return string(data)
}

// Stderr reads to the end.
func (r *run) Stderr(ctx context.Context) string { return r.tree.StderrToEnd(ctx, r.t.Wait.Reply) }

// ExpectExit breaks the rule unless the supervisor ends in time.
func (r *run) ExpectExit(ctx context.Context, wait time.Duration, after string) report {
	reaped, exited := r.owner.Await(ctx, wait, puppet.Reaped)
	if !exited {
		r.t.Broken(harness.Mismatch("the supervisor exits after "+after, fmt.Sprintf("it was still running %v later", wait)))
	}
	return reaped
}

// ExpectStatus breaks the rule unless the supervisor ends so, within the longest stop and a little.
func (r *run) ExpectStatus(ctx context.Context, want proc.Exit, after string) {
	expected := fmt.Sprintf("exits with status %d", want.Code)
	if want.Signal != 0 {
		expected = "dies of " + signalNames[want.Signal]
	}
	if got := r.ExpectExit(ctx, r.t.LongestStop()+r.t.Wait.Courtesy, after).Exit; got != want {
		r.t.Broken(harness.Mismatch(fmt.Sprintf("the supervisor %s after %s", expected, after), "it "+got.String()))
	}
}

// ExpectAllGone breaks the rule unless the server and its descendants end in time.
func (r *run) ExpectAllGone(ctx context.Context, wait time.Duration, after string) {
	r.t.ExpectGone(ctx, rounded(wait), after, r.family...)
}
