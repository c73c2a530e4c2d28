package execserver

import (
	"context"
	"slices"

	. "github.com/onsi/gomega"

	"github.com/peerproof/peerproof/fakes/orchestrator"
	"github.com/peerproof/peerproof/spec/execwire"
	"github.com/peerproof/peerproof/suites/internal/harness"
)

var _ = rule("exec-server/protocol/directory-lists-its-entries", func(ctx context.Context, t *server) {
	c := t.ConnectIn(ctx, `mkdir -p directory/deep; : >"a file"; : >.hidden; ln -s directory link; ln -s absent dangling`)
	var listed []string
	for _, entry := range decode[execwire.Directory](t, c.Call(ctx, execwire.MethodReadDirectory, t.At(""))).Entries {
		// Codex leaves it out, and no client minds either way.
		if entry.FileName != "dangling" {
			listed = append(listed, entry.FileName+map[bool]string{true: " (directory)"}[entry.IsDirectory]+map[bool]string{true: " (file)"}[entry.IsFile])
		}
	}
	slices.Sort(listed)

	Expect(listed).To(be([]string{".hidden (file)", "a file (file)", "directory (directory)", "link (directory)"}), "the entries, sorted")
})

// walked is a walk's result, with sorted names in which a directory ends in a slash.
type walked struct {
	Entries   []string `json:"entries"`
	Truncated bool     `json:"truncated"`
}

// Walk walks the work folder.
func (c *client) Walk(ctx context.Context, change func(*execwire.WalkOptions)) walked {
	params := c.t.Walking("")
	change(&params.Options)
	result := decode[execwire.WalkResult](c.t, c.Call(ctx, execwire.MethodWalk, params))
	got := walked{Truncated: result.Truncated}
	for _, entry := range result.Entries {
		suffix, known := map[string]string{"file": "", "directory": "/"}[entry.Kind]
		if !known {
			suffix = " of the kind " + entry.Kind
		}
		got.Entries = append(got.Entries, c.t.NameOf(entry.Path)+suffix)
	}
	slices.Sort(got.Entries)
	return got
}

func whole(entries ...string) walked { return walked{Entries: entries} }

var _ = rule("exec-server/protocol/walk-lists-the-tree", func(ctx context.Context, t *server) {
	c := t.ConnectIn(ctx, "mkdir -p a/b .h; : >a/b/f; : >.h/f; ln -s a directory-link; ln -s a/b/f file-link")

	Expect(c.Walk(ctx, func(*execwire.WalkOptions) {})).To(be(whole(".h/", ".h/f", "a/", "a/b/", "a/b/f")), "the whole tree")
	Expect(c.Walk(ctx, func(o *execwire.WalkOptions) { o.MaxDepth = 1 })).To(be(whole(".h/", ".h/f", "a/", "a/b/")), "with maxDepth 1")
	Expect(c.Walk(ctx, func(o *execwire.WalkOptions) { o.PruneHiddenDirectories = true })).To(be(whole(".h/", "a/", "a/b/", "a/b/f")), "with hidden directories pruned")
})

var _ = rule("exec-server/protocol/walk-keeps-its-limits", func(ctx context.Context, t *server) {
	c := t.ConnectIn(ctx, "mkdir -p a/b/c/d")
	cut := walked{Entries: []string{"a/", "a/b/"}, Truncated: true}

	Expect(c.Walk(ctx, func(o *execwire.WalkOptions) { o.MaxEntries = 2 })).To(be(cut), "with maxEntries 2")
	Expect(c.Walk(ctx, func(o *execwire.WalkOptions) { o.MaxDirectories = 2 })).To(be(cut), "with maxDirectories 2, the root included")
})

var _ = rule("exec-server/protocol/walk-survives-link-cycles", func(ctx context.Context, t *server) {
	// Pruning leaves the link as the only way into the hidden directory.
	c := t.ConnectIn(ctx, "mkdir a .h; : >a/f; : >.h/g; ln -s .. a/up; ln -s ../.h a/aside")

	Expect(c.Walk(ctx, func(o *execwire.WalkOptions) { o.FollowDirectorySymlinks, o.PruneHiddenDirectories = true, true })).
		To(be(whole(".h/", "a/", "a/aside/", "a/aside/g", "a/f", "a/up/")), "a tree in which a/up links to the root, and a/aside to the pruned .h")
})

// Watching is the params of fs/watchMissing.
func (t *server) Watching(id uint64, names ...string) execwire.WatchMissingParams {
	params := execwire.WatchMissingParams{Watch: execwire.Watch{WatchID: id}}
	for _, name := range names {
		params.Missing = append(params.Missing, t.URI(name))
	}
	return params
}

var _ = rule("exec-server/protocol/watch-reports-a-new-path", func(ctx context.Context, t *server) {
	c := t.Connect(ctx).Advertising("fsWatchMissing")
	for id, name := range []string{"near", "below/missing/parents"} {
		from, params := len(c.Messages()), t.Watching(uint64(id+1), "never", name)
		if !decode[execwire.WatchResult](t, c.Call(ctx, execwire.MethodWatchMissing, params)).Watching {
			// It may have run out of watches, and the client then asks each time.
			t.Abort("the target declined to watch missing paths, so no notification is due")
		}
		c.Prepare(ctx, `mkdir -p "$1"`, name)

		want := harness.Show(params.Watch)
		if _, err := c.Await(t.Within(ctx, t.Wait.Reply), from, func(m orchestrator.Message) bool {
			return m.Method == "fs/missingChanged" && harness.HasJSON(m.Params, want)
		}); err != nil {
			t.Broken(harness.Mismatch("fs/missingChanged with "+want+", once "+name+" exists", err.Error()))
		}
	}
})

var _ = rule("exec-server/protocol/watch-needs-missing-paths", func(ctx context.Context, t *server) {
	c := t.ConnectIn(ctx, ": >present").Advertising("fsWatchMissing")

	Expect(c.Call(ctx, execwire.MethodWatchMissing, t.Watching(1, "absent", "present"))).To(haveResult(`{"watching":false}`))
})
