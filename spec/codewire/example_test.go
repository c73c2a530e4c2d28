package codewire_test

import (
	"fmt"

	"github.com/peerproof/peerproof/spec/codewire"
)

// A host answers for an unknown cell with an outcome, and refuses a second observer with an error.
func Example() {
	missing := codewire.MissingCell("7")
	fmt.Println(missing.State, *missing.Error)
	fmt.Println(codewire.AlreadyObserved("8"))
	// Output:
	// completed exec cell 7 not found
	// exec cell 8 already has an active observer
}
