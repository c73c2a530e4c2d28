// Package supervisor runs a stdio server so that neither it nor its descendants
// outlive their owner.
//
// [Start] is the owner's side. It needs no install step, because any executable
// that imports this package can act as the supervisor. [Main] is the same
// supervisor as a command line.
package supervisor

import (
	"cmp"
	"errors"
	"fmt"
	"time"
)

// Lifetime says what the end of stdin means.
type Lifetime string

const (
	// Session is for a server that is of no use once its stdin has ended.
	Session Lifetime = "session"
	// OneShot is for a program that reads all its input and then works.
	OneShot Lifetime = "one-shot"
)

// MaxGrace is the longest that any one of the [Graces] may be.
const MaxGrace = time.Hour

// Graces are the waits between the steps of a stop.
type Graces struct {
	// Drain is from the end of stdin to SIGTERM.
	Drain time.Duration
	// Term is from SIGTERM to SIGKILL.
	Term time.Duration
	// Reap is from SIGKILL to giving up. It must be more than zero.
	Reap time.Duration
}

// DefaultGraces are 1 s, 3 s and 1.5 s.
func DefaultGraces() Graces {
	return Graces{Drain: time.Second, Term: 3 * time.Second, Reap: 1500 * time.Millisecond}
}

// LongestStop is their sum.
func (g Graces) LongestStop() time.Duration { return g.Drain + g.Term + g.Reap }

// Options are a supervisor's settings. The zero value is the default.
type Options struct {
	// Lifetime is [Session] if empty.
	Lifetime Lifetime
	// Graces are [DefaultGraces] if all are zero.
	Graces Graces
	// NoOwnerDrain sends SIGTERM as soon as the owner dies, as [OneShot] always does.
	NoOwnerDrain bool
}

func (o Options) withDefaults() Options {
	o.Lifetime = cmp.Or(o.Lifetime, Session)
	o.Graces = cmp.Or(o.Graces, DefaultGraces())
	return o
}

func (o Options) validate() error {
	switch g := o.Graces; {
	case o.Lifetime != Session && o.Lifetime != OneShot:
		return fmt.Errorf("the lifetime must be %s or %s, not %q", Session, OneShot, o.Lifetime)
	case min(g.Drain, g.Term, g.Reap) < 0 || max(g.Drain, g.Term, g.Reap) > MaxGrace:
		return errors.New("each grace must be from 0 to 1h")
	case g.Reap == 0:
		return errors.New("the reap grace must be more than zero")
	}
	return nil
}
