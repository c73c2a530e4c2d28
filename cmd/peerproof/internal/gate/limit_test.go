//go:build unix && soak

package gate_test

import (
	"testing"

	"github.com/peerproof/peerproof/cmd/peerproof/internal/gate"
)

// Without the SIGKILL, the test would not end.
func TestLimitOfACommandThatIgnoresTheInterrupt(t *testing.T) {
	lines, stop := started(t, gate.Options{Command: []string{"sh", "-c", `trap "" TERM; echo waiting; exec tail -f /dev/null`}})
	lines.Scan()
	if got := stop(); got != gate.Unproven || lines.Text() != "waiting" {
		t.Errorf("verdict %d after %q", got, lines.Text())
	}
}
