package appclient

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/peerproof/peerproof/fakes/appserver"
	"github.com/peerproof/peerproof/fakes/script"
	"github.com/peerproof/peerproof/suites/internal/harness"
)

var _ = rule("app-client/protocol/subscription-skips-key-login", func(ctx context.Context, t *client) {
	call := t.Call(ctx, turn(appserver.Say{Text: t.Answer}, completed), subscribed("HOME", login(rand.Text())))
	call.ExpectOutput(ctx, t.Answer)

	if logins := call.Journal().Received("account/login/start"); logins != nil {
		call.Fails("no account/login/start", harness.Show(logins[0]))
	}
	call.expectUnsent(t.Keys, "")
	call.ExpectFit("the receipts", script.JSONOf(call.Done(ctx).Receipts), `[{"source":"codex-cli","accounting":"unknown"}]`)
})

func (c *call) expectLogin(path string, want script.JSON, whose string) {
	data, err := os.ReadFile(path)
	if err != nil {
		c.Fails(whose+" in "+path, err.Error())
	}
	if !script.JSON(data).Fits(script.JSONf(`{"$exact":%v}`, want)) {
		c.Fails(fmt.Sprintf("%s in %s: %s", whose, path, want), harness.Show(string(data)))
	}
}

// expectUserLogin also wants nothing new beside the file.
func (c *call) expectUserLogin(want script.JSON, whose string) {
	c.expectLogin(c.userLogin, want, whose)
	entries, err := os.ReadDir(filepath.Dir(c.userLogin))
	c.Must(err)
	for _, entry := range entries {
		if entry.Name() != "auth.json" && entry.Name() != "config.toml" {
			c.Fails("no new file in the user's Codex home", entry.Name())
		}
	}
}

var _ = rule("app-client/privacy/home-holds-only-the-login", func(ctx context.Context, t *client) {
	users := login(rand.Text())
	var before os.FileInfo
	call := t.Call(ctx, turn(watched), subscribed("HOME", users), func(c *call) {
		var err error
		before, err = os.Stat(c.userLogin)
		t.Must(err)
	})
	server := call.Server(ctx)

	call.expectPrivateHome(server)
	if !slices.Equal(server.Home.Names, []string{"auth.json"}) {
		call.Fails("only auth.json in the server's CODEX_HOME", harness.Show(server.Home.Names))
	}
	call.Reach(ctx, "the turn", call.atGate)
	lent := filepath.Join(server.Home.Path, "auth.json")
	call.expectLogin(lent, users, "the user's login")
	if info, err := os.Stat(lent); err == nil && os.SameFile(before, info) {
		call.Fails("a copy of the user's auth.json", "a link to it")
	}
	call.Watch(ctx)
	call.Completes(ctx)

	call.expectUserLogin(users, "the user's login")
	if after, err := os.Stat(call.userLogin); err != nil || !os.SameFile(before, after) || !after.ModTime().Equal(before.ModTime()) || after.Mode() != before.Mode() {
		call.Fails("the user's auth.json untouched, since the server did not change its copy", "it was written again, or its mode was changed")
	}
})

var _ = rule("app-client/teardown/refreshed-login-is-written-back", func(ctx context.Context, t *client) {
	refreshed := login(rand.Text())
	refresh := appserver.WriteAuth{Content: refreshed}
	try := func(name, variable string, s appserver.Script, cancels bool) {
		call := t.Call(ctx, s, subscribed(variable, login(rand.Text())), longGrace, when(name))
		call.Sent(ctx, "turn/start")
		if cancels {
			call.Watch(ctx)
			call.Cancel()
		}
		call.Done(ctx)

		call.expectUserLogin(refreshed, "the refreshed login")
		info, err := os.Stat(call.userLogin)
		if t.Must(err); info.Mode().Perm() != 0o600 {
			call.Fails("mode 0600 on the user's auth.json", fmt.Sprintf("%04o", info.Mode().Perm()))
		}
	}
	try("the login is under $CODEX_HOME", "CODEX_HOME", turn(refresh), false)
	try("the login is under $HOME, and the turn fails after the refresh", "HOME", turn(refresh, appserver.FailTurn{Message: "no luck"}), false)
	try("the call is cancelled after the refresh", "HOME", turn(refresh, watched, hang), true)
})

var _ = rule("app-client/teardown/changed-login-is-kept", func(ctx context.Context, t *client) {
	changed := login(rand.Text())
	call := t.Call(ctx, turn(appserver.WriteAuth{Content: login(rand.Text())}, watched), subscribed("HOME", login(rand.Text())))
	call.Reach(ctx, "the refresh of the login", call.atGate)
	t.Must(os.WriteFile(call.userLogin, []byte(changed), 0o600))
	call.Watch(ctx)
	call.Done(ctx)

	call.expectUserLogin(changed, "the login that the user wrote during the call")
})
