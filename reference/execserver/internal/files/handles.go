package files

import (
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"sync"

	"github.com/peerproof/peerproof/spec/execwire"
)

// The limits that Codex has.
const (
	maxHandles       = 128
	maxHandleIDBytes = 32
	maxBlockBytes    = 1 << 20
)

type unknownHandle string

func (u unknownHandle) Error() string { return "unknown file handle `" + string(u) + "`" }

func (unknownHandle) Is(target error) bool { return target == fs.ErrNotExist }

// Handles are the open files of one connection. The zero value has none.
type Handles struct {
	mu   sync.Mutex
	open map[string]*os.File
}

// Open opens a file for reading, or empties it for writing. A refusal empties nothing.
func (h *Handles) Open(id, path string, replace bool) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case len(id) > maxHandleIDBytes:
		return invalidf("file handle ID must not exceed %d bytes", maxHandleIDBytes)
	case h.open[id] != nil:
		return invalidf("file handle `%s` already exists", id)
	case len(h.open) == maxHandles:
		return invalidf("at most %d file handles may be open on a connection", maxHandles)
	case h.open == nil:
		h.open = map[string]*os.File{}
	}
	flags := os.O_RDONLY
	if replace {
		flags = replacing
	}
	file, _, err := openRegular(path, flags, 0o666)
	if err == nil {
		h.open[id] = file
	}
	return err
}

func (h *Handles) find(id, verb string, offset, length uint64) (*os.File, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case length == 0 || length > maxBlockBytes:
		return nil, invalidf("file %s block length must be between 1 and %d", verb, maxBlockBytes)
	case offset > math.MaxInt64-length:
		return nil, invalidf("file %s block offset is too large", verb)
	case h.open[id] == nil:
		return nil, unknownHandle(id)
	}
	return h.open[id], nil
}

// Read reads a block.
func (h *Handles) Read(id string, offset, length uint64) (execwire.Block, error) {
	file, err := h.find(id, "read", offset, length)
	if err != nil {
		return execwire.Block{}, err
	}
	data := make([]byte, length)
	n, err := file.ReadAt(data, int64(offset))
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return execwire.Block{Data: data[:n], EOF: n < len(data)}, err
}

// Write writes a block.
func (h *Handles) Write(id string, offset uint64, data []byte) error {
	file, err := h.find(id, "write", offset, uint64(len(data)))
	if err == nil {
		_, err = file.WriteAt(data, int64(offset))
	}
	return err
}

// Close accepts an unknown id.
func (h *Handles) Close(id string) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	file := h.open[id]
	if delete(h.open, id); file == nil {
		return nil
	}
	return file.Close()
}

// CloseAll is for the end of the connection.
func (h *Handles) CloseAll() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, file := range h.open {
		_ = file.Close()
	}
	clear(h.open)
}
