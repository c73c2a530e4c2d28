package execserver

import (
	"bufio"
	"context"
	"errors"
	"io"

	"github.com/peerproof/peerproof/spec/jsonrpc"
)

// ServeStream serves one connection, a message to a line, and closes both streams
// when it ends. The end of the input, the context or the server is no error. The
// connection's session is then detached, and lives on until [Server.Close].
func (s *Server) ServeStream(ctx context.Context, in io.ReadCloser, out io.WriteCloser) error {
	err := s.serve(ctx, &streamLink{
		in: in, out: out,
		lines:  jsonrpc.NewLineReader(in, jsonrpc.MaxBytes),
		buffer: bufio.NewWriterSize(out, 64<<10),
	})
	if errors.Is(err, io.EOF) || errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}

type streamLink struct {
	in, out io.Closer
	lines   *jsonrpc.LineReader
	buffer  *bufio.Writer
}

func (s *streamLink) read() ([]byte, error) { return s.lines.Read() }

func (s *streamLink) write(message []byte, more bool) error {
	_, _ = s.buffer.Write(message) // The buffer keeps the error for the next call.
	if err := s.buffer.WriteByte('\n'); err != nil || more {
		return err
	}
	return s.buffer.Flush()
}

func (s *streamLink) close() {
	_ = s.in.Close()
	_ = s.out.Close()
}

func (s *streamLink) describe() string { return "JSON-RPC message from exec-server stdio" }
