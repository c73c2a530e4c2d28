// Package puppet is the processes on both sides of a supervisor: its owner, the server
// and the server's children. A puppet does nothing but follow orders and report events,
// over a loopback connection that the supervisor has no part in. It ignores the end of
// stdin and every stop signal unless told otherwise, and exits when the connection ends.
package puppet

import (
	"syscall"
	"time"

	"github.com/peerproof/peerproof/internal/proc"
	"github.com/peerproof/peerproof/internal/selfexec"
)

const helper = "puppet"

// Argv starts a puppet that reports to the address. Further arguments only show in its [Hello].
func Argv(address string, args ...string) []string {
	return selfexec.Argv(helper, append([]string{address}, args...)...)
}

// Hello is a puppet's first message, in gob like the rest. Its signal handlers are in place.
type Hello struct {
	PID       int
	Args, Env []string
	Dir       string
}

// Action is what an [Order] asks for.
type Action int

// The actions.
const (
	// Look asks the kernel how the puppet's streams stand.
	Look Action = iota
	// Launch starts Command, detached, and gives away the puppet's streams to it, but
	// keeps stdout as well if SharesStdout.
	Launch
	// Spawn starts Command.Argv as a child, in a session of its own if Detached.
	Spawn
	// WatchStdin reads stdin in the background, and reports its end.
	WatchStdin
	// Read reads up to Size bytes of stdin into the reply.
	Read
	// Write writes Data to stdout and to stderr.
	Write
	// Flood writes to stdout in the background, for as long as it can.
	Flood
	// End writes Data, and then at once ends as Exit says. It has no reply.
	End
	// EndOn has the event Trigger cause, after Delay, the report [Finished] and then Exit.
	EndOn
)

// Order is a message to a puppet, which answers with a [Done] report.
type Order struct {
	Action       Action
	Command      proc.Command
	Detached     bool
	SharesStdout bool
	Size         int
	Data         []byte
	Exit         proc.Exit
	Trigger      Event
	Delay        time.Duration
}

// Event is what a [Report] tells of. It reads as the end of "the server ...".
type Event string

// The events.
const (
	Done       Event = "has followed an order"
	StdinEnded Event = "sees the end of stdin"
	GotTerm    Event = "gets SIGTERM"
	GotInt     Event = "gets SIGINT"
	GotHup     Event = "gets SIGHUP"
	GotQuit    Event = "gets SIGQUIT"
	Finished   Event = "finishes its work"
	// Reaped says that what the puppet launched has ended.
	Reaped Event = "reaps its child"
)

var eventOf = map[syscall.Signal]Event{
	syscall.SIGTERM: GotTerm, syscall.SIGINT: GotInt, syscall.SIGHUP: GotHup, syscall.SIGQUIT: GotQuit,
}

// IsSignal reports whether the event is the arrival of a signal.
func (e Event) IsSignal() bool { return e == GotTerm || e == GotInt || e == GotHup || e == GotQuit }

// Report is a message from a puppet.
type Report struct {
	Event Event
	// Failure says why an order could not be followed.
	Failure string
	// PID answers Launch, Data answers Read, and Exit comes with Reaped.
	PID  int
	Data []byte
	Exit proc.Exit
	// These answer Look. StdinIdle means open, with nothing to read.
	StdinIdle, StdoutFull bool
}
