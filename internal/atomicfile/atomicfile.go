// Package atomicfile writes a file whole or not at all.
package atomicfile

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Write replaces the file at path, or the one that it links to. A device or a
// pipe, such as /dev/stdout, is written in place.
func Write(path string, data []byte, mode fs.FileMode) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return describe(path, os.WriteFile(path, data, mode))
	}
	destination := path
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		destination = resolved
	}
	file, err := createBeside(destination, mode)
	if err != nil {
		return describe(path, err)
	}
	_, err = file.Write(data)
	if err = errors.Join(err, file.Sync(), file.Close()); err == nil {
		err = os.Rename(file.Name(), destination)
	}
	if err != nil {
		_ = os.Remove(file.Name())
	}
	return describe(path, err)
}

// Check tells, before long work, whether Write is likely to succeed.
func Check(path string) error {
	switch info, err := os.Stat(path); {
	case err == nil && info.IsDir():
		return describe(path, errors.New("it is a folder"))
	case err == nil && !info.Mode().IsRegular():
		return nil
	}
	file, err := createBeside(path, 0o600)
	if err != nil {
		return describe(path, err)
	}
	return describe(path, errors.Join(file.Close(), os.Remove(file.Name())))
}

func createBeside(path string, mode fs.FileMode) (*os.File, error) {
	name := filepath.Join(filepath.Dir(path), ".peerproof-"+rand.Text())
	return os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
}

// describe names the user's path, not the temporary one.
func describe(path string, err error) error {
	if err == nil {
		return nil
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("cannot write %s: %w", path, err)
}
