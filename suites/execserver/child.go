package execserver

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"time"

	"github.com/peerproof/peerproof/fakes/orchestrator"
	"github.com/peerproof/peerproof/internal/text"
	"github.com/peerproof/peerproof/spec/execwire"
)

// longPoll is a waitMs that never runs out within a case.
const longPoll = uint64(time.Hour / time.Millisecond)

// child is a process on one connection.
type child struct {
	*orchestrator.Process
	c *client
}

// Start starts a process.
func (c *client) Start(ctx context.Context, params execwire.StartParams, options ...orchestrator.Option) *child {
	process, err := c.Conn.Start(c.t.Within(ctx, c.t.Wait.Reply), params, options...)
	c.t.Need(err)
	c.t.started++
	return &child{Process: process, c: c}
}

// Child addresses a process that was started by a raw call, or before a resume.
func (c *client) Child(id string) *child { return &child{Process: c.Process(id), c: c} }

// Run starts a process and waits for it to close.
func (c *client) Run(ctx context.Context, params execwire.StartParams, options ...orchestrator.Option) orchestrator.Notified {
	return c.Start(ctx, params, options...).Finish(ctx)
}

// Prepare runs a script that sets the stage. Files are made this way, not by us, so
// that they are where the server's children are.
func (c *client) Prepare(ctx context.Context, script string, args ...string) {
	if done := c.Run(ctx, c.t.Shell(script, args...)); exitCode(done) != 0 {
		c.t.Unmet("the script %q exited with %d: %s", script, exitCode(done), clipped(done.Output()))
	}
}

// Finish waits for the process to close.
func (p *child) Finish(ctx context.Context) orchestrator.Notified {
	return p.FinishWithin(ctx, p.c.t.Wait.Reply)
}

// FinishWithin is Finish with another entry of the table of waits.
func (p *child) FinishWithin(ctx context.Context, wait time.Duration) orchestrator.Notified {
	notified, err := p.Wait(p.c.t.Within(ctx, wait))
	if err != nil {
		p.c.t.Unmet("the process did not close with all its notifications (%s): %v", describe(notified), err)
	}
	return notified
}

// Observe waits for something to be notified, and returns what was, even if that never is.
func (p *child) Observe(ctx context.Context, done func(orchestrator.Notified) bool) orchestrator.Notified {
	notified, _ := p.Await(p.c.t.Within(ctx, p.c.t.Wait.Reply), done)
	return notified
}

// AwaitOutput waits until the output holds some text.
func (p *child) AwaitOutput(ctx context.Context, want string) orchestrator.Notified {
	notified, err := p.Await(p.c.t.Within(ctx, p.c.t.Wait.Reply), printed(want))
	// A gap that is never filled is for the rules about seq to find.
	if err != nil && !strings.Contains(notified.Output(), want) {
		p.c.t.Unmet("the process's output %q was not notified (%s): %v", want, describe(notified), err)
	}
	return notified
}

// AwaitExit waits for process/exited alone.
func (p *child) AwaitExit(ctx context.Context) orchestrator.Notified {
	notified, err := p.Await(p.c.t.Within(ctx, p.c.t.Wait.Reply), hasExited)
	if err != nil {
		p.c.t.Unmet("the process's exit was not notified: %v", err)
	}
	return notified
}

// Type writes to the process's stdin.
func (p *child) Type(ctx context.Context, input string, options ...orchestrator.Option) *child {
	status, err := p.Write(p.c.t.Within(ctx, p.c.t.Wait.Reply), []byte(input), options...)
	if p.c.t.Need(err); status != execwire.WriteAccepted {
		p.c.t.Unmet("process/write got the status %q", status)
	}
	return p
}

// Input is the params of a write with a fresh id.
func (p *child) Input(input string) execwire.WriteParams {
	return execwire.WriteParams{ProcessID: p.ID, Data: []byte(input), WriteID: shortID()}
}

// Read sends process/read.
func (p *child) Read(ctx context.Context, params execwire.ReadParams, options ...orchestrator.Option) reply {
	return p.c.ReplyTo(ctx, p.SendRead(params, options...))
}

// SendRead pipelines process/read.
func (p *child) SendRead(params execwire.ReadParams, options ...orchestrator.Option) *orchestrator.Call {
	params.ProcessID = p.ID
	return p.c.Send(execwire.MethodRead, params, options...)
}

// LongPoll leaves a read waiting on a WebSocket, so that what another connection does
// next cannot overtake it. No rule demands a pong during a read, so it may not come.
func (p *child) LongPoll(ctx context.Context) *orchestrator.Call {
	poll := p.SendRead(execwire.ReadParams{WaitMs: longPoll})
	_ = p.c.Ping(p.c.t.Within(ctx, p.c.t.Wait.Reply))
	return poll
}

// Retained is the decoded result of a read.
func (p *child) Retained(ctx context.Context, params execwire.ReadParams) execwire.ReadResult {
	return decode[execwire.ReadResult](p.c.t, p.Read(ctx, params))
}

// ReadToClose polls, as a client does after a resume. It returns the output and the last result.
func (p *child) ReadToClose(ctx context.Context) (output string, last execwire.ReadResult) {
	t := p.c.t
	var after uint64
	closed := t.Poll(ctx, t.Wait.Reply, func() bool {
		last = p.Retained(ctx, execwire.ReadParams{AfterSeq: after})
		output, after = output+joined(last.Chunks), max(last.NextSeq, 1)-1
		return last.Closed && len(last.Chunks) == 0
	})
	if !closed {
		t.Unmet("process/read did not report the process closed within %v", t.Wait.Reply)
	}
	return output, last
}

// Terminate sends process/terminate.
func (p *child) Terminate(ctx context.Context, options ...orchestrator.Option) reply {
	return p.c.Call(ctx, execwire.MethodTerminate, execwire.TerminateParams{ProcessID: p.ID}, options...)
}

// Signal sends process/signal.
func (p *child) Signal(ctx context.Context, name string) reply {
	return p.c.Call(ctx, execwire.MethodSignal, execwire.SignalParams{ProcessID: p.ID, Signal: name})
}

func printed(want string) func(orchestrator.Notified) bool { return printedAfter(0, want) }

// printedAfter also wants every notification between a seq and the last chunk, since
// they may arrive in any order.
func printedAfter(seq uint64, want string) func(orchestrator.Notified) bool {
	return func(n orchestrator.Notified) bool {
		if len(n.Chunks) == 0 || !strings.Contains(n.Output(), want) {
			return false
		}
		last, count := n.Chunks[len(n.Chunks)-1].Seq, uint64(len(n.Chunks))
		if hasExited(n) && n.Exits[0].Seq < last {
			count++
		}
		return seq+count >= last
	}
}

func hasExited(n orchestrator.Notified) bool { return len(n.Exits) > 0 }

// exitCode is for a process whose exit has been awaited.
func exitCode(n orchestrator.Notified) int { return n.Exits[0].ExitCode }

func joined(chunks []execwire.Chunk) string { return orchestrator.Notified{Chunks: chunks}.Output() }

func describe(n orchestrator.Notified) string {
	return fmt.Sprintf("so far %d output, %d exited, %d closed", len(n.Chunks), len(n.Exits), len(n.Closes))
}

func clipped(s string) string { return text.Clip(s, 300) }

func shortID() string { return strings.ToLower(rand.Text()[:8]) }
