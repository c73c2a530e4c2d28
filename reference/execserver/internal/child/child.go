// Package child starts the exec server's processes, each as the leader of a new
// session, and signals their groups.
package child

import (
	"io"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/peerproof/peerproof/internal/proc"
)

// Command is a process to start.
type Command struct {
	Argv []string
	// Arg0, if set, replaces the child's argv[0].
	Arg0      *string
	Dir       string
	Env       map[string]string
	TTY       bool
	PipeStdin bool
	// Start, if set, stands in for [os.StartProcess].
	Start func(path string, argv []string, attributes *os.ProcAttr) (*os.Process, error)
}

// Child is a started process.
type Child struct {
	// Stdin is nil if the child's input is empty.
	Stdin   io.Writer
	Outputs []*Output

	process *os.Process
	pid     int
	files   []*os.File

	mu        sync.Mutex
	reaped    bool
	groupGone bool
}

// Wait reaps the child and returns its exit code, which is 128+n after signal n.
func (c *Child) Wait() int {
	state, err := c.process.Wait()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.reaped = true
	c.groupIsOurs() // Most groups end here, while their id is still fresh.
	if err != nil {
		return -1 // Something else in this process reaped it.
	}
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return state.ExitCode()
}

// Kill sends SIGKILL to the group, and reports whether the child was still running.
func (c *Child) Kill() bool { return c.signal(syscall.SIGKILL) }

// Interrupt sends SIGINT to the group.
func (c *Child) Interrupt() { c.signal(syscall.SIGINT) }

func (c *Child) signal(signal syscall.Signal) (running bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.groupIsOurs() {
		_ = signalGroup(c.pid, signal) // It may have emptied just now.
	}
	return !c.reaped
}

// Lingers reports whether the group still has members.
func (c *Child) Lingers() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.groupIsOurs()
}

// groupIsOurs guards against signalling a stranger. A group's id cannot be reused
// while it has members; once it is seen empty, or a new process has that pid, it is
// never signalled again.
func (c *Child) groupIsOurs() bool {
	if c.reaped && !c.groupGone {
		if c.groupGone = signalGroup(c.pid, 0) != nil; !c.groupGone {
			_, c.groupGone = proc.Find(c.pid)
		}
	}
	return !c.groupGone
}

// CatchUp returns once each Pump has passed on what is already written. It may be
// called once, and before AbandonOutput.
func (c *Child) CatchUp() {
	for _, output := range c.Outputs {
		output.catchingUp.Store(true)
		_ = output.file.SetReadDeadline(time.Now())
		<-output.caughtUp
	}
}

// AbandonOutput makes each Pump end once it has passed on what is already written.
func (c *Child) AbandonOutput() {
	for _, output := range c.Outputs {
		_ = output.file.SetReadDeadline(time.Now()) // It fails only once closed.
	}
}

// Close releases our ends of the child's streams.
func (c *Child) Close() { closeAll(c.files) }

func closeAll(files []*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}
