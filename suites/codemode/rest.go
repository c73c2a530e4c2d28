package codemode

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/peerproof/peerproof/internal/proc"
)

var (
	asleep   = regexp.MustCompile(`(?m)^State:\s+[SZX]`)
	switches = regexp.MustCompile(`ctxt_switches:\s+\d+`)
)

// ComesToRest reports whether there comes a moment at which every thread of a launched
// host sleeps. A thread that spins is runnable whether or not it gets a core, so this
// does not depend on the machine's load. Only Linux shows threads; a host with none to
// see is at rest.
func (t *host) ComesToRest(ctx context.Context) bool {
	if t.process == nil {
		return true
	}
	// The host's parent is our keeper, which adopts its orphans too.
	itself, alive := proc.Find(t.process.PID())
	return !alive || t.Poll(ctx, t.Wait.Stop, func() bool {
		// Work may move between threads during one look, but then the next one differs.
		first, resting := sleepersBelow(itself.Parent)
		if !resting {
			return false
		}
		second, stillResting := sleepersBelow(itself.Parent)
		return stillResting && slices.Equal(first, second)
	})
}

// sleepersBelow names each thread below a process with how often it has run, if all are asleep.
func sleepersBelow(parent int) (threads []string, all bool) {
	for pid := range proc.Descendants(parent) {
		paths, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*", pid))
		for _, path := range paths {
			status, _ := os.ReadFile(path + "/status") // A thread that has just ended was not asleep.
			if !asleep.Match(status) {
				return nil, false
			}
			threads = append(threads, path+string(bytes.Join(switches.FindAll(status, -1), nil)))
		}
	}
	return threads, true
}
