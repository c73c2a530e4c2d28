package harness

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
)

// PreventCaching removes the log of a test's inputs, without which `go test` keeps
// no result. That log cannot show that a program outside the module has changed.
func PreventCaching() error {
	log := flag.Lookup("test.testlogfile")
	if log == nil || log.Value.String() == "" {
		return nil
	}
	if err := os.Remove(log.Value.String()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot keep `go test` from caching this result; run it with -count=1: %w", err)
	}
	return nil
}
