// Package codefaults holds the faults of the code-mode rules. One on a wire is a set of
// hooks in a relay, which starts a good host and stands in front of its wire and its
// exports. One in process is a wrapper round a good session.
package codefaults

import (
	"net/http"

	"go.opentelemetry.io/collector/pdata/ptrace"
	"google.golang.org/protobuf/proto"

	"github.com/peerproof/peerproof/internal/selfexec"
	"github.com/peerproof/peerproof/spec"
	"github.com/peerproof/peerproof/spec/codewire"
	"github.com/peerproof/peerproof/spec/codewire/framed"
	"github.com/peerproof/peerproof/suites/codemode"
	"github.com/peerproof/peerproof/suites/internal/faults"
	"github.com/peerproof/peerproof/suites/internal/inprocess"
	"github.com/peerproof/peerproof/suites/target"
)

const relayHelper = "code-mode-fault"

// hooks run one at a time. Any may be nil.
type hooks struct {
	// request sees a gRPC call before it is passed on, and status once it has ended.
	request, status func(*call)
	// response returns what to send in place of a gRPC response.
	response func(*call, proto.Message) []proto.Message
	// headers edits those of a gRPC response.
	headers func(http.Header)
	// dropped is called if the client cancels a call.
	dropped func(*call)
	spans   func(*relay, ptrace.SpanSlice)
	// exit is called once the good host has exited.
	exit func()

	// frame returns what to pass on in place of a frame, in either direction.
	frame func(*relay, framed.Message) []framed.Message

	session func(codewire.Session) codewire.Session
}

type fault faults.Row[hooks]

var table = faults.NewTable(spec.CodeMode,
	cellFaults, callbackFaults, scriptFaults, outputFaults, grpcFaults, telemetryFaults, teardownFaults, framedFaults, sessionFaults,
)

func init() {
	selfexec.Register(relayHelper, func(args []string) int { return runRelay(table.Hooks(args[0]), args[1:]) })
	inprocess.Register(faults.Control, wrapping(func(good codewire.Session) codewire.Session { return &session{Session: good} }))
	for _, key := range table.Keys() {
		if wrap := table.Hooks(key).session; wrap != nil {
			inprocess.Register(key, wrapping(wrap))
		}
	}
}

func wrapping(wrap func(codewire.Session) codewire.Session) inprocess.Start {
	return func() (codewire.Host, func()) {
		good, stop := inprocess.Lookup(codemode.ReferenceName)()
		return wrappingHost{good, wrap}, stop
	}
}

// Set returns the faults.
func Set() faults.Set {
	return table.Set(relayHelper, func(key string, program *target.Program) {
		program.InProcess = key
		// The case must use a transport that the fault is on.
		switch hooks := table.Hooks(key); {
		case hooks.frame != nil:
			program.Transports = []spec.Transport{spec.Framed}
		case hooks.session != nil:
			program.Transports = []spec.Transport{spec.Direct}
		case key != faults.Control:
			program.Transports = []spec.Transport{spec.GRPC, spec.GRPCTCP}
		}
	})
}
