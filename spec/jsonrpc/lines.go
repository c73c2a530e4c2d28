package jsonrpc

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

// ErrTooLong is returned for a line past the reader's limit.
var ErrTooLong = errors.New("the line is longer than the size limit")

// LineReader splits a stream into messages, one to a line.
type LineReader struct {
	reader *bufio.Reader
	limit  int
}

// NewLineReader reads lines of at most limit bytes, not counting their ends.
func NewLineReader(r io.Reader, limit int) *LineReader {
	return &LineReader{reader: bufio.NewReaderSize(r, 64<<10), limit: limit}
}

// Read returns the next line that is not blank, without its LF or CRLF. The last
// line needs no end. The caller owns the result. After an error, [io.EOF]
// included, the reader is of no further use.
func (l *LineReader) Read() ([]byte, error) {
	var line []byte
	for {
		part, err := l.reader.ReadSlice('\n')
		line = append(line, part...)
		content := bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r"))
		switch {
		case len(content) > l.limit:
			return nil, ErrTooLong
		case errors.Is(err, bufio.ErrBufferFull):
		case err != nil && !errors.Is(err, io.EOF):
			return nil, err
		case len(bytes.Trim(content, " \t\r")) > 0:
			return content, nil
		case err != nil:
			return nil, err
		default:
			line = nil
		}
	}
}
