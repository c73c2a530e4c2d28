package codepb_test

import (
	"fmt"
	"time"

	"github.com/peerproof/peerproof/spec/codewire"
	"github.com/peerproof/peerproof/spec/codewire/codepb"
)

func ExampleNewWaitResponse() {
	response := codepb.NewWaitResponse(codewire.MissingCell("7"), time.Millisecond)

	fmt.Println(response.GetMissingCell().GetCompleted().GetErrorText())
	// Output: exec cell 7 not found
}
