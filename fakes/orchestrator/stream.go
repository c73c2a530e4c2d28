package orchestrator

import (
	"io"

	"github.com/peerproof/peerproof/spec/jsonrpc"
)

// Attach speaks to a server over its stdout and stdin, one message to a line.
// Closing either stream must interrupt a call that is blocked on it, as it does
// for pipes.
func Attach(stdout io.ReadCloser, stdin io.WriteCloser, options Options) *Conn {
	conn := &Conn{options: options}
	return conn.run(streamLink{stdout: stdout, stdin: stdin, lines: jsonrpc.NewLineReader(stdout, jsonrpc.MaxBytes)})
}

type streamLink struct {
	stdout io.Closer
	stdin  io.WriteCloser
	lines  *jsonrpc.LineReader
}

func (s streamLink) read() ([]byte, bool, error) {
	line, err := s.lines.Read()
	return line, false, err
}

func (s streamLink) write(f frame) error {
	for i, part := range f.parts {
		if !f.raw && i == len(f.parts)-1 {
			part = append(part[:len(part):len(part)], '\n')
		}
		if _, err := s.stdin.Write(part); err != nil {
			return err
		}
	}
	return nil
}

func (s streamLink) closeWrite() error { return s.stdin.Close() }

func (s streamLink) close() {
	_ = s.stdin.Close()
	_ = s.stdout.Close()
}
