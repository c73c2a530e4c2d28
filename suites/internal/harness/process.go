package harness

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/peerproof/peerproof/internal/launchenv"
	"github.com/peerproof/peerproof/internal/proc"
	"github.com/peerproof/peerproof/internal/text"
)

// Process is a launched program. Its stderr is captured; its stdin and stdout are
// the case's to use.
type Process struct {
	*proc.Tree

	c      *Case
	stderr *capture
	// noted is closed once the exit is in the transcript.
	noted   chan struct{}
	readers sync.WaitGroup
}

func watch(c *Case, tree *proc.Tree) *Process {
	p := &Process{Tree: tree, c: c, stderr: newCapture(), noted: make(chan struct{})}
	launched := c.noteLaunch(tree.PID())
	p.readers.Go(func() { p.stderr.readFrom(tree.Stderr) })
	p.readers.Go(func() {
		c.Transcript.Eventf("", "the target %v", tree.Exit())
		c.noteExit(launched, tree.Exit())
		close(p.noted)
	})
	c.Cleanup(func() {
		tree.Close()
		p.readers.Wait()
	})
	return p
}

// Announcement waits for the first line of stdout, by which a server says where it
// listens. The rest of stdout is discarded.
func (p *Process) Announcement(ctx context.Context) (string, error) {
	type result struct {
		line string
		err  error
	}
	first := make(chan result, 1)
	p.readers.Go(func() {
		line, err := launchenv.ReadAnnouncement(p.Stdout)
		first <- result{line, err}
		_, _ = io.Copy(io.Discard, p.Stdout)
	})
	select {
	case got := <-first:
		return got.line, got.err
	case <-p.stderr.overflowed:
		return "", fmt.Errorf("it flooded stderr with more than %d MiB and announced no address", maxCaptured>>20)
	case <-p.c.Within(ctx, p.c.Wait.Start).Done():
		return "", fmt.Errorf("it announced no address on stdout within %v (a slow one needs --time-scale)", p.c.Wait.Start)
	}
}

// Unusable ends the case with the diagnosis of a bad target: the cause, how the
// program ended if it has, and its stderr.
func (p *Process) Unusable(ctx context.Context, cause error) {
	diagnosis := fmt.Sprintf("the target is not usable: %v", cause)
	// A program that is on its way out has the most to say.
	if p.AwaitExit(ctx, p.c.Wait.Courtesy/2) {
		p.stderr.awaitEnd(p.c.Within(ctx, p.c.Wait.Courtesy/2))
		diagnosis += "\n" + text.Field("status", "it "+p.Exit().String())
	}
	stderr := p.stderr.tail()
	if stderr == "" {
		stderr = "(nothing)"
	}
	p.c.Abort("%s\n%s", diagnosis, text.Field("stderr", stderr))
}

// Send signals the program, and notes that in the transcript.
func (p *Process) Send(signal syscall.Signal) {
	p.c.Transcript.Eventf("", "we send the target %s", signalName(signal))
	p.Signal(signal)
}

func signalName(signal syscall.Signal) string {
	return cmp.Or(map[syscall.Signal]string{
		syscall.SIGHUP: "SIGHUP", syscall.SIGINT: "SIGINT", syscall.SIGQUIT: "SIGQUIT", syscall.SIGKILL: "SIGKILL", syscall.SIGTERM: "SIGTERM",
	}[signal], fmt.Sprintf("signal %d (%v)", int(signal), signal))
}

// AwaitExit reports whether the program itself ended in time.
func (p *Process) AwaitExit(ctx context.Context, wait time.Duration) bool {
	select {
	case <-p.noted:
		return true
	case <-p.c.Within(ctx, wait).Done():
		return false
	}
}

// AwaitFlush waits for a program that was asked to stop, so that all its telemetry
// and stderr are in. If it does not stop, the case can no longer pass.
func (p *Process) AwaitFlush(ctx context.Context) {
	if !p.AwaitExit(ctx, p.c.Wait.Stop) {
		p.c.Doubt("the target did not exit within %v of being asked to, so it may not have flushed", p.c.Wait.Stop)
		return
	}
	// A launcher script may have died without passing the signal on.
	p.SignalGroup(syscall.SIGTERM)
	if !p.c.Poll(ctx, p.c.Wait.Stop, func() bool { return !p.GroupLives() }) || !p.stderr.awaitEnd(p.c.Within(ctx, p.c.Wait.Stop)) {
		p.c.Doubt("the target exited, but something that it started is still in its group or holds its stderr, so it may not have flushed")
	}
}

// Member identifies a live descendant by the pid that it reported. Seeing it alive
// is what gives its later absence a meaning.
func (p *Process) Member(name string, pid int) Member {
	info, isMember := p.Watch(pid)
	if !isMember {
		p.c.Abort("%s reported a pid that is not a live descendant of the target\n%s", name,
			text.Field("hint", "if the target runs its children out of our sight, use --without host-processes"))
	}
	member := Member{Name: name, Info: info}
	p.c.follow(member)
	return member
}

// Member is a process that was seen alive.
type Member struct {
	Name string
	proc.Info
}

// ExpectGone breaks the rule unless every member is dead in time.
func (c *Case) ExpectGone(ctx context.Context, wait time.Duration, after string, members ...Member) {
	c.noteDue(wait, after, members)
	var alive []string
	gone := c.Poll(ctx, wait, func() bool {
		alive = nil
		for _, member := range members {
			if member.Alive() {
				alive = append(alive, fmt.Sprintf("%s (pid %d)", member.Name, member.PID))
			}
		}
		return alive == nil
	})
	if !gone {
		c.noteOverdue(members)
		c.Broken(Mismatch("no process left after "+after, fmt.Sprintf("still running %v later: %s", wait, strings.Join(alive, ", "))) + c.launcherHint())
	}
}

// launcherHint points at a wrapper that died of our signal in the server's place.
func (c *Case) launcherHint() string {
	for _, p := range c.processes {
		select {
		case <-p.Exited():
			if signal := p.Exit().Signal; (signal == syscall.SIGTERM || signal == syscall.SIGINT) && p.GroupLives() {
				return "\n" + text.Field("hint", "the command died of "+signalName(signal)+" while its group lives on; a launcher must exec the server, or forward signals")
			}
		default:
		}
	}
	return ""
}
