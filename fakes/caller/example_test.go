package caller_test

import (
	"fmt"

	"github.com/peerproof/peerproof/fakes/caller"
)

func ExampleSpan_Traceparent() {
	span := caller.New()
	// Fixed ids, in place of the random ones.
	span.TraceID, span.SpanID = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
	fmt.Println(span.Traceparent())
	// Output: 00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01
}
