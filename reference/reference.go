// Package reference lists the reference programs, for `peerproof reference` and
// for test binaries that stand in for it. Each is a library in its own package.
package reference

import (
	"fmt"
	"os"
	"slices"

	"github.com/peerproof/peerproof/reference/codemode"
	"github.com/peerproof/peerproof/reference/execserver"
	"github.com/peerproof/peerproof/reference/internal/adapter"
	"github.com/peerproof/peerproof/reference/supervisor"
)

// Program is a reference implementation with a command line.
type Program struct {
	Name    string
	Summary string
	// Main uses the process's own streams and signals, and returns the exit status.
	Main func(args []string) int
}

var programs = []Program{
	{"exec-server", "Run processes for a client, as `codex exec-server` does", execserver.Main},
	{"code-mode-host", "Run JavaScript cells for a client, as codex-code-mode-host does", codemode.Main},
	{"supervise", "Run a server so that nothing of it outlives its owner", supervisor.Main},
	{"app-client", "Run one locked-down turn of `codex app-server`, driven by the adapter protocol", adapter.Main},
}

// Programs lists them all.
func Programs() []Program { return slices.Clone(programs) }

// Main runs the program that the first argument names.
func Main(args []string) int {
	for _, program := range Programs() {
		if len(args) > 0 && args[0] == program.Name {
			return program.Main(args[1:])
		}
	}
	fmt.Fprintf(os.Stderr, "no reference program for %q\n", args)
	return 2
}
