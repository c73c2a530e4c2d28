// Package files does the exec server's file operations. All but a watch stay on the
// calling goroutine, so a sandbox on its thread holds for them.
package files

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/peerproof/peerproof/spec/execwire"
)

// Both keep a reply within the limits of one message.
const (
	maxReadBytes = 47 << 20
	maxListed    = 65000
)

// Invalid is a request that no state of the file system would allow, or that is past a limit.
type Invalid string

func (i Invalid) Error() string { return string(i) }

func invalidf(format string, args ...any) error { return Invalid(fmt.Sprintf(format, args...)) }

// RefuseLinks fails if any existing part of the path is a symbolic link.
func RefuseLinks(path string) error {
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		if info, err := os.Lstat(path); err == nil && info.Mode()&fs.ModeSymlink != 0 {
			return Invalid("path contains a symbolic link")
		}
	}
	return nil
}

// openRegular never waits for the other end of a FIFO.
func openRegular(path string, flags int, mode fs.FileMode) (*os.File, fs.FileInfo, error) {
	file, err := os.OpenFile(path, flags|syscall.O_NONBLOCK|syscall.O_NOCTTY, mode)
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = invalidf("path `%s` is not a file", path)
	}
	if err != nil {
		_ = file.Close()
		return nil, nil, err
	}
	return file, info, nil
}

const replacing = os.O_WRONLY | os.O_CREATE | os.O_TRUNC

// Read returns a whole file.
func Read(path string) ([]byte, error) {
	file, _, err := openRegular(path, os.O_RDONLY, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	// The size that a file claims is not trusted: it may grow, or be in /proc.
	data, err := io.ReadAll(io.LimitReader(file, maxReadBytes+1))
	if len(data) > maxReadBytes {
		return nil, invalidf("the file has more than %d MiB; read it in blocks, with fs/open", maxReadBytes>>20)
	}
	return data, err
}

// Write replaces a file's contents, and makes no parents.
func Write(path string, data []byte) error {
	file, _, err := openRegular(path, replacing, 0o666)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}

// MakeDirectory makes parents and accepts a directory that exists, if it is recursive.
func MakeDirectory(path string, recursive bool) error {
	if recursive {
		return os.MkdirAll(path, 0o777)
	}
	return os.Mkdir(path, 0o777)
}

// Remove removes a link, never its target. With force, a missing path is no error.
func Remove(path string, recursive, force bool) error {
	err := os.Remove(path)
	switch {
	case force && errors.Is(err, fs.ErrNotExist):
		return nil
	case recursive && errors.Is(err, fs.ErrExist): // The directory is not empty.
		return removeTree(path)
	}
	return err
}

// removeTree is not os.RemoveAll, which reads the parent; a sandbox may forbid that.
func removeTree(path string) error {
	root, err := os.OpenRoot(path)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	entries, err := fs.ReadDir(root.FS(), ".")
	for _, entry := range entries {
		err = errors.Join(err, root.RemoveAll(entry.Name()))
	}
	if err != nil {
		return err
	}
	return os.Remove(path)
}

// Describe follows a link, and says that it has.
func Describe(path string) (execwire.FileMetadata, error) {
	info, err := os.Lstat(path)
	isLink := err == nil && info.Mode()&fs.ModeSymlink != 0
	if isLink {
		info, err = os.Stat(path)
	}
	if err != nil {
		return execwire.FileMetadata{}, err
	}
	return execwire.FileMetadata{
		IsDirectory: info.IsDir(), IsFile: info.Mode().IsRegular(), IsSymlink: isLink,
		Size: info.Size(), ModifiedAtMs: info.ModTime().UnixMilli(),
	}, nil
}

// List leaves out links that lead nowhere.
func List(path string) (listing execwire.Directory, _ error) {
	entries, err := os.ReadDir(path)
	if len(entries) > maxListed {
		return listing, invalidf("the directory has more than %d entries", maxListed)
	}
	for _, entry := range entries {
		kind := entry.Type()
		if kind&fs.ModeSymlink != 0 {
			target, err := os.Stat(filepath.Join(path, entry.Name()))
			if err != nil {
				continue
			}
			kind = target.Mode()
		}
		listing.Entries = append(listing.Entries, execwire.DirectoryEntry{FileName: entry.Name(), IsDirectory: kind.IsDir(), IsFile: kind.IsRegular()})
	}
	return listing, err
}
