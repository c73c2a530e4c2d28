//go:build unix

package files

import (
	"errors"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/peerproof/peerproof/spec/execwire"
)

// stage fills a new folder, and returns what names a path in it. A name ending in /
// is a directory, and "a>b" is a link.
func stage(t *testing.T, names ...string) func(string) string {
	t.Helper()
	dir := t.TempDir()
	for _, name := range names {
		var err error
		link, target, isLink := strings.Cut(name, ">")
		switch path := filepath.Join(dir, link); {
		case isLink:
			err = os.Symlink(target, path)
		case strings.HasSuffix(name, "/"):
			err = os.MkdirAll(path, 0o700)
		default:
			err = os.WriteFile(path, []byte("kept"), 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return func(name string) string { return filepath.Join(dir, name) }
}

func isInvalid(err error) bool { return errors.As(err, new(Invalid)) }

func TestCopyNeverReachesItsOwnSourceThroughALink(t *testing.T) {
	at := stage(t, "tree/deep/", "tree/deep/file", "alias>tree/deep", "merged/", "merged/deep>../tree/deep")
	for _, destination := range []string{"alias/copy", "merged"} {
		if err := Copy(t.Context(), at("tree"), at(destination), true); !isInvalid(err) {
			t.Errorf("to %s: %v", destination, err)
		}
	}
	if data, _ := Read(at("tree/deep/file")); string(data) != "kept" {
		t.Errorf("the source holds %q", data)
	}
}

// wantLimit checks an outcome at a limit, and one just past it.
func wantLimit(t *testing.T, at, past error, cause string) {
	t.Helper()
	if at != nil || !isInvalid(past) || !strings.Contains(past.Error(), cause) {
		t.Errorf("at the limit: %v; past it: %v; want %q", at, past, cause)
	}
}

func TestAFileMustFitInOneMessage(t *testing.T) {
	path := stage(t, "file")("file")
	read := func(size int64) error {
		err := os.Truncate(path, size)
		_, readErr := Read(path)
		return errors.Join(err, readErr)
	}
	wantLimit(t, read(47<<20), read(47<<20+1), "fs/open")
}

func TestAWrittenBlockIsBounded(t *testing.T) {
	var handles Handles
	defer handles.CloseAll()
	if err := handles.Open("h", stage(t)("file"), true); err != nil {
		t.Fatal(err)
	}
	block := make([]byte, 1<<20+1)
	wantLimit(t, handles.Write("h", 0, block[1:]), handles.Write("h", 0, block), "between 1 and 1048576")
}

func TestTheOptionsOfAWalkAreBounded(t *testing.T) {
	walk := func(depth, directories, entries uint64) error {
		_, err := Walk(t.TempDir(), execwire.WalkOptions{MaxDepth: depth, MaxDirectories: directories, MaxEntries: entries})
		return err
	}
	for _, past := range []error{walk(65, 1, 1), walk(0, 10001, 1), walk(0, 1, 50001)} {
		wantLimit(t, walk(64, 10000, 50000), past, "exceed maximums")
	}
	wantLimit(t, walk(0, 1, 1), walk(0, 1, 0), "greater than zero")
}

func TestAWalkIsTruncatedAtItsLimitOfBytes(t *testing.T) {
	at := stage(t, "file")
	for spare, fits := range map[int]bool{0: true, -1: false} {
		w := walker{WalkOptions: execwire.WalkOptions{MaxEntries: 9}, bytes: 32<<20 - len(execwire.FileURIOf(at("file"))) - spare}
		if w.list(queued{path: at("")}) != fits || (len(w.result.Entries) == 1) != fits {
			t.Errorf("with %d bytes to spare: %+v", spare, w.result)
		}
	}
}

func TestARefusedOpenEmptiesNothing(t *testing.T) {
	at := stage(t, "file")
	var handles Handles
	defer handles.CloseAll()
	if err := handles.Open("h", at("file"), false); err != nil {
		t.Fatal(err)
	}
	_, farErr := handles.Read("h", math.MaxUint64, 1)
	if err := handles.Open("h", at("file"), true); !isInvalid(err) || !isInvalid(farErr) {
		t.Errorf("a second open: %v; a far offset: %v", err, farErr)
	}
	if block, err := handles.Read("h", 0, 9); string(block.Data) != "kept" {
		t.Errorf("%q, %v", block.Data, err)
	}
}

func TestAWatchSeesEveryWayThatAPathCanChange(t *testing.T) {
	for name, change := range map[string]func(at func(string) string) error{
		"it is made through a link": func(at func(string) string) error { return os.Mkdir(at("real/inner/absent"), 0o700) },
		"a parent is renamed":       func(at func(string) string) error { return os.Rename(at("real"), at("moved")) },
		"the link is removed":       func(at func(string) string) error { return os.Remove(at("link")) },
		"the present file changes":  func(at func(string) string) error { return Write(at("present"), []byte("new")) },
	} {
		t.Run(name, func(t *testing.T) {
			at, changed := stage(t, "real/inner/", "link>real", "present"), make(chan struct{})
			var watch Watch
			defer watch.Stop()
			if !watch.Start([]string{at("link/inner/absent")}, []string{at("present")}, func() { close(changed) }) {
				t.Fatal("it is not watching")
			}
			if err := change(at); err != nil {
				t.Fatal(err)
			}
			<-changed
		})
	}
}

func TestAWatchIsDeclinedIfThePathsAreNotAsStated(t *testing.T) {
	at := stage(t, "file", "dangling>absent")
	var watch Watch
	defer watch.Stop()
	tooMany := make([]string, maxWatchedPaths+1)
	for i := range tooMany {
		tooMany[i] = at("absent")
	}
	for i, paths := range [][2][]string{{}, {{at("dangling")}}, {{at("absent")}, {at("gone")}}, {{at("file")}, {at("file")}}, {tooMany}} {
		if watch.Start(paths[0], paths[1], func() {}) {
			t.Errorf("case %d is watched", i)
		}
	}
	if !watch.Start(tooMany[1:], nil, func() {}) {
		t.Error("as many paths as the limit are not watched")
	}
}
