package orchestrator

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

	"github.com/peerproof/peerproof/spec/execwire"
	"github.com/peerproof/peerproof/spec/jsonrpc"
)

// Process is a process as one connection sees it.
type Process struct {
	ID string

	conn *Conn
	// from is where its notifications begin; the id may have been used before.
	from int
}

// Start starts a process and waits for the server to confirm it.
func (c *Conn) Start(ctx context.Context, params execwire.StartParams, options ...Option) (*Process, error) {
	call := c.Send(execwire.MethodStart, params, options...)
	if err := call.Result(ctx, nil); err != nil {
		return nil, err
	}
	return &Process{ID: params.ProcessID, conn: c, from: call.from}, nil
}

// Process addresses a process that was started some other way, or before a resume.
func (c *Conn) Process(id string) *Process { return &Process{ID: id, conn: c} }

// Write sends input under a fresh write id, and returns the server's status.
func (p *Process) Write(ctx context.Context, data []byte, options ...Option) (string, error) {
	params := execwire.WriteParams{ProcessID: p.ID, Data: data, WriteID: rand.Text()}
	result, err := resultOf[execwire.WriteResult](ctx, p.conn.Send(execwire.MethodWrite, params, options...))
	return result.Status, err
}

// Read asks for retained output. It fills in the process id.
func (p *Process) Read(ctx context.Context, params execwire.ReadParams, options ...Option) (execwire.ReadResult, error) {
	params.ProcessID = p.ID
	return resultOf[execwire.ReadResult](ctx, p.conn.Send(execwire.MethodRead, params, options...))
}

// Interrupt asks for SIGINT.
func (p *Process) Interrupt(ctx context.Context, options ...Option) error {
	params := execwire.SignalParams{ProcessID: p.ID, Signal: execwire.SignalInterrupt}
	return p.conn.Send(execwire.MethodSignal, params, options...).Result(ctx, nil)
}

// Terminate asks for the process to be killed, and returns whether it was running.
func (p *Process) Terminate(ctx context.Context, options ...Option) (bool, error) {
	params := execwire.TerminateParams{ProcessID: p.ID}
	result, err := resultOf[execwire.TerminateResult](ctx, p.conn.Send(execwire.MethodTerminate, params, options...))
	return result.Running, err
}

// Notified is what the notifications about a process have said so far.
type Notified struct {
	// Chunks are in the order of their seq, which need not be that of arrival.
	Chunks []execwire.Chunk
	Exits  []execwire.Exited
	Closes []execwire.Closed
}

// Output joins the chunks of the given streams, or of all streams.
func (n Notified) Output(streams ...execwire.Stream) string {
	var output strings.Builder
	for _, chunk := range n.Chunks {
		if len(streams) == 0 || slices.Contains(streams, chunk.Stream) {
			output.Write(chunk.Data)
		}
	}
	return output.String()
}

// Complete reports whether the exit, the close and as many notifications as the
// close's seq counts have come.
func (n Notified) Complete() bool {
	return len(n.Exits) > 0 && len(n.Closes) > 0 && uint64(len(n.Chunks)+len(n.Exits)+len(n.Closes)) >= n.Closes[0].Seq
}

func (n *Notified) add(message Message) (err error) {
	switch message.Method {
	case execwire.NotifyOutput:
		n.Chunks, err = appendDecoded(n.Chunks, message.Params)
		if last := len(n.Chunks) - 1; last > 0 && n.Chunks[last].Seq < n.Chunks[last-1].Seq {
			slices.SortStableFunc(n.Chunks, func(a, b execwire.Chunk) int { return cmp.Compare(a.Seq, b.Seq) })
		}
	case execwire.NotifyExited:
		n.Exits, err = appendDecoded(n.Exits, message.Params)
	case execwire.NotifyClosed:
		n.Closes, err = appendDecoded(n.Closes, message.Params)
	}
	if err != nil {
		return fmt.Errorf("a %s notification is malformed: %w", message.Method, err)
	}
	return nil
}

func appendDecoded[T any](list []T, params []byte) ([]T, error) {
	var item T
	if err := jsonrpc.Decode(params, &item); err != nil {
		return list, err
	}
	return append(list, item), nil
}

// Await takes in the process's notifications until done is true of all that have
// come. With an error it still returns what they said.
func (p *Process) Await(ctx context.Context, done func(Notified) bool) (Notified, error) {
	var notified Notified
	for next := p.from; ; {
		for _, message := range p.conn.since(next) {
			next++
			if !message.IsNotification() || message.processID != p.ID {
				continue
			}
			if err := notified.add(message); err != nil {
				return notified, err
			}
		}
		if done(notified) {
			return notified, nil
		}
		if _, err := p.conn.Await(ctx, next, func(Message) bool { return true }); err != nil || ctx.Err() != nil {
			return notified, cmp.Or(err, context.Cause(ctx))
		}
	}
}

// Wait returns once the process has closed and all of its notifications have come.
func (p *Process) Wait(ctx context.Context) (Notified, error) { return p.Await(ctx, Notified.Complete) }

// since shares the inbox, which only grows.
func (c *Conn) since(index int) []Message {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.inbox[index:]
}
