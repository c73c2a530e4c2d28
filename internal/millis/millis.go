// Package millis converts the counts of milliseconds that wires carry.
package millis

import (
	"math"
	"time"
)

// Duration reads a count. One too large for a Duration is the longest there is.
func Duration(count uint64) time.Duration {
	return time.Duration(min(count, math.MaxInt64/uint64(time.Millisecond))) * time.Millisecond
}

// Of writes a duration. A negative one is zero.
func Of(duration time.Duration) uint64 { return uint64(max(duration.Milliseconds(), 0)) }
