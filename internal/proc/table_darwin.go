package proc

import (
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

// Find describes the live process that has the pid.
func Find(pid int) (Info, bool) {
	const zombie = 5
	entry, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil || entry.Proc.P_stat == zombie {
		return Info{}, false
	}
	started := uint64(entry.Proc.P_starttime.Nano())
	return Info{ID: ID{PID: pid, Started: started}, Parent: int(entry.Eproc.Ppid), Group: int(entry.Eproc.Pgid)}, true
}

// AdoptOrphans does nothing: macOS gives every orphan to launchd.
func AdoptOrphans() error { return nil }

// Children lists the pids of a process's children. It may include zombies.
func Children(parent int) []int {
	entries, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	var children []int
	for i := range entries {
		if int(entries[i].Eproc.Ppid) == parent {
			children = append(children, int(entries[i].Proc.P_pid))
		}
	}
	return children
}

// nextToKill is every descendant, since orphans could not be found afterwards.
func nextToKill() []int { return slices.Collect(Descendants(os.Getpid())) }
