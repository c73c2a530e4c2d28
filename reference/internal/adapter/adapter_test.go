package adapter_test

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/peerproof/peerproof/reference/internal/adapter"
)

// The app-client suite covers all that a harness sends.
func TestInputThatNoHarnessSends(t *testing.T) {
	const run = `{"type":"run","env":{},"auth":"apiKey","model":"m","instructions":"","prompt":"p","images":[],"tools":[],"timeoutMs":0,"graceMs":0,"failUsage":false}` + "\n"
	for input, want := range map[string]string{
		"": "<nil>",
		`{"type":"newer"}` + "\n" + `{"type":"toolResult","id":7}`: "<nil>",
		"hello":          "not of the adapter protocol: expected an object",
		`{"type":"run"}`: "run: missing field `env`",
		run + run:        "only one run",
	} {
		if err := adapter.Serve(t.Context(), strings.NewReader(input), io.Discard); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: %v", input, err)
		}
	}
}
