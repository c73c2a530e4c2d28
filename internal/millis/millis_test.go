package millis_test

import (
	"math"
	"testing"
	"time"

	"github.com/peerproof/peerproof/internal/millis"
)

func TestNothingWrapsRound(t *testing.T) {
	if got := millis.Duration(math.MaxUint64); got < 100*365*24*time.Hour {
		t.Error(got)
	}
	if got := millis.Of(-time.Second); got != 0 {
		t.Error(got)
	}
}
