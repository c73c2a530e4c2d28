//go:build unix

package clientscript_test

import (
	"context"
	"fmt"

	"github.com/peerproof/peerproof/fakes/clientscript"
	"github.com/peerproof/peerproof/internal/selfexec"
	"github.com/peerproof/peerproof/reference/execserver"
)

// myServer is the command of an exec server. Here the test binary acts as the reference.
var myServer = selfexec.Argv("exec-server")

func init() { selfexec.Register("exec-server", execserver.Main) }

func Example() {
	regression, err := clientscript.LoadOrchestrator("../../examples/scripts/resume.orchestrator.yaml")
	if err != nil {
		panic(err)
	}
	// A step that is not met gives a *clientscript.Unmet, with a diff.
	fmt.Println(regression.Play(context.Background(), clientscript.Program{Command: myServer}))
	// Output: <nil>
}
