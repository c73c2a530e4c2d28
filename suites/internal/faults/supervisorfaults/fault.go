// Package supervisorfaults holds the faults of the supervisor rules. Each is a set of
// hooks in one wrapper, which stands between the owner and a good supervisor and puts
// a shell between that and the server.
package supervisorfaults

import (
	"io"
	"os"
	"slices"
	"time"

	"github.com/peerproof/peerproof/internal/proc"
	"github.com/peerproof/peerproof/internal/selfexec"
	"github.com/peerproof/peerproof/spec"
	"github.com/peerproof/peerproof/suites/internal/faults"
	"github.com/peerproof/peerproof/suites/target"
)

const wrapperHelper = "supervisor-fault"

// long is the drain and the grace of an unhurried fault.
const long = 3 * time.Second

// hooks may each be empty.
type hooks struct {
	// flags override those of the good supervisor.
	flags []string
	// unhurried lengthens the timings, for a fault that must act, or be seen, within one.
	unhurried bool
	// env is added to the target's.
	env map[string]*string
	// inner is the script that starts the server, whose arguments it has.
	inner string
	// alone leaves the good supervisor out.
	alone bool
	// stdout and stderr take the stream from the good supervisor, and write it on.
	stdout, stderr func(to io.Writer, from io.Reader, good *os.Process)
	// signal is called in place of passing the signal on.
	signal func(received os.Signal, good *os.Process)
	exit   func(proc.Exit) proc.Exit
}

type fault faults.Row[hooks]

var table = faults.NewTable(spec.Supervisor, supervisorFaults)

func init() {
	selfexec.Register(wrapperHelper, func(args []string) int { return table.Hooks(args[0]).run(args[1:]) })
}

// Set returns the faults.
func Set() faults.Set {
	return table.Set(wrapperHelper, func(key string, program *target.Program) {
		h := table.Hooks(key)
		if h.env != nil {
			program.Env = h.env
		}
		if h.unhurried {
			program.Command = slices.Insert(program.Command, slices.Index(program.Command, "--"), "--drain="+long.String(), "--term-grace="+long.String())
			program.Timings = map[string]time.Duration{"drain": long, "term-grace": long}
		}
	})
}
