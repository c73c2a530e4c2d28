package child

import (
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/peerproof/peerproof/spec/execwire"
)

// Output is one of a child's output streams.
type Output struct {
	Stream execwire.Stream
	file   *os.File

	catchingUp atomic.Bool
	caughtUp   chan struct{}
}

func newOutput(stream execwire.Stream, file *os.File) *Output {
	return &Output{Stream: stream, file: file, caughtUp: make(chan struct{})}
}

// buffers are the size of a pipe, so one read can empty it.
var buffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}

// Pump passes on the output until it ends. Deliver may block, which blocks the
// child, and must not keep the data.
func (o *Output) Pump(deliver func([]byte)) {
	markCaughtUp := sync.OnceFunc(func() { close(o.caughtUp) })
	defer markCaughtUp()
	buffer := buffers.Get().(*[64 << 10]byte)
	defer buffers.Put(buffer)
	for {
		n, err := o.file.Read(buffer[:])
		deliver(buffer[:n])
		if errors.Is(err, os.ErrDeadlineExceeded) {
			o.drain(buffer[:], deliver)
			if o.catchingUp.Swap(false) {
				err = o.file.SetReadDeadline(time.Time{})
				markCaughtUp()
			}
		}
		// A terminal reports its end as an I/O error.
		if err != nil {
			return
		}
	}
}

// drain stops at the most that a pipe can hold, since a stray writer may go on for ever.
func (o *Output) drain(buffer []byte, deliver func([]byte)) {
	for left := 1 << 20; left > 0; {
		n := readNow(o.file, buffer)
		if n <= 0 {
			return
		}
		deliver(buffer[:n])
		left -= n
	}
}
