package proc

import (
	"bytes"
	"os"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// Find describes the live process that has the pid.
func Find(pid int) (Info, bool) {
	stat, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	if err != nil {
		return Info{}, false
	}
	// Positions after the command name, which may itself hold spaces and brackets.
	const state, parent, group, threads, started = 0, 1, 2, 17, 19
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) <= started {
		return Info{}, false
	}
	// A process whose first thread has ended shows as a zombie while others run.
	if fields[state] == "X" || (fields[state] == "Z" && fields[threads] == "1") {
		return Info{}, false
	}
	info := Info{ID: ID{PID: pid}}
	info.Parent, _ = strconv.Atoi(fields[parent])
	info.Group, _ = strconv.Atoi(fields[group])
	info.Started, _ = strconv.ParseUint(fields[started], 10, 64)
	return info, true
}

// AdoptOrphans makes this process the parent of any descendant that loses its own.
func AdoptOrphans() error {
	return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
}

// Children lists the pids of a process's children. It may include zombies.
func Children(parent int) []int {
	if !listsChildren() {
		return scanForChildren(parent)
	}
	// A glob would list every thread's folder, which costs far more.
	folder := "/proc/" + strconv.Itoa(parent) + "/task/"
	threads, _ := os.ReadDir(folder)
	var children []int
	for _, thread := range threads {
		text, _ := os.ReadFile(folder + thread.Name() + "/children") // The thread may have ended.
		for field := range strings.FieldsSeq(string(text)) {
			if pid, err := strconv.Atoi(field); err == nil {
				children = append(children, pid)
			}
		}
	}
	return children
}

var listsChildren = sync.OnceValue(func() bool {
	_, err := os.Stat("/proc/thread-self/children")
	return err == nil
})

// scanForChildren serves kernels built without the children files.
func scanForChildren(parent int) []int {
	entries, _ := os.ReadDir("/proc")
	var children []int
	for _, entry := range entries {
		pid, _ := strconv.Atoi(entry.Name())
		if info, found := Find(pid); found && info.Parent == parent {
			children = append(children, pid)
		}
	}
	return children
}

// nextToKill is only the direct children: their pids cannot be reused before we
// reap them, and their own children become ours.
func nextToKill() []int { return Children(os.Getpid()) }
