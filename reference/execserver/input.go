package execserver

import (
	"context"
	"crypto/sha256"
	"io"

	"github.com/peerproof/peerproof/internal/event"
	"github.com/peerproof/peerproof/spec/execwire"
)

const (
	// maxQueuedInput is how much a child may leave unread before writes block.
	maxQueuedInput = 1 << 20
	// rememberedWrites is how many write ids of a process are kept, as in Codex.
	rememberedWrites = 4096
)

// writeID is a digest, since the client's ids may be of any length.
type writeID [sha256.Size]byte

// input queues writes for a child's stdin, so that a child that does not read
// blocks only the requests that write to it.
type input struct {
	stdin io.Writer

	mu       event.Monitor
	queue    [][]byte
	bytes    int
	draining bool
	exited   bool
	seen     map[writeID]bool
	order    []writeID
}

func newInput(stdin io.Writer) *input { return &input{stdin: stdin, seen: map[writeID]bool{}} }

// write calls block before it waits for room.
func (in *input) write(ctx context.Context, id writeID, data []byte, block func()) error {
	in.mu.Lock()
	defer in.mu.Unlock()
	canAnswer := func() bool { return in.seen[id] || in.exited || in.bytes < maxQueuedInput }
	if !canAnswer() {
		block()
		if err := in.mu.Await(ctx, canAnswer); err != nil {
			return err
		}
	}
	// Once the child is gone, a full queue may never move again.
	if in.seen[id] || in.bytes >= maxQueuedInput {
		return nil
	}
	in.remember(id)
	if len(data) > 0 {
		in.queue, in.bytes = append(in.queue, data), in.bytes+len(data)
	}
	if !in.draining {
		in.draining = true
		go in.drain()
	}
	return nil
}

func (in *input) remember(id writeID) {
	in.seen[id], in.order = true, append(in.order, id)
	if len(in.order) > rememberedWrites {
		delete(in.seen, in.order[0])
		in.order = in.order[1:]
	}
}

func (in *input) drain() {
	in.mu.Lock()
	defer in.mu.Unlock()
	for len(in.queue) > 0 {
		data := in.queue[0]
		in.queue[0], in.queue = nil, in.queue[1:]
		in.mu.Unlock()
		_, _ = in.stdin.Write(data) // Accepted means queued, even if nobody reads any more.
		in.mu.Lock()
		in.bytes -= len(data)
		in.mu.Broadcast()
	}
	in.draining = false
	in.mu.Broadcast()
}

func (in *input) childExited() { in.mu.Update(func() { in.exited = true }) }

// close waits for the queue to empty, which it does at once when stdin is closed.
func (in *input) close() {
	_ = in.mu.Until(context.Background(), func() bool { return !in.draining })
}

func writeProcess(r *request, params execwire.WriteParams) (execwire.WriteResult, error) {
	p := r.session.process(params.ProcessID)
	switch {
	case params.WriteID == "":
		return execwire.WriteResult{}, invalidParams("writeId must not be empty")
	case p == nil:
		return execwire.WriteResult{Status: execwire.WriteUnknownProcess}, nil
	case p.child.Stdin == nil:
		return execwire.WriteResult{Status: execwire.WriteStdinClosed}, nil
	}
	err := p.input.write(r.ctx, sha256.Sum256([]byte(params.WriteID)), params.Data, r.block)
	return execwire.WriteResult{Status: execwire.WriteAccepted}, err
}
