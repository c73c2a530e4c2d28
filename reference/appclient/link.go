package appclient

import (
	"context"
	"io"

	"github.com/peerproof/peerproof/spec/jsonrpc"
)

// maxUnsent is far above what [MaxCalls] calls can leave waiting for a server that reads.
const maxUnsent = 8 * MaxCalls

// link moves messages on goroutines of its own, so that no state of the server's
// pipes can keep the session from its deadline.
type link struct {
	batches chan batch
	unsent  chan *jsonrpc.Message
	// broken is closed when a write has failed.
	broken chan struct{}
}

type batch struct {
	lines [][]byte
	// end is why no more will come, or nil.
	end error
}

// newLink works until ctx ends. It then discards output until the pipes close, so
// that the server is not blocked while it shuts down.
func newLink(ctx context.Context, stdin io.Writer, stdout io.Reader) *link {
	l := &link{batches: make(chan batch), unsent: make(chan *jsonrpc.Message, maxUnsent), broken: make(chan struct{})}
	go l.write(ctx, stdin)
	go func() {
		l.read(ctx, stdout)
		_, _ = io.Copy(io.Discard, stdout)
	}()
	return l
}

func (l *link) read(ctx context.Context, stdout io.Reader) {
	reader := newBatchReader(stdout, maxLineBytes)
	for next := (batch{}); next.end == nil; {
		next.lines, next.end = reader.read()
		select {
		case l.batches <- next:
		case <-ctx.Done():
			return
		}
	}
}

func (l *link) write(ctx context.Context, stdin io.Writer) {
	for {
		select {
		case <-ctx.Done():
			return
		case message := <-l.unsent:
			line, err := jsonrpc.Marshal(message)
			if err == nil {
				_, err = stdin.Write(append(line, '\n'))
			}
			if err != nil {
				close(l.broken)
				return
			}
		}
	}
}

func (l *link) send(message jsonrpc.Message) error {
	select {
	case l.unsent <- &message:
		return nil
	default:
		return failf(RuntimeUnavailable, "Codex has left %d messages unread", maxUnsent)
	}
}
