//go:build unix

package child

import (
	"os"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/peerproof/peerproof/spec/execwire"
)

// openStreams keeps our ends and returns the child's, also with an error.
func (c *Child) openStreams(command Command) ([]*os.File, error) {
	if command.TTY {
		return c.openTerminal()
	}
	stdin, err := c.openStdin(command.PipeStdin)
	if err != nil {
		return nil, err
	}
	theirs := []*os.File{stdin}
	for _, stream := range []execwire.Stream{execwire.Stdout, execwire.Stderr} {
		reader, writer, err := os.Pipe()
		if err != nil {
			return theirs, err
		}
		c.files, theirs = append(c.files, reader), append(theirs, writer)
		c.Outputs = append(c.Outputs, newOutput(stream, reader))
	}
	return theirs, nil
}

func (c *Child) openStdin(piped bool) (*os.File, error) {
	if !piped {
		return os.Open(os.DevNull)
	}
	reader, writer, err := os.Pipe()
	if err == nil {
		c.Stdin, c.files = writer, append(c.files, writer)
	}
	return reader, err
}

func (c *Child) openTerminal() ([]*os.File, error) {
	blocking, terminal, err := pty.Open()
	if err != nil {
		return nil, err
	}
	defer blocking.Close()
	theirs := []*os.File{terminal, terminal, terminal}
	if err := pty.Setsize(blocking, &pty.Winsize{Rows: 24, Cols: 80}); err != nil {
		return theirs, err
	}
	// The library's file is in blocking mode, where deadlines and Close do not
	// interrupt a read. A non-blocking copy is one that the runtime polls.
	fd, err := unix.FcntlInt(blocking.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return theirs, err
	}
	err = unix.SetNonblock(fd, true)
	master := os.NewFile(uintptr(fd), "pty")
	c.Stdin, c.files, c.Outputs = master, []*os.File{master}, []*Output{newOutput(execwire.PTY, master)}
	return theirs, err
}
