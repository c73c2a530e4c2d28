//go:build unix

package appserver

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/peerproof/peerproof/fakes/script"
)

// A temporary folder is often on another file system, where no link can be made.
func TestBothFallbacksFindTheirScript(t *testing.T) {
	for _, fallback := range []func(string) error{copyExecutable, referToExecutable} {
		fake := Install(t, Script{Release: "1.2.3"})
		link := filepath.Join(t.TempDir(), "other-name")
		if os.Remove(fake.Path) != nil || fallback(fake.Path) != nil || os.Symlink(fake.Path, link) != nil {
			t.Fatal("cannot install")
		}
		cmd := exec.Command(link, "--version")
		cmd.Env = []string{}
		if output, err := cmd.Output(); string(output) != "codex-cli 1.2.3\n" {
			t.Errorf("%q %v", output, err)
		}
	}
}

func TestJournalSurvivesACutLine(t *testing.T) {
	shared := &folderStore{dir: t.TempDir()}
	if err := os.WriteFile(filepath.Join(shared.dir, journalFile), []byte(`{"version":1,"time":"2026-01-01T00:00:00Z","message":{"a`), 0o600); err != nil {
		t.Fatal(err)
	}
	if journal, err := shared.journal(); len(journal) != 0 || err != nil {
		t.Error(journal, err)
	}
	if err := record(shared, 2, Entry{Event: script.Event{Kind: StdinEnded}}); err != nil {
		t.Fatal(err)
	}
	if journal, err := shared.journal(); len(journal) != 1 || err != nil || journal[0].Launch != 2 {
		t.Error(journal, err)
	}
}
