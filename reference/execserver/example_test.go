//go:build unix

package execserver_test

import (
	"context"
	"fmt"
	"net/http/httptest"

	"github.com/peerproof/peerproof/fakes/orchestrator"
	"github.com/peerproof/peerproof/reference/execserver"
	"github.com/peerproof/peerproof/spec/execwire"
)

func Example() {
	server := execserver.New(execserver.Options{})
	web := httptest.NewServer(server)
	defer web.Close()
	defer server.Close()

	ctx := context.Background()
	client, _ := orchestrator.Dial(ctx, web.URL, orchestrator.Options{})
	defer client.Close()
	_ = client.Initialize(ctx)
	process, _ := client.Start(ctx, execwire.StartParams{ProcessID: "p", Argv: []string{"echo", "hello"}, Cwd: "file:///"})
	done, _ := process.Wait(ctx)
	fmt.Print(done.Output())
	// Output: hello
}
