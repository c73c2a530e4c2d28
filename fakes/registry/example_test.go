package registry_test

import (
	"context"
	"fmt"
	"log"

	"github.com/peerproof/peerproof/fakes/orchestrator"
	"github.com/peerproof/peerproof/fakes/registry"
	"github.com/peerproof/peerproof/reference/execserver"
)

func Example() {
	ctx := context.Background()
	fake, err := registry.New(registry.Options{})
	if err != nil {
		log.Panic(err)
	}
	defer fake.Close()

	// In place of: your-server --remote URL --environment-id ID
	server := execserver.New(execserver.Options{})
	defer server.Close()
	go func() {
		_ = server.ServeRemote(ctx, execserver.Remote{Registry: fake.URL(), EnvironmentID: fake.EnvironmentID(), APIKey: "made-up"})
	}()

	executor, err := fake.Executor(ctx)
	if err != nil {
		log.Panic(err)
	}
	stream, err := executor.Open(ctx, registry.Client{})
	if err != nil {
		log.Panic(err)
	}
	conn := orchestrator.Over(stream, orchestrator.Options{})
	defer conn.Close()
	fmt.Println(conn.Initialize(ctx))

	fake.Revoke()
	again, err := fake.Executor(ctx)
	fmt.Println(again.RegistrationID() != executor.RegistrationID(), err)
	// Output:
	// <nil>
	// true <nil>
}
