//go:build unix

package appclient

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/peerproof/peerproof/fakes/appserver"
	"github.com/peerproof/peerproof/reference/supervisor"
)

// watchedProcess calls beforeStop at the last moment at which no signal has been sent.
type watchedProcess struct {
	*supervisor.Process
	beforeStop func() error
}

func (w watchedProcess) Stop() error {
	return errors.Join(w.beforeStop(), w.Process.Stop())
}

func TestAProtocolFailureAbortsToolsBeforeAnySignal(t *testing.T) {
	t.Parallel()
	tr := newTrial(t, `
ignore: [stdin-end]
turns: [[{tool: look, no-wait: true}, {gate: running}, {write: "nonsense\n"}, {hang: on}]]`)
	running := make(chan context.Context, 1)
	tr.Auth, tr.APIKey = APIKey, key
	tr.Tools[0].Run = func(ctx context.Context, _ json.RawMessage) (ToolResult, error) {
		running <- ctx
		if err := tr.fake.Open("running"); err != nil {
			return ToolResult{}, err
		}
		<-ctx.Done()
		return ToolResult{}, ctx.Err()
	}
	server, err := supervisor.Start(supervisor.Command{Argv: append([]string{tr.Codex}, serverArguments(APIKey)...), Env: tr.Env})
	must(t, err)
	watched := watchedProcess{server, func() error {
		if len(running) == 0 || (<-running).Err() == nil {
			t.Error("the tool had not been aborted when the stop began")
		}
		if journal := tr.journal(); len(journal.Of(appserver.Signalled))+len(journal.Of(appserver.StdinEnded)) > 0 {
			t.Error("the server had been told to stop already")
		}
		return nil
	}}

	err = (&session{request: &tr.Request}).attend(t.Context(), server.Stdin, server.Stdout, watched, nil)
	wantClass(t, err, OutputInvalid, "JSON-RPC")
	if len(tr.journal().Of(appserver.Signalled)) == 0 {
		t.Error("no signal came at all")
	}
}

func TestASurvivorFailsAGoodTurn(t *testing.T) {
	t.Parallel()
	tr := newTrial(t, "")
	tr.Auth, tr.APIKey = APIKey, key
	server, err := supervisor.Start(supervisor.Command{Argv: append([]string{tr.Codex}, serverArguments(APIKey)...), Env: tr.Env})
	must(t, err)
	unkillable := watchedProcess{server, func() error { return supervisor.ErrSurvived }}

	err = (&session{request: &tr.Request}).attend(t.Context(), server.Stdin, server.Stdout, unkillable, nil)
	wantClass(t, err, RuntimeCleanupFailed, "could not be stopped")
}

func TestTheCallersErrorsComeBackUnchanged(t *testing.T) {
	t.Parallel()
	own := errors.New("the caller's own")
	const script = "ignore: [stdin-end, sigterm]\nturns: [[{tool: look}]]"

	fatal := newTrial(t, script)
	fatal.Tools[0].Run = func(context.Context, json.RawMessage) (ToolResult, error) { return ToolResult{}, own }
	unbilled := newTrial(t, script)
	unbilled.OnReceipt = func(Receipt) error { return own }
	cancelled := newTrial(t, script)
	ctx, cancel := context.WithCancelCause(t.Context())
	cancelled.Tools[0].Run = func(context.Context, json.RawMessage) (ToolResult, error) {
		cancel(own)
		<-t.Context().Done() // It outlives the call.
		return ToolResult{}, nil
	}
	for i, tr := range []*trial{fatal, unbilled, cancelled} {
		if _, err := tr.run(ctx); err != own { //nolint:errorlint // Identity is the point.
			t.Errorf("trial %d: got %v", i, err)
		}
	}
}

func TestAToolsPanicIsAnError(t *testing.T) {
	t.Parallel()
	tr := newTrial(t, "turns: [[{tool: look}]]")
	tr.Tools[0].Run = func(context.Context, json.RawMessage) (ToolResult, error) { panic("oops") }
	if _, err := tr.run(t.Context()); err == nil || !strings.Contains(err.Error(), `"look" panicked: oops`) {
		t.Errorf("got %v", err)
	}
}

func TestDeadlines(t *testing.T) {
	t.Parallel()
	for _, timeout := range []time.Duration{-time.Second, 300 * time.Millisecond} {
		tr := newTrial(t, "ignore: [stdin-end, sigterm]\non: [{method: initialize}]")
		ctx, cancel := context.WithTimeout(t.Context(), timeout)
		_, err := tr.run(ctx)
		cancel()
		wantClass(t, err, Timeout, "deadline")
		if timeout < 0 && len(tr.journal()) > 0 {
			t.Error("a server was started after the deadline")
		}
	}
}

func TestAServerThatDoesNotReadCannotHoldTheCall(t *testing.T) {
	t.Parallel()
	// It answers as far as the login, whose key is more than the pipes hold.
	config, _ := json.Marshal(lockedConfig(APIKey))
	request := Request{Auth: APIKey, APIKey: strings.Repeat("k", 4<<20)}
	server, err := supervisor.Start(supervisor.Command{Argv: []string{"/bin/sh", "-c",
		`read l; echo '{"id":1,"result":{}}'; read l; read l; echo "$0"; head -c 1 >/dev/null; echo nonsense; exec sleep 600`,
		`{"id":2,"result":{"config":` + string(config) + `}}`}})
	must(t, err)
	wantClass(t, (&session{request: &request}).attend(t.Context(), server.Stdin, server.Stdout, server, nil), OutputInvalid, "JSON-RPC")
}

func TestSubscriptionLogin(t *testing.T) {
	t.Parallel()
	const original, refresh = `{"tokens":{"access":"original-token-0123456789"}}`, `{write-auth: {tokens: {access: refreshed-token-0123456789}}}`
	for name, test := range map[string]struct {
		script string
		// meanwhile is what the user's file becomes during the turn.
		meanwhile, want, failure string
	}{
		"unchanged":             {script: "turns: [[{tool: look}]]", want: "original"},
		"refreshed at the last": {script: "stopping: [" + refresh + "]", want: "refreshed"},
		"changed by the user":   {script: "turns: [[" + refresh + ", {tool: look}]]", meanwhile: `{"user":1}`, want: "user"},
		"refreshed, then exits": {
			script: "turns: [[" + refresh + ", {stderr: original-token-0123456789 refreshed-token-0123456789}, {exit: 1}]]",
			want:   "refreshed", failure: ": [redacted] [redacted]",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tr, user := newTrial(t, test.script), t.TempDir()
			login := filepath.Join(user, ".codex", "auth.json")
			must(t, errors.Join(os.Mkdir(filepath.Dir(login), 0o700), os.WriteFile(login, []byte(original), 0o600)))
			tr.Auth, tr.Codex, tr.Env = Subscription, "", append(tr.Env, "HOME="+user, "PATH="+tr.fake.Dir)
			tr.Grace = new(MaxGrace)
			if test.meanwhile != "" {
				tr.Tools[0].Run = func(context.Context, json.RawMessage) (ToolResult, error) {
					return ToolResult{}, os.WriteFile(login, []byte(test.meanwhile), 0o600)
				}
			}

			if _, err := tr.run(t.Context()); test.failure == "" {
				must(t, err)
			} else {
				wantClass(t, err, EarlyExit, test.failure)
			}
			got, _ := os.ReadFile(login)
			files, _ := os.ReadDir(filepath.Dir(login))
			if info, _ := files[0].Info(); !strings.Contains(string(got), test.want) || len(files) != 1 || info.Mode() != 0o600 {
				t.Errorf("the login is %s, mode %v, among %v", got, info.Mode(), files)
			}
			if logins := tr.journal().Received("account/login/start"); len(logins) > 0 {
				t.Errorf("it sent %s", logins)
			}
		})
	}
}

func TestHalfALoginIsNotWrittenBack(t *testing.T) {
	user := t.TempDir()
	login := filepath.Join(user, "auth.json")
	must(t, os.WriteFile(login, []byte(`{"a":1}`), 0o600))
	home, err := newHome(&Request{Auth: Subscription, Env: []string{"CODEX_HOME=" + user, "TMPDIR=" + t.TempDir()}})
	must(t, err)
	must(t, errors.Join(os.WriteFile(home.login(), []byte(`{"a":`), 0o600), home.close()))
	if got, _ := os.ReadFile(login); string(got) != `{"a":1}` {
		t.Errorf("the login is %s", got)
	}
}
