package execserver

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/peerproof/peerproof/fakes/orchestrator"
	"github.com/peerproof/peerproof/fakes/registry"
	"github.com/peerproof/peerproof/spec"
	"github.com/peerproof/peerproof/suites/internal/harness"
)

// remote is a server's registry, through whose relay all the case's connections go.
type remote struct {
	*registry.Registry
	apiKey string
	// client is how each stream is opened.
	client registry.Client
}

// remoteLaunch is what a case may choose about a remote server.
type remoteLaunch struct {
	registry.Options
	apiKey   string
	purposes []string
}

// LaunchRemote starts a registry, and a server that dials it. It returns once the server
// is on the relay, or has had its time to get there.
func (t *server) LaunchRemote(ctx context.Context, launch remoteLaunch) (*registry.Executor, error) {
	launch.EnvironmentID, launch.Transcript = "environment-"+shortID(), t.Transcript
	fake, err := registry.New(launch.Options)
	t.Must(err)
	t.Cleanup(fake.Close)
	t.remote = &remote{Registry: fake, apiKey: cmp.Or(launch.apiKey, "made-up-"+shortID())}
	t.Transport = spec.WebSocket // Like a listener, it has many connections and stops on SIGTERM.
	t.process = t.Case.Launch(harness.Launch{
		Purposes: append([]string{string(spec.Remote)}, launch.purposes...), Env: variables{"CODEX_API_KEY": t.remote.apiKey},
		Placeholders: map[string]string{"registry": fake.URL(), "environment-id": fake.EnvironmentID()},
	})
	process := t.process
	go func() { _, _ = io.Copy(io.Discard, process.Stdout) }()

	// A server that has no remote mode exits at once.
	ctx, cancel := context.WithCancelCause(t.Within(ctx, t.Wait.Start))
	defer cancel(nil)
	go func() { cancel(fmt.Errorf("it %v", process.Exit())) }()
	return fake.Executor(ctx)
}

// Remote is LaunchRemote for a case that needs the server on the relay.
func (t *server) Remote(ctx context.Context, launch remoteLaunch) *registry.Executor {
	executor, err := t.LaunchRemote(ctx, launch)
	if err != nil {
		t.Unusable(ctx, fmt.Errorf("with the arguments for remote, it did not register and dial the relay: %w", err))
	}
	return executor
}

// Returned waits for a server that has lost the relay to be on it again.
func (t *server) Returned(ctx context.Context) (*registry.Executor, error) {
	return t.remote.Executor(t.Within(ctx, t.Wait.Start))
}

func (t *server) dialRelay(ctx context.Context, options orchestrator.Options) (*orchestrator.Conn, error) {
	executor, err := t.Returned(ctx)
	if err != nil {
		return nil, fmt.Errorf("the server is not on the relay: %w", err)
	}
	stream, err := executor.Open(t.Within(ctx, t.Wait.Reply), t.remote.client)
	if err != nil {
		return nil, err
	}
	return orchestrator.Over(stream, options), nil
}

// TryRelay opens one stream as the given client, and leaves a failure for the case to judge.
func (t *server) TryRelay(ctx context.Context, as registry.Client) (*client, error) {
	defer func(usual registry.Client) { t.remote.client = usual }(t.remote.client)
	t.remote.client = as
	return t.TryDial(ctx, "", orchestrator.Options{})
}
