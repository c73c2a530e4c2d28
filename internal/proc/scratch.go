package proc

import (
	"io/fs"
	"os"
	"path/filepath"
)

// RemoveAll removes a scratch folder, even if a program made parts of it read-only.
func RemoveAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	// What stays unreadable shows in the error of the second attempt.
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(dir)
}
