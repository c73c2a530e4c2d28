//go:build unix

package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/peerproof/peerproof/internal/seeded"
	"github.com/peerproof/peerproof/spec/execwire"
)

func tree(path string, access execwire.Access) execwire.SandboxEntry {
	return execwire.Tree(execwire.FileURIOf(path), access)
}

// Landlock gives a file the most that any tree above it allows, and the protocol gives
// it what the nearest does. A policy is accepted just when the two always agree.
func TestAPolicyIsAcceptedJustWhenLandlockWouldMatchIt(t *testing.T) {
	paths := []string{"/", "/no-a", "/no-a/b", "/no-a/b/c", "/no-ab"}
	rapid.Check(t, func(t *rapid.T) {
		given := rapid.MapOf(rapid.SampledFrom(paths), rapid.SampledFrom([]execwire.Access{"read", "write", "deny", "none"})).Draw(t, "entries")
		wanted, agree := execwire.ReadOnly(""), true
		wanted.Permissions.FileSystem.Entries = nil
		for path, access := range given {
			wanted.Permissions.FileSystem.Entries = append(wanted.Permissions.FileSystem.Entries, tree(path, access))
			for above := path; above != "/"; {
				above = filepath.Dir(above)
				agree = agree && levels[given[above]] <= levels[access]
			}
		}
		if _, err := resolve(*wanted, ""); (err == nil) != agree || (err != nil && !errors.Is(err, ErrUnenforceable)) {
			t.Fatalf("agree is %v, and the error is %v", agree, err)
		}
	})
}

func TestWhatIsRefused(t *testing.T) {
	dir := t.TempDir()
	if err := errors.Join(os.MkdirAll(dir+"/work/.git", 0o700), os.Symlink("work/.git", dir+"/alias")); err != nil {
		t.Fatal(err)
	}
	protecting := func(subpath, ifMissing string) execwire.SandboxEntry {
		entry := execwire.Special("project_roots", execwire.AccessRead)
		entry.Path.Value.Subpath, entry.MissingPathBehavior = subpath, ifMissing
		return entry
	}
	for name, test := range map[string]struct {
		entries []execwire.SandboxEntry
		refused bool
	}{
		"a protected folder that exists":     {[]execwire.SandboxEntry{protecting(".git", "skip")}, true},
		"one that is missing and may be":     {[]execwire.SandboxEntry{protecting(".codex", "skip")}, false},
		"one that must not be created":       {[]execwire.SandboxEntry{protecting(".codex", "")}, true},
		"one that is named through a link":   {[]execwire.SandboxEntry{tree(dir+"/alias", execwire.AccessRead)}, true},
		"the writable tree named again":      {[]execwire.SandboxEntry{tree(dir+"/work/", execwire.AccessRead)}, false},
		"the writable tree denied":           {[]execwire.SandboxEntry{tree(dir+"/work", execwire.AccessDeny)}, true},
		"a glob":                             {[]execwire.SandboxEntry{{Path: execwire.SandboxPath{Type: "glob_pattern", Pattern: "**/.env"}, Access: "deny"}}, true},
		"a special path from a later client": {[]execwire.SandboxEntry{execwire.Special("unknown", execwire.AccessRead)}, true},
	} {
		wanted := execwire.ReadOnly("", append(test.entries, execwire.Special("project_roots", execwire.AccessWrite))...)
		wanted.WorkspaceRoots = []execwire.FileURI{execwire.FileURIOf(dir + "/work")}
		if _, err := resolve(*wanted, ""); errors.Is(err, ErrUnenforceable) != test.refused || (err != nil) != test.refused {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestThePathsOfAPolicyAreBounded(t *testing.T) {
	var many []execwire.SandboxEntry
	for i := range 4096 {
		many = append(many, tree(fmt.Sprint("/no-", i), execwire.AccessRead))
	}
	// The root is one more.
	if _, err := resolve(*execwire.ReadOnly("", many[1:]...), ""); err != nil {
		t.Errorf("at the limit: %v", err)
	}
	if _, err := resolve(*execwire.ReadOnly("", many...), ""); !errors.Is(err, ErrUnenforceable) || !strings.Contains(err.Error(), "more than 4096 paths") {
		t.Errorf("past the limit: %v", err)
	}
}
