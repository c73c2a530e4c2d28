package files

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/peerproof/peerproof/reference/execserver/internal/oserror"
	"github.com/peerproof/peerproof/spec/execwire"
)

// The caps that Codex has, and one on the size of the reply.
const (
	maxWalkDepth       = 64
	maxWalkDirectories = 10000
	maxWalkEntries     = 50000
	maxWalkBytes       = 32 << 20
)

type walker struct {
	execwire.WalkOptions
	result execwire.WalkResult
	// entered holds real paths, so that links make no cycle.
	entered map[string]bool
	queue   []queued
	bytes   int
}

type queued struct {
	path  string
	depth uint64
}

// Walk lists a tree breadth first. A root that is no directory has no entries.
func Walk(root string, options execwire.WalkOptions) (execwire.WalkResult, error) {
	w := walker{WalkOptions: options, entered: map[string]bool{}}
	if options.MaxDirectories == 0 || options.MaxEntries == 0 {
		return w.result, Invalid("filesystem walk limits must be greater than zero")
	}
	if options.MaxDepth > maxWalkDepth || options.MaxDirectories > maxWalkDirectories || options.MaxEntries > maxWalkEntries {
		return w.result, invalidf("filesystem walk limits exceed maximums: depth=%d, directories=%d, entries=%d", maxWalkDepth, maxWalkDirectories, maxWalkEntries)
	}
	info, err := os.Lstat(root)
	if err != nil {
		return w.result, err
	}
	if w.kindOf(root, info.Mode()) == "directory" {
		w.enter(root, 0)
	}
	for next := 0; next < len(w.queue); next++ {
		if !w.list(w.queue[next]) {
			w.result.Truncated = true
			break
		}
	}
	return w.result, nil
}

// kindOf is empty for what a walk leaves out.
func (w *walker) kindOf(path string, mode fs.FileMode) string {
	if mode&fs.ModeSymlink != 0 && w.FollowDirectorySymlinks {
		if target, err := os.Stat(path); err == nil && target.IsDir() {
			mode = target.Mode()
		}
	}
	switch {
	case mode.IsDir():
		return "directory"
	case mode.IsRegular():
		return "file"
	}
	return ""
}

func (w *walker) enter(path string, depth uint64) {
	identity := path
	if w.FollowDirectorySymlinks {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			identity = resolved
		}
	}
	switch {
	case w.entered[identity]:
	case uint64(len(w.queue)) == w.MaxDirectories:
		w.result.Truncated = true
	default:
		w.entered[identity], w.queue = true, append(w.queue, queued{path, depth})
	}
}

// list reports whether all of the directory's entries had room.
func (w *walker) list(directory queued) bool {
	entries, err := os.ReadDir(directory.path)
	if err != nil {
		w.result.Errors = append(w.result.Errors, execwire.WalkError{Path: execwire.FileURIOf(directory.path), Message: oserror.Text(err)})
	}
	for _, entry := range entries {
		path := filepath.Join(directory.path, entry.Name())
		found := execwire.WalkEntry{Path: execwire.FileURIOf(path), Kind: w.kindOf(path, entry.Type())}
		if found.Kind == "" {
			continue
		}
		if w.bytes += len(found.Path); uint64(len(w.result.Entries)) == w.MaxEntries || w.bytes > maxWalkBytes {
			return false
		}
		w.result.Entries = append(w.result.Entries, found)
		pruned := w.PruneHiddenDirectories && strings.HasPrefix(entry.Name(), ".")
		if found.Kind == "directory" && directory.depth < w.MaxDepth && !pruned {
			w.enter(path, directory.depth+1)
		}
	}
	return true
}
