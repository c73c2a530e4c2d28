package appclient

import (
	"bytes"
	"io"

	"github.com/peerproof/peerproof/spec/jsonrpc"
)

// batchReader splits a stream into lines, and keeps together those that one read
// completed. Unlike [jsonrpc.LineReader], it so lets the client see a violation that
// came with a call or a completion before it acts on either.
type batchReader struct {
	source  io.Reader
	limit   int
	buffer  []byte
	partial []byte
}

func newBatchReader(source io.Reader, limit int) *batchReader {
	// As much as a pipe can hold, so that a read never ends inside a write.
	return &batchReader{source: source, limit: limit, buffer: make([]byte, 1<<20)}
}

// read leaves out blank lines and line ends. It may return lines with an error, after
// which the reader is of no further use.
func (b *batchReader) read() (lines [][]byte, err error) {
	n, err := b.source.Read(b.buffer)
	for part := range bytes.Lines(b.buffer[:n]) {
		b.partial = append(b.partial, part...)
		line, ended := bytes.CutSuffix(b.partial, []byte("\n"))
		if line = bytes.TrimSuffix(line, []byte("\r")); len(line) > b.limit {
			return lines, jsonrpc.ErrTooLong
		}
		if !ended {
			break
		}
		if b.partial = nil; len(bytes.TrimSpace(line)) > 0 {
			lines = append(lines, line)
		}
	}
	// The last line needs no end; but half of one only shows that the server died.
	if err != nil {
		if _, invalid := jsonrpc.Parse(b.partial); invalid == nil {
			lines = append(lines, bytes.TrimSuffix(b.partial, []byte("\r")))
		}
	}
	return lines, err
}
