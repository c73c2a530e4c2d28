//go:build unix

package supervisor

import (
	"time"

	"github.com/peerproof/peerproof/internal/proc"
)

// watchOwner returns a channel that is closed when the owner dies, and whether it lives now.
func watchOwner(pid int) (<-chan struct{}, bool) {
	if pid == 0 { // The parent of a container's first process is outside its view.
		return make(chan struct{}), true
	}
	owner, alive := proc.Find(pid)
	if !alive {
		return nil, false
	}
	died := make(chan struct{})
	go func() {
		defer close(died)
		if awaitExit(owner.ID) == nil {
			return
		}
		// Only where the kernel or a sandbox refuses to report the exit.
		for tick := time.Tick(100 * time.Millisecond); owner.Alive(); {
			<-tick
		}
	}()
	return died, true
}
