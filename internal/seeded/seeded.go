// Package seeded makes property tests repeatable. A test file imports it for
// its effect; -rapid.seed=N or RAPID_SEED=N then explores other inputs.
package seeded

import (
	"flag"
	"os"

	_ "pgregory.net/rapid" // Defines the flag.
)

func init() {
	if os.Getenv("RAPID_SEED") != "" {
		return
	}
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
}
