// Package scripttest holds the fuzz target that the scripts of every fake share.
package scripttest

import (
	"bytes"
	"strings"
	"testing"

	"github.com/peerproof/peerproof/fakes/internal/engine"
)

// FuzzParse wants an error to name the file, and a script to read the same once written
// out. The seeds are valid scripts without their version.
func FuzzParse[S any](f *testing.F, parse func(name string, data []byte) (S, error), seeds ...string) {
	for _, seed := range seeds {
		source := []byte("version: 1\n" + seed)
		if _, err := parse("seed", source); err != nil {
			f.Fatal(err)
		}
		f.Add(source)
	}
	f.Fuzz(func(t *testing.T, source []byte) {
		first, err := parse("f", source)
		if err != nil {
			if !strings.HasPrefix(err.Error(), "f:") {
				t.Fatal(err)
			}
			return
		}
		var second S
		once, err := engine.Format(&first)
		if err == nil {
			second, err = parse("written", once)
		}
		if twice, _ := engine.Format(&second); err != nil || !bytes.Equal(once, twice) {
			t.Fatalf("%s became %s: %v", once, twice, err)
		}
	})
}
