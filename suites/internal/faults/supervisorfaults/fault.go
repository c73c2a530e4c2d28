// Package supervisorfaults holds the faults of the supervisor rules. Each is a set of
// hooks in one wrapper, which stands between the owner and a good supervisor and puts
// a shell between that and the server.
package supervisorfaults

import (
	"io"
	"os"

	"github.com/peerproof/peerproof/internal/proc"
	"github.com/peerproof/peerproof/internal/selfexec"
	"github.com/peerproof/peerproof/spec"
	"github.com/peerproof/peerproof/suites/internal/faults"
	"github.com/peerproof/peerproof/suites/target"
)

const wrapperHelper = "supervisor-fault"

// hooks may each be empty.
type hooks struct {
	// flags override those of the good supervisor.
	flags []string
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
		if env := table.Hooks(key).env; env != nil {
			program.Env = env
		}
	})
}
