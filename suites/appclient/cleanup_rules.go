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

// expectRemovedAfter follows the folders until the call returns.
func (c *call) expectRemovedAfter(ctx context.Context, server harness.Member, folders []string) {
	var missing int
	// In this order, a server seen alive was alive when the folder was missing.
	tooSoon := func() bool {
		missing = slices.IndexFunc(folders, func(path string) bool { return !exists(path) })
		return missing >= 0 && server.Alive()
	}
	if c.until(ctx, c.Wait.Reply+c.StopTime(), tooSoon) {
		c.Fails("the private folders to stay until the server is gone", folders[missing]+" was removed while the server ran")
	}
	c.Done(ctx)
	c.expectRemoved(folders)
}

// temporaryFolders are those in the call's TMPDIR.
func (c *call) temporaryFolders() (names []string) {
	entries, _ := os.ReadDir(c.run.Env["TMPDIR"]) // The target may have unset it.
	for _, entry := range entries {
		if entry.IsDir() {
			names = append(names, entry.Name())
		}
	}
	return names
}

var _ = rule("app-client/teardown/home-outlives-the-server", func(ctx context.Context, t *client) {
	try := func(name string, s appserver.Script, cancels bool, options ...option) *call {
		call := t.Call(ctx, deaf(s), append(options, when(name))...)
		// The server's own look at its start is the proof that the folders were there.
		folders := call.PrivateFolders(ctx)
		server := call.Watch(ctx)[0]
		if cancels {
			call.Cancel()
		}
		call.expectRemovedAfter(ctx, server, folders)
		return call
	}
	// A runtime may keep a cache in TMPDIR, whatever the outcome.
	usual := try("the turn succeeds", turn(watched), false).temporaryFolders()
	try("the turn fails", turn(watched, appserver.FailTurn{Message: "no luck"}), false)
	try("the call is cancelled", turn(watched, hang), true)
	try("the server exits during start-up", on("initialize", watched, appserver.Exit{Code: 1}), false)
	try("the deadline passes", turn(watched, hang), false, t.Deadline(ctx))

	// With no server to say where the folders were, TMPDIR is the only place to look.
	unborn := t.Call(ctx, appserver.Script{}, missingProgram, when("the program does not exist"))
	unborn.Done(ctx)
	if left := unborn.temporaryFolders(); len(left) > len(usual) {
		unborn.Fails("no more folders left in TMPDIR than after a good turn", harness.Show(left))
	}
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
