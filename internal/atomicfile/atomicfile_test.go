package atomicfile_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/peerproof/peerproof/internal/atomicfile"
)

func TestWriteFollowsALinkAndLeavesNothingElse(t *testing.T) {
	dir := t.TempDir()
	file, link := filepath.Join(dir, "file"), filepath.Join(dir, "link")
	for _, err := range []error{
		atomicfile.Write(file, []byte("old"), 0o600), os.Symlink(file, link),
		atomicfile.Check(link), atomicfile.Write(link, []byte("new"), 0o600),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	data, _ := os.ReadFile(file)
	entries, _ := os.ReadDir(dir)
	if string(data) != "new" || len(entries) != 2 {
		t.Errorf("the file holds %q, and the folder %v", data, entries)
	}
}

func TestErrorsNameTheUsersPath(t *testing.T) {
	for _, path := range []string{t.TempDir(), filepath.Join(t.TempDir(), "missing", "file")} {
		for _, err := range []error{atomicfile.Check(path), atomicfile.Write(path, nil, 0o600)} {
			if err == nil || !strings.HasPrefix(err.Error(), "cannot write "+path+": ") {
				t.Errorf("%s: %v", path, err)
			}
		}
	}
}
