package target_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/peerproof/peerproof/suites/target"
)

// A file gives a valid target, or an error that names the file.
func FuzzLoad(f *testing.F) {
	f.Add(strings.Replace(storedTarget, "baseline: known.yaml\n", "", 1))
	f.Add(`{"version":1,"roles":{"code-mode":{"url":"http://127.0.0.1:1","workdir":"/w","collector":"127.0.0.1:2"}}}`)
	path := filepath.Join(f.TempDir(), "target.yaml")
	f.Fuzz(func(t *testing.T, written string) {
		// These name other files, and an escape could spell them too.
		if strings.Contains(written, "baseline") || strings.Contains(written, "token") || strings.Contains(written, `\`) {
			return
		}
		if err := os.WriteFile(path, []byte(written), 0o600); err != nil {
			t.Fatal(err)
		}
		if loaded, err := target.Load(path); err != nil && !strings.HasPrefix(err.Error(), path) {
			t.Fatalf("the error does not name the file: %v", err)
		} else if err == nil && loaded.Validate() != nil {
			t.Fatalf("loaded, but %v", loaded.Validate())
		}
	})
}
