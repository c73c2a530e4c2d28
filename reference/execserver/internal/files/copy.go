package files

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Copy copies links as links, and merges a tree into a directory that exists.
func Copy(ctx context.Context, source, destination string, recursive bool) error {
	info, err := os.Lstat(source)
	switch {
	case err != nil:
		return err
	case info.IsDir() && !recursive:
		return Invalid("fs/copy requires recursive: true when sourcePath is a directory")
	case !isCopyable(info.Mode()):
		return Invalid("fs/copy only supports regular files, directories, and symlinks")
	}
	return copyEntry(ctx, source, destination, info)
}

func isCopyable(mode fs.FileMode) bool { return mode.Type()&^(fs.ModeDir|fs.ModeSymlink) == 0 }

func copyEntry(ctx context.Context, source, destination string, info fs.FileInfo) error {
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case info.IsDir():
		return copyTree(ctx, source, destination, info)
	case info.Mode().IsRegular():
		return copyFile(source, destination)
	}
	target, err := os.Readlink(source)
	if err != nil {
		return err
	}
	return os.Symlink(target, destination)
}

func copyTree(ctx context.Context, source, destination string, info fs.FileInfo) error {
	// At every level, since a link in the destination may lead back into the source.
	if isWithin(destination, info) {
		return Invalid("fs/copy cannot copy a directory to itself or one of its descendants")
	}
	entries, err := os.ReadDir(source)
	if err == nil {
		err = os.MkdirAll(destination, 0o777)
	}
	if err != nil {
		return err
	}
	for _, entry := range entries {
		info, err := entry.Info()
		if err == nil && isCopyable(info.Mode()) {
			err = copyEntry(ctx, filepath.Join(source, entry.Name()), filepath.Join(destination, entry.Name()), info)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// isWithin reports whether a path, which need not exist, is the directory or below it.
func isWithin(path string, directory fs.FileInfo) bool {
	existing, _ := nearestExisting(path)
	if resolved, err := filepath.EvalSymlinks(existing); err == nil {
		existing = resolved
	}
	for ; ; existing = filepath.Dir(existing) {
		if info, err := os.Stat(existing); err == nil && os.SameFile(info, directory) {
			return true
		}
		if existing == filepath.Dir(existing) {
			return false
		}
	}
}

// nearestExisting returns the longest start of the path that exists, and the start
// that is one name longer.
func nearestExisting(path string) (existing, next string) {
	for existing = path; existing != filepath.Dir(existing); existing, next = filepath.Dir(existing), existing {
		if _, err := os.Lstat(existing); err == nil {
			break
		}
	}
	return existing, next
}

func copyFile(source, destination string) error {
	from, fromInfo, err := openRegular(source, os.O_RDONLY, 0)
	if err != nil {
		return err
	}
	defer from.Close()
	// Nothing is truncated until the two are known to differ.
	to, toInfo, err := openRegular(destination, os.O_WRONLY|os.O_CREATE, fromInfo.Mode().Perm())
	if err != nil {
		return err
	}
	if os.SameFile(fromInfo, toInfo) {
		err = Invalid("fs/copy cannot copy a file onto itself")
	} else if err = to.Truncate(0); err == nil {
		_ = to.Chmod(fromInfo.Mode().Perm()) // Another user's file keeps its mode.
		_, err = io.Copy(to, from)
	}
	return errors.Join(err, to.Close())
}
