// Package faults describes peers that are wrong in just one way. Each rule needs at
// least one, to show that its case can fail. Only tests link them.
package faults

import (
	"github.com/peerproof/peerproof/spec"
	"github.com/peerproof/peerproof/suites/target"
)

// Wrap makes another program out of a good one.
type Wrap func(good target.Program) target.Program

// Fault breaks one rule.
type Fault struct {
	Rule string
	// Name says what is wrong, as the end of "the peer ...".
	Name string
	Wrap Wrap
}

// Set is the faults of one role.
type Set struct {
	Role   spec.Role
	Faults []Fault
	// Control is the faults' wrapper with nothing wrong. Every rule must pass through
	// it, or a failure could be the wrapper's and not the fault's.
	Control Wrap
}
