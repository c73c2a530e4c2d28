package formats

import (
	"testing"

	"github.com/peerproof/peerproof/schemas"
)

func TestEachFormatHasItsSchema(t *testing.T) {
	files, _ := schemas.Files.ReadDir(".")
	for _, name := range Names() {
		if _, err := schemas.Files.ReadFile(name + ".schema.json"); err != nil || len(files) != len(Names()) {
			t.Errorf("%d schemas for %d formats: %v", len(files), len(Names()), err)
		}
	}
}
