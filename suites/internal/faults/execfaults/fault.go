// Package execfaults holds the faults of the exec-server rules. Each is a set of
// hooks in one relay, which starts a good server and stands in front of its wire and
// its exports.
package execfaults

import (
	"net/http"
	"os"
	"os/exec"
	"slices"

	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/peerproof/peerproof/internal/selfexec"
	"github.com/peerproof/peerproof/spec"
	"github.com/peerproof/peerproof/suites/internal/faults"
	"github.com/peerproof/peerproof/suites/target"
)

const relayHelper = "exec-server-fault"

// hooks run one at a time. Any may be nil.
type hooks struct {
	// launch may change how the good server is started.
	launch func(*exec.Cmd)
	// http sees each request to the listener, and returns true if it has answered.
	http func(http.ResponseWriter, *http.Request) bool
	// inbound sees what the client sends, and outbound what the server does.
	inbound, outbound func(*link, *message)
	// disconnect is called when the client's half of a connection ends.
	disconnect func(*link)
	// signal returns the signal to pass on to the server in place of the one received.
	signal func(os.Signal) os.Signal

	logs   func(*relay, plog.LogRecordSlice)
	spans  func(*relay, ptrace.SpanSlice)
	export func(*relay, *http.Request, []byte) []byte

	remote remoteHooks

	// outlivesClient keeps the server's side of a connection open.
	outlivesClient                           bool
	swallowsClientPings, swallowsServerPings bool
	// waitsFor makes a request hold up those behind it until it is answered.
	waitsFor   func(*message) bool
	exitStatus int
}

type fault struct {
	// rule is the id without the role.
	rule, name string
	hooks
}

func (f fault) key() string { return f.rule + ": " + f.name }

func table() []fault {
	return slices.Concat(
		transportFaults, envelopeFaults, orderingFaults, sessionFaults,
		startFaults, outputFaults, readFaults, controlFaults, environmentFaults,
		privacyFaults, spanFaults, teardownFaults,
		fileFaults, httpFaults, sandboxFaults, proxyFaults, authFaults, remoteFaults,
	)
}

func init() {
	selfexec.Register(relayHelper, func(args []string) int {
		var chosen hooks
		for _, f := range table() {
			if f.key() == args[0] {
				chosen = f.hooks
			}
		}
		return runRelay(chosen, args[1:])
	})
}

// Set returns the faults.
func Set() faults.Set {
	set := faults.Set{Role: spec.ExecServer, Control: behindRelay("none")}
	for _, f := range table() {
		set.Faults = append(set.Faults, faults.Fault{Rule: string(spec.ExecServer) + "/" + f.rule, Name: f.name, Wrap: behindRelay(f.key())})
	}
	return set
}

func behindRelay(key string) faults.Wrap {
	return func(good target.Program) target.Program {
		good.Command = append(selfexec.Argv(relayHelper, key), good.Command...)
		return good
	}
}
