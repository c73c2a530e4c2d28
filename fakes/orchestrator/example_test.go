//go:build unix

package orchestrator_test

import (
	"context"
	"fmt"
	"net/http/httptest"

	"github.com/peerproof/peerproof/fakes/orchestrator"
	"github.com/peerproof/peerproof/reference/execserver"
	"github.com/peerproof/peerproof/spec/execwire"
)

// A process outlives its connection, and a second one takes it over.
func ExampleConn_Resume() {
	ctx := context.Background()
	server := execserver.New(execserver.Options{})
	web := httptest.NewServer(server)
	defer web.Close()
	defer server.Close()

	first, _ := orchestrator.Dial(ctx, web.URL, orchestrator.Options{})
	_ = first.Initialize(ctx)
	_, _ = first.Start(ctx, execwire.StartParams{ProcessID: "p", Argv: []string{"head", "-n", "1"}, Cwd: "file:///", PipeStdin: true})
	first.Close()

	second, _ := orchestrator.Dial(ctx, web.URL, orchestrator.Options{})
	defer second.Close()
	_ = second.Resume(ctx, first.SessionID())
	process := second.Process("p")
	_, _ = process.Write(ctx, []byte("still here\n"))
	done, _ := process.Wait(ctx)
	fmt.Print(done.Output())
	// Output: still here
}
