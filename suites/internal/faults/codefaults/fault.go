// Package codefaults holds the faults of the code-mode rules. One on a wire is a set of
// hooks in a relay, which starts a good host and stands in front of its wire and its
// exports. One in process is a wrapper round a good session.
package codefaults

import (
	"slices"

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

const (
	relayHelper = "code-mode-fault"
	control     = "no fault"
)

// hooks run one at a time. Any may be nil.
type hooks struct {
	// request sees a gRPC call before it is passed on, and status once it has ended.
	request, status func(*call)
	// response returns what to send in place of a gRPC response.
	response func(*call, proto.Message) []proto.Message
	// dropped is called if the client cancels a call.
	dropped func(*call)
	spans   func(*relay, ptrace.SpanSlice)
	// exit is called once the good host has exited.
	exit func()

	// frame returns what to pass on in place of a frame, in either direction.
	frame func(*relay, framed.Message) []framed.Message

	session func(codewire.Session) codewire.Session
}

type fault struct {
	// rule is the id without the role.
	rule, name string
	hooks
}

func (f fault) key() string { return f.rule + ": " + f.name }

func table() []fault {
	return slices.Concat(
		cellFaults, callbackFaults, scriptFaults, outputFaults, grpcFaults, telemetryFaults, teardownFaults, framedFaults, sessionFaults,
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
	inprocess.Register(control, wrapping(func(good codewire.Session) codewire.Session { return &session{Session: good} }))
	for _, f := range sessionFaults {
		inprocess.Register(f.key(), wrapping(f.session))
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
	set := faults.Set{Role: spec.CodeMode, Control: behind(control)}
	for _, f := range table() {
		// The case must use a transport that the fault is on.
		transports := []spec.Transport{spec.GRPC, spec.GRPCTCP}
		if f.frame != nil {
			transports = []spec.Transport{spec.Framed}
		} else if f.session != nil {
			transports = []spec.Transport{spec.Direct}
		}
		set.Faults = append(set.Faults, faults.Fault{Rule: string(spec.CodeMode) + "/" + f.rule, Name: f.name, Wrap: behind(f.key(), transports...)})
	}
	return set
}

func behind(key string, transports ...spec.Transport) faults.Wrap {
	return func(good target.Program) target.Program {
		good.Command, good.InProcess = append(selfexec.Argv(relayHelper, key), good.Command...), key
		if transports != nil {
			good.Transports = transports
		}
		return good
	}
}
