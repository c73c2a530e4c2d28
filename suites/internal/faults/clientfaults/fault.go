// Package clientfaults holds the faults of the app-client rules. A good client is wrapped
// on both sides: a relay stands between the harness and its adapter, and a shim between
// it and the fake server.
package clientfaults

import (
	"os/exec"
	"slices"

	"github.com/peerproof/peerproof/fakes/script"
	"github.com/peerproof/peerproof/internal/selfexec"
	"github.com/peerproof/peerproof/spec"
	"github.com/peerproof/peerproof/spec/adapterwire"
	"github.com/peerproof/peerproof/suites/internal/faults"
	"github.com/peerproof/peerproof/suites/target"
)

const (
	relayHelper = "app-client-fault"
	shimHelper  = "app-client-shim"
)

// hooks may each be nil.
type hooks struct {
	// These run in the relay. done returns false to hold the message back.
	run        func(*relay, *adapterwire.Run)
	toolResult func(*adapterwire.ToolResult)
	done       func(*relay, *adapterwire.Done) bool
	hidesAbort bool

	// These run in the shim. A line that becomes "" is dropped.
	launch               func(*shim, *exec.Cmd)
	toServer, fromServer func(*shim, script.JSON) script.JSON
	stdinEnd             func(*shim)
	// lingers keeps the client from seeing that the server's output, or the server, has ended.
	lingers bool
}

type fault struct {
	// rule is the id without the role.
	rule, name string
	hooks
}

func (f fault) key() string { return f.rule + ": " + f.name }

func table() []fault { return slices.Concat(coreFaults, lockedFaults, privacyFaults, teardownFaults) }

func hooksOf(key string) hooks {
	for _, f := range table() {
		if f.key() == key {
			return f.hooks
		}
	}
	return hooks{}
}

func init() {
	selfexec.Register(relayHelper, func(args []string) int { return runRelay(args[0], args[1:]) })
	selfexec.Register(shimHelper, func(args []string) int { return runShim(args[0], args[1:]) })
}

// Set returns the faults.
func Set() faults.Set {
	wrap := func(key string) faults.Wrap {
		return func(good target.Program) target.Program {
			good.Command = slices.Concat(selfexec.Argv(relayHelper, key), good.Command)
			return good
		}
	}
	set := faults.Set{Role: spec.AppClient, Control: wrap("none")}
	for _, f := range table() {
		set.Faults = append(set.Faults, faults.Fault{Rule: string(spec.AppClient) + "/" + f.rule, Name: f.name, Wrap: wrap(f.key())})
	}
	return set
}
