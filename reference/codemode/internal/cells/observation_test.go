package cells

import (
	"math"
	"testing"
	"time"
)

func TestALongYieldTimeGetsASecondMore(t *testing.T) {
	for asked, want := range map[time.Duration]time.Duration{9999 * time.Millisecond: 9999 * time.Millisecond, 10 * time.Second: 11 * time.Second, math.MaxInt64: math.MaxInt64} {
		observation := Observation{session: &Session{runtime: &Runtime{}}, observer: Observer{YieldTime: &asked}}
		if got := observation.yieldTime(); got != want {
			t.Errorf("%v became %v, want %v", asked, got, want)
		}
	}
}
