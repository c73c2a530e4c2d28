//go:build unix

package supervisor

import (
	"errors"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// pipeBytes is the most that Linux lets a pipe hold, unless root raises the limit.
const pipeBytes = 1 << 20

// streams relays stdin, stdout and stderr. Handing the server our own would hide the
// end of stdin from us, and would let the owner's death kill it with SIGPIPE.
type streams struct {
	ours, theirs [3]*os.File
	// inputEnded is closed when the owner or the server has closed its end of stdin.
	inputEnded chan struct{}
	// inputRefused is set if it was the server.
	inputRefused atomic.Bool
	closing      sync.Once
	outputs      sync.WaitGroup
}

func newStreams() (*streams, error) {
	s := &streams{inputEnded: make(chan struct{})}
	for i := range s.ours {
		var err error
		if s.ours[i], s.theirs[i], err = os.Pipe(); err != nil {
			return nil, err
		}
	}
	s.ours[0], s.theirs[0] = s.theirs[0], s.ours[0]
	return s, nil
}

func (s *streams) relay() {
	for _, file := range s.theirs {
		_ = file.Close()
	}
	endInput := sync.OnceFunc(func() { close(s.inputEnded) })
	go func() {
		if errors.Is(s.relayInput(endInput), unix.EPIPE) {
			s.inputRefused.Store(true)
		}
		s.closeInput()
		endInput()
		_, _ = io.Copy(io.Discard, os.Stdin)
	}()
	// The relay cannot see the end of stdin while a server that does not read blocks it.
	go func() {
		if hungUp(0, -1) {
			_ = s.ours[0].SetWriteDeadline(time.Now()) // It fails once the relay has finished.
		}
	}()
	go func() {
		if readerLeaves(s.ours[0]) {
			s.inputRefused.Store(true)
			endInput()
		}
	}()
	s.outputs.Go(func() {
		relayOutput(os.Stdout, s.ours[1])
		closeStdout()
	})
	s.outputs.Go(func() { relayOutput(os.Stderr, s.ours[2]) })
}

// relayInput calls ended if stdin ends with input still on its way. Otherwise the drain
// begins only once the end has been passed on, so that the server has all of it.
func (s *streams) relayInput(ended func()) error {
	// Plain reads and writes: splice would hold a pipe's lock while it waits.
	for buffer := make([]byte, 64<<10); ; {
		size, err := os.Stdin.Read(buffer)
		if err != nil {
			return err
		}
		written, err := s.ours[0].Write(buffer[:size])
		if errors.Is(err, os.ErrDeadlineExceeded) {
			ended()
			_ = s.ours[0].SetWriteDeadline(time.Time{})
			_, err = s.ours[0].Write(buffer[written:size])
		}
		if err != nil {
			return err
		}
	}
}

// closeInput returns only when the pipe is closed, whoever came first.
func (s *streams) closeInput() { s.closing.Do(func() { _ = s.ours[0].Close() }) }

// finish passes on what the pipes now hold, without waiting for their ends, which a
// process beyond our reach may keep open. The channel is closed when that is done.
func (s *streams) finish() <-chan struct{} {
	for _, output := range s.ours[1:] {
		_ = output.SetReadDeadline(time.Now())
	}
	done := make(chan struct{})
	go func() {
		s.outputs.Wait()
		close(done)
	}()
	return done
}

// relayOutput goes on reading when the owner has gone, so that the server can finish.
func relayOutput(to, from *os.File) {
	buffer := make([]byte, pipeBytes)
	for {
		n, err := from.Read(buffer)
		if errors.Is(err, os.ErrDeadlineExceeded) {
			withDescriptor(from, func(fd int) { n, _ = unix.Read(fd, buffer) })
		}
		writeAll(to, buffer[:max(n, 0)])
		if err != nil {
			return
		}
	}
}

// writeAll also copes with a stream that another holder has made non-blocking.
func writeAll(to *os.File, data []byte) {
	for len(data) > 0 {
		n, err := to.Write(data)
		if !errors.Is(err, unix.EAGAIN) {
			return
		}
		data = data[n:]
		withDescriptor(to, func(fd int) { _, _ = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLOUT}}, -1) })
	}
}

// closeStdout shows the owner the end of the stream, and keeps descriptor 1 taken.
func closeStdout() {
	if null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0); err == nil {
		_ = unix.Dup2(int(null.Fd()), 1)
		_ = null.Close()
	}
}

// hungUp waits up to timeout milliseconds, or without limit if it is negative, for the
// other end of a pipe or socket to close.
func hungUp(fd, timeout int) bool {
	for {
		n, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: pollHangUp}}, timeout)
		if !errors.Is(err, unix.EINTR) {
			return n > 0
		}
	}
}

// readerLeaves waits until the pipe has no reader, or we close it. It waits in Go's
// poller, because a blocked poll call would keep the pipe open.
func readerLeaves(pipe *os.File) (left bool) {
	if raw, err := pipe.SyscallConn(); err == nil {
		_ = raw.Read(func(fd uintptr) bool { return hungUp(int(fd), 0) })
		withDescriptor(pipe, func(fd int) { left = hungUp(fd, 0) })
	}
	return left
}

func withDescriptor(file *os.File, use func(fd int)) {
	if raw, err := file.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { use(int(fd)) }) // It fails once the file is closed.
	}
}
