package execserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/peerproof/peerproof/fakes/orchestrator"
	"github.com/peerproof/peerproof/internal/text"
	"github.com/peerproof/peerproof/spec/execwire"
)

// attach prepares a case on a server that is already up. Others may be using it, so the
// case gets a folder of its own there, and what it started is ended after the verdict.
func (t *server) attach(ctx context.Context) {
	t.url, t.token = t.Program.URL, t.Program.Token
	folder := path.Join(cmp.Or(t.Program.Workdir, "/tmp"), "peerproof-"+shortID())
	// Children report real paths.
	output, err := t.housekeep(t.Within(ctx, t.Wait.Start), `mkdir -m 700 "$1" && cd "$1" && pwd -P`, folder)
	if err != nil {
		t.Unusable(ctx, err)
	}
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), 2*t.Wait.Reply)
		defer cancel()
		t.endProcesses(ctx)
		_, _ = t.housekeep(ctx, `rm -rf "$1"`, folder) // The verdict stands either way.
	})
	if t.Work = strings.TrimSuffix(output, "\n"); !path.IsAbs(t.Work) || path.Base(t.Work) != path.Base(folder) {
		t.Unusable(ctx, fmt.Errorf("a script that prints its folder printed %q", clipped(output)))
	}
}

// housekeep runs a script in a session that is no part of the case's transcript.
func (t *server) housekeep(ctx context.Context, script, argument string) (string, error) {
	conn, err := orchestrator.Dial(ctx, t.url, orchestrator.Options{Header: t.withToken(nil)})
	if err != nil {
		return "", t.explainDialFailure(err)
	}
	defer conn.Close()
	params := t.Shell(script, argument)
	params.Cwd = "file:///"
	var process *orchestrator.Process
	if err = conn.Initialize(ctx); err == nil {
		process, err = conn.Start(ctx, params)
	}
	if err != nil {
		return "", err
	}
	done, err := process.Wait(ctx)
	if err != nil {
		return "", fmt.Errorf("a process did not close with all its notifications (%s): %w", describe(done), err)
	}
	if exitCode(done) != 0 {
		return "", fmt.Errorf("%s\n%s", strings.TrimSpace(clipped(done.Output())), text.Field("hint", "--workdir names a folder on the target's side that it can write to"))
	}
	return done.Output(execwire.Stdout), nil
}

// explainDialFailure never repeats the URL, which may hold a credential.
func (t *server) explainDialFailure(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return fmt.Errorf("connecting to it failed: %w", failure.Err)
	}
	refusal, _ := errors.AsType[*orchestrator.UpgradeError](err)
	switch {
	case refusal == nil || refusal.Status != http.StatusUnauthorized:
		return err
	case t.token == "":
		return fmt.Errorf("%w\n%s", err, text.Field("hint", "it needs a token: use --token-env or --token-file"))
	}
	return fmt.Errorf("%w\n%s", err, text.Field("hint", "it refused the token from --token-env or --token-file"))
}

// endProcesses resumes each session of the case, and terminates what it may have left.
func (t *server) endProcesses(ctx context.Context) {
	left := map[string][]string{}
	for _, c := range t.clients {
		var session string
		for _, m := range c.Messages() {
			session = cmp.Or(session, gjson.GetBytes(m.Result, "sessionId").Str)
			if id := gjson.GetBytes(m.Result, "processId"); id.Exists() {
				left[session] = append(left[session], id.Str)
			} else if m.Method == execwire.NotifyClosed {
				closed := gjson.GetBytes(m.Params, "processId").Str
				left[session] = slices.DeleteFunc(left[session], func(id string) bool { return id == closed })
			}
		}
	}
	for session, ids := range left {
		if len(ids) > 0 {
			t.terminateIn(ctx, session, ids)
		}
	}
}

// terminateIn leaves to the session's expiry what it cannot reach.
func (t *server) terminateIn(ctx context.Context, session string, ids []string) {
	ctx, cancel := context.WithTimeout(ctx, t.Wait.Courtesy)
	defer cancel()
	conn, err := orchestrator.Dial(ctx, t.url, orchestrator.Options{Header: t.withToken(nil)})
	if err != nil {
		return
	}
	defer conn.Close()
	if conn.Resume(ctx, session) == nil {
		for _, id := range ids {
			_, _ = conn.Process(id).Terminate(ctx)
		}
	}
}
