package appclient

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/peerproof/peerproof/fakes/appserver"
	"github.com/peerproof/peerproof/internal/text"
	"github.com/peerproof/peerproof/suites/internal/harness"
)

// PrivateFolders are those that the server saw, and that the client must remove.
func (c *call) PrivateFolders(ctx context.Context) []string {
	server := c.Server(ctx)
	if server.Home == nil || server.Workspace == nil {
		c.Unmet("the server had no CODEX_HOME, or no working directory")
	}
	folders := []string{server.Home.Path, server.Workspace.Path}
	if root := filepath.Dir(server.Cwd); root == filepath.Dir(server.Home.Path) && root != c.run.Env["TMPDIR"] {
		folders = append(folders, root)
	}
	return folders
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func (c *call) expectRemoved(folders []string) {
	if i := slices.IndexFunc(folders, exists); i >= 0 {
		c.Fails("the private folders to be gone when the call returns", folders[i]+" is still there")
	}
}

var _ = rule("app-client/teardown/home-outlives-the-server", func(ctx context.Context, t *client) {
	try := func(name string, s appserver.Script, cancels bool) {
		call := t.Call(ctx, deaf(s), when(name))
		// The server's own look at its start is the proof that the folders were there.
		folders := call.PrivateFolders(ctx)
		members := call.Watch(ctx)
		if cancels {
			call.Cancel()
		}
		// In this order, a server seen alive was alive when the folder was missing.
		tooSoon := func() bool { return !exists(folders[0]) && members[0].Alive() }
		if call.until(ctx, t.Wait.Reply+t.StopTime(), tooSoon) {
			call.Fails("CODEX_HOME to stay until the server is gone", "it was removed while the server ran")
		}
		call.Done(ctx)
		call.expectRemoved(folders)
	}
	try("the turn succeeds", turn(watched), false)
	try("the turn fails", turn(watched, appserver.FailTurn{Message: "no luck"}), false)
	try("the call is cancelled", turn(watched, hang), true)
	try("the server exits during start-up", on("initialize", watched, appserver.Exit{Code: 1}), false)

	late, _ := t.TimesOut(ctx, turn(watched), (*call).atGate, when("the deadline passes"))
	late.expectRemoved(late.PrivateFolders(ctx))
}, harness.Lengthy)

var _ = rule("app-client/teardown/receipt-failure-still-cleans", func(ctx context.Context, t *client) {
	call := t.Call(ctx, wedged(turn(stubborn, watched)), when("the turn succeeds and the usage callback throws"), func(c *call) { c.run.FailUsage = true })
	folders := call.PrivateFolders(ctx)
	members := call.Watch(ctx)

	call.ExpectError(call.Done(ctx), "")
	call.expectRemoved(folders)
	call.ExpectAllGone(ctx, members)
})

var _ = rule("app-client/teardown/past-deadline-spawns-nothing", func(ctx context.Context, t *client) {
	// The fake would not do: a client could kill it before it has written its journal.
	program := filepath.Join(t.Folder("trap"), "codex")
	trace := program + ".ran"
	t.Must(os.WriteFile(program, []byte("#!/bin/sh\n: >"+text.Command(trace)+"\n"), 0o700))
	opened := watchOpens(t.Case, program)
	call := t.Call(ctx, appserver.Script{}, timeout(-t.Wait.Courtesy), func(c *call) { c.run.Codex = program })

	if !call.until(ctx, t.Wait.Start, call.returned) {
		call.Fails("an error of class timeout", call.state(t.Wait.Start))
	}
	if opened() || exists(trace) || call.started() {
		call.Fails("no program to be started", "the client started codex")
	}
	call.ExpectError(call.Done(ctx), "timeout")
})
