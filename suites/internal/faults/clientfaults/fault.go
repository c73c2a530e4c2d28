// Package clientfaults holds the faults of the app-client rules. A good client is wrapped
// on both sides: a relay stands between the harness and its adapter, and a shim between
// it and the fake server.
package clientfaults

import (
	"os/exec"

	"github.com/peerproof/peerproof/fakes/script"
	"github.com/peerproof/peerproof/internal/selfexec"
	"github.com/peerproof/peerproof/spec"
	"github.com/peerproof/peerproof/spec/adapterwire"
	"github.com/peerproof/peerproof/suites/internal/faults"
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
	stdinEnd, serverExit func(*shim)
	// lingers keeps the client from seeing that the server's output, or the server, has ended.
	lingers bool
}

type fault faults.Row[hooks]

var table = faults.NewTable(spec.AppClient, coreFaults, lockedFaults, privacyFaults, teardownFaults)

func init() {
	selfexec.Register(relayHelper, func(args []string) int { return runRelay(args[0], args[1:]) })
	selfexec.Register(shimHelper, func(args []string) int { return runShim(args[0], args[1:]) })
}

// Set returns the faults.
func Set() faults.Set { return table.Set(relayHelper, nil) }
