package harness

import (
	"context"
	"time"

	"github.com/peerproof/peerproof/internal/proc"
)

// StartOwner starts a program of ours that is to launch the target and hand it these
// streams. Unlike with Start, its exit is not the target's, and so is not noted.
func (c *Case) StartOwner(command proc.Command) *Process {
	command.Scratch = c.dir
	tree, err := proc.Start(command)
	c.Must(err)
	p := &Process{Tree: tree, c: c, stderr: newCapture(), noted: make(chan struct{})}
	p.readers.Go(func() { p.stderr.readFrom(tree.Stderr) })
	p.readers.Go(func() {
		<-tree.Exited()
		close(p.noted)
	})
	c.Cleanup(p.readers.Wait)
	c.Cleanup(tree.Close)
	c.processes = append(c.processes, p)
	return p
}

// StderrToEnd waits for stderr to end, and returns what has come by then or by the limit.
func (p *Process) StderrToEnd(ctx context.Context, wait time.Duration) string {
	p.stderr.awaitEnd(p.c.Within(ctx, wait))
	data, _ := p.stderr.contents()
	return string(data)
}
