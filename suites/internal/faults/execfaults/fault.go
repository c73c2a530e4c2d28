// Package execfaults holds the faults of the exec-server rules. Each is a set of
// hooks in one relay, which starts a good server and stands in front of its wire and
// its exports.
package execfaults

import (
	"net/http"
	"os"
	"os/exec"

	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/peerproof/peerproof/internal/selfexec"
	"github.com/peerproof/peerproof/spec"
	"github.com/peerproof/peerproof/suites/internal/faults"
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

type fault faults.Row[hooks]

var table = faults.NewTable(spec.ExecServer,
	transportFaults, envelopeFaults, orderingFaults, sessionFaults,
	startFaults, outputFaults, readFaults, controlFaults, environmentFaults,
	privacyFaults, spanFaults, teardownFaults,
	fileFaults, httpFaults, sandboxFaults, proxyFaults, authFaults, remoteFaults,
)

func init() {
	selfexec.Register(relayHelper, func(args []string) int { return runRelay(table.Hooks(args[0]), args[1:]) })
}

// Set returns the faults.
func Set() faults.Set { return table.Set(relayHelper, nil) }
