// Package proc starts programs so that nothing of theirs is left behind, and
// knows processes by more than their pid.
package proc

import "iter"

// ID is one process, never a later one that reuses its pid.
type ID struct {
	PID int
	// Started is in the system's own unit, and is only compared.
	Started uint64
}

// Info is what the system says of a live process.
type Info struct {
	ID
	Parent int
	Group  int
}

// Alive reports whether the process still runs. A zombie does not.
func (id ID) Alive() bool {
	info, found := Find(id.PID)
	return found && info.ID == id
}

func descendsFrom(info Info, ancestor int) bool {
	// The bound ends a walk that pid reuse has bent into a loop.
	for range 1024 {
		if info.Parent == ancestor {
			return true
		}
		var found bool
		if info, found = Find(info.Parent); !found {
			return false
		}
	}
	return false
}

// Descendants yields the pids below a process, parents first. It may include zombies.
func Descendants(ancestor int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for pids := Children(ancestor); len(pids) > 0 && yield(pids[0]); {
			pids = append(pids[1:], Children(pids[0])...)
		}
	}
}
