// Package steady lets a load test show that it has given back what it took. It reads
// /proc, so it measures only on Linux.
package steady

import (
	"fmt"
	"os"
	"runtime"
	"testing"
	"time"

	"github.com/peerproof/peerproof/internal/proc"
)

// heapSlack allows for pools and caches that stay warm.
const heapSlack = 16 << 20

type level struct {
	descriptors, goroutines, children int
	heap                              uint64
}

func (l level) String() string {
	return fmt.Sprintf("%d descriptors, %d goroutines, %d children, %d KiB of heap", l.descriptors, l.goroutines, l.children, l.heap>>10)
}

// Heap is the bytes in use after a collection.
func Heap() uint64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc
}

func measure() level {
	descriptors, _ := os.ReadDir("/proc/self/fd")
	return level{len(descriptors), runtime.NumGoroutine(), len(proc.Children(os.Getpid())), Heap()}
}

// Across runs the load, and fails the test unless descriptors, goroutines, child
// processes and memory all return to where they were.
func Across(t *testing.T, load func(t *testing.T)) {
	t.Helper()
	before := measure()
	t.Run("load", load)
	// Closing is asynchronous on the far side of a connection.
	for deadline := time.Now().Add(30 * time.Second); ; <-time.After(20 * time.Millisecond) {
		after := measure()
		if after.descriptors <= before.descriptors && after.goroutines <= before.goroutines &&
			after.children <= before.children && after.heap <= before.heap+heapSlack {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("before: %v\nafter:  %v", before, after)
		}
	}
}
