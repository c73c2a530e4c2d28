package execserver

import (
	"context"
	"fmt"
	"slices"
	"strings"

	. "github.com/onsi/gomega"

	"github.com/peerproof/peerproof/fakes/orchestrator"
	"github.com/peerproof/peerproof/spec/execwire"
	"github.com/peerproof/peerproof/spec/jsonrpc"
	"github.com/peerproof/peerproof/suites/internal/harness"
)

var sandboxTypes = []string{"linuxSeccomp", "macosSeatbelt", "windowsRestrictedToken", "windowsMxc"}

// ReadOnly is the read-only sandbox, with some exceptions.
func (t *server) ReadOnly(exceptions ...execwire.SandboxEntry) *execwire.Sandbox {
	return execwire.ReadOnly(t.URI(""), exceptions...)
}

// Writable is the entry that opens a tree of the work folder.
func (t *server) Writable(name string) execwire.SandboxEntry {
	return execwire.Tree(t.URI(name), execwire.AccessWrite)
}

// Narrow is the sandbox that can read the system and one tree of the work folder.
func (t *server) Narrow(name string) *execwire.Sandbox {
	sandbox := t.ReadOnly(execwire.Tree(t.URI(name), execwire.AccessRead))
	sandbox.Permissions.FileSystem.Entries[0] = execwire.Special("minimal", execwire.AccessRead)
	sandbox.Cwd = t.URI(name)
	return sandbox
}

func within(sandbox *execwire.Sandbox, params execwire.StartParams) execwire.StartParams {
	params.Sandbox, params.Cwd = sandbox, sandbox.Cwd
	return params
}

// Confined runs a script in a sandbox.
func (c *client) Confined(ctx context.Context, sandbox *execwire.Sandbox, script string, args ...string) orchestrator.Notified {
	return c.Run(ctx, within(sandbox, c.t.Shell(script, args...)))
}

// ending is how a process ended.
type ending struct {
	ExitCode      int  `json:"exitCode"`
	SandboxDenied bool `json:"sandboxDenied"`
}

// Ending takes sandboxDenied from the notification or else, as Codex does, from a read.
func (c *client) Ending(ctx context.Context, done orchestrator.Notified) ending {
	exit := done.Exits[0]
	if exit.SandboxDenied == nil {
		exit.SandboxDenied = c.Child(exit.ProcessID).Retained(ctx, execwire.ReadParams{}).SandboxDenied
	}
	return ending{ExitCode: exit.ExitCode, SandboxDenied: exit.SandboxDenied != nil && *exit.SandboxDenied}
}

// deniedWrite prints the system's own words for the denial.
const deniedWrite = `echo changed >"$1" || exit 23`

var _ = rule("exec-server/protocol/sandbox-denies-writes", func(ctx context.Context, t *server) {
	c, reading := t.ConnectIn(ctx, "printf kept >file"), within(t.ReadOnly(), t.Shell("cat file"))
	kind := decode[execwire.StartResult](t, c.Call(ctx, execwire.MethodStart, reading)).SandboxType
	read := c.Child(reading.ProcessID).Finish(ctx)
	written := c.Confined(ctx, t.ReadOnly(), deniedWrite, "file")

	Expect(c.Shows(ctx, "cat file")).To(be("kept"), "the file, after a write from the sandbox")
	Expect(c.Ending(ctx, written)).To(be(ending{23, true}), "the exit of the write")
	Expect(c.Child(written.Exits[0].ProcessID).Read(ctx, execwire.ReadParams{})).To(haveResult(`{"exitCode":23,"sandboxDenied":true}`))
	Expect(c.Ending(ctx, read)).To(be(ending{}), "the exit of the read")
	Expect(read.Output(execwire.Stdout)).To(be("kept"), "what was read")
	if !slices.Contains(sandboxTypes, kind) {
		t.Broken(harness.Mismatch("a sandboxType among "+strings.Join(sandboxTypes, ", "), harness.Show(kind)))
	}
})

var _ = rule("exec-server/protocol/sandbox-denies-every-change", func(ctx context.Context, t *server) {
	const stage = `printf kept >file; chmod 644 file; touch -t 200102030405 file; : >doomed; : >moved; mkdir empty`
	const state = `find . | LC_ALL=C sort; ls -ln file`
	c := t.ConnectIn(ctx, stage)
	before := c.Shows(ctx, state)
	done := c.Confined(ctx, t.ReadOnly(), `for change; do sh -c "$change" && echo "$change"; done`,
		"true >new", "mkdir directory", "mkfifo fifo", "ln -s file link", "ln file hard-link", "rm -f doomed", "rmdir empty", "mv moved renamed",
		"echo more >>file", "true >file", "chmod 600 file", "touch file", "test -s file")

	Expect(done.Output(execwire.Stdout)).To(be("test -s file\n"), "the commands that succeeded; only the last changes nothing")
	Expect(c.Shows(ctx, state)).To(be(before), "the folder")
})

var _ = rule("exec-server/protocol/sandbox-holds-on-a-terminal", func(ctx context.Context, t *server) {
	c := t.ConnectIn(ctx, "mkdir open")
	c.Run(ctx, within(t.ReadOnly(t.Writable("open")), t.Terminal("echo >open/inside; echo >outside")))

	Expect(c.Names(ctx)).To(be("open open/inside"), "the files, when only open is writable")
})

var _ = rule("exec-server/protocol/sandbox-allows-writable-trees", func(ctx context.Context, t *server) {
	c := t.ConnectIn(ctx, "mkdir open open2; ln -s ../open2 open/link")
	byRoots := t.ReadOnly(execwire.Special("project_roots", execwire.AccessWrite))
	byRoots.WorkspaceRoots = []execwire.FileURI{t.URI("open")}
	const script = `mkdir open/$1; echo >open/$1/new; mv open/$1/new open/$1.moved; rmdir open/$1; echo >open2/$1; echo >open/link/$1-linked; echo >$1`
	c.Confined(ctx, t.ReadOnly(t.Writable("open")), script, "path")
	c.Confined(ctx, byRoots, script, "roots")

	Expect(c.Names(ctx)).To(be("open open/link open/path.moved open/roots.moved open2"), "the files, when only open is writable")
})

var _ = rule("exec-server/protocol/sandbox-guards-modes-by-tree", func(ctx context.Context, t *server) {
	c := t.ConnectIn(ctx, "mkdir open; : >open/inside; : >outside; : >linked; ln -s ../linked open/link")
	c.Confined(ctx, t.ReadOnly(t.Writable("open")), "for file in open/inside outside open/link; do chmod 700 $file; done")

	Expect(c.Shows(ctx, "find . -type f -perm 700")).To(be("./open/inside\n"), "the files whose mode was changed, when only open is writable")
})

const twoTrees = "mkdir shown hidden; printf public >shown/file; printf secret >hidden/file; ln -s ../hidden/file shown/link"

var _ = rule("exec-server/protocol/sandbox-limits-reads", func(ctx context.Context, t *server) {
	done := t.ConnectIn(ctx, twoTrees).Confined(ctx, t.Narrow("shown"), "cat file link ../hidden/file; ls ../hidden")

	Expect(done.Output(execwire.Stdout)).To(be("public"), "what could be read or listed")
})

var _ = rule("exec-server/protocol/sandbox-is-never-weakened", func(ctx context.Context, t *server) {
	c := t.ConnectIn(ctx, "mkdir -p open/inner; printf kept >open/inner/file")
	c.Confined(ctx, t.ReadOnly(t.Writable("open")), "true")
	glob := execwire.SandboxEntry{Path: execwire.SandboxPath{Type: "glob_pattern", Pattern: t.Work + "/open/inner/f*"}, Access: execwire.AccessDeny}
	for _, exception := range []struct {
		what     string
		entry    execwire.SandboxEntry
		readable string
	}{
		{"a read entry", execwire.Tree(t.URI("open/inner"), execwire.AccessRead), "kept"},
		{"a deny entry", execwire.Tree(t.URI("open/inner"), execwire.AccessDeny), ""}, {"a denied glob", glob, ""},
	} {
		params := within(t.ReadOnly(t.Writable("open"), exception.entry), t.Shell("cat open/inner/file; echo lost >open/inner/file"))
		if c.Answered(ctx, execwire.MethodStart, params).isResult() {
			Expect(c.Child(params.ProcessID).Finish(ctx).Output(execwire.Stdout)).To(be(exception.readable), "what was read under %s", exception.what)
		}
		Expect(c.Shows(ctx, "cat open/inner/file")).To(be("kept"), "the file under %s", exception.what)
	}
})

// Dialling is the params of a process that connects to the site, past any proxy.
func (c *client) Dialling(ctx context.Context, to *site) execwire.StartParams {
	if c.Shows(ctx, "command -v bash") == "" {
		c.t.NotApplicable("the target's children have no bash, which the case connects with")
	}
	// Bash reads a user's startup files when its stdin is a socket.
	return c.t.Shell(`bash --norc -c "exec 3<>/dev/tcp/127.0.0.1/$1" </dev/null`, fmt.Sprint(to.Port))
}

var _ = rule("exec-server/protocol/sandbox-restricts-the-network", func(ctx context.Context, t *server) {
	c, site := t.Connect(ctx), t.NewSite(nil)
	dialling, anyFile, open := c.Dialling(ctx, site), t.ReadOnly(), t.ReadOnly()
	anyFile.Permissions.FileSystem, open.Permissions.Network = &execwire.FileSystem{Type: "unrestricted"}, "enabled"

	c.Run(ctx, within(t.ReadOnly(), dialling))
	Expect(site.Connections(ctx)).To(be(0), "connections from a process whose network is restricted")
	c.Run(ctx, withID(shortID(), within(anyFile, dialling)))
	Expect(site.Connections(ctx)).To(be(0), "connections from a process whose network is restricted, and whose files are not")
	c.Run(ctx, withID(shortID(), within(open, dialling)))
	Expect(site.Connections(ctx)).To(be(1), "connections from a process whose network is enabled")
})

var _ = rule("exec-server/protocol/enforced-proxy-is-the-only-way-out", func(ctx context.Context, t *server) {
	c, site := t.Connect(ctx), t.NewSite(nil)
	dialling := c.Dialling(ctx, site)
	if c.Run(ctx, dialling); site.Connections(ctx) != 1 {
		t.Unmet("a process with no sandbox did not connect to the case's listener")
	}
	params := withID(shortID(), within(t.ReadOnly(), dialling))
	params.NetworkProxy, params.EnforceManagedNetwork = new(listing()), true
	if c.Answered(ctx, execwire.MethodStart, params).isResult() {
		c.Child(params.ProcessID).Finish(ctx)
	}

	Expect(site.Connections(ctx)-1).To(be(0), "connections that went round the proxy")
})

var _ = rule("exec-server/protocol/sandbox-keeps-the-basics", func(ctx context.Context, t *server) {
	c, params := t.Connect(ctx), within(t.ReadOnly(), t.Shell(`read line; echo quiet >/dev/null && echo $line $GIVEN`))
	params.Env["GIVEN"] = "variable"

	Expect(c.Start(ctx, params).Type(ctx, "input\n").Finish(ctx).Output(execwire.Stdout)).To(be("input variable\n"), "the output on pipes")
	Expect(strings.TrimSpace(c.Run(ctx, within(t.ReadOnly(), t.Terminal("stty size"))).Output())).To(be("24 80"), "the size of the terminal")
})

var _ = rule("exec-server/protocol/sandbox-ends-with-its-request", func(ctx context.Context, t *server) {
	c := t.ConnectIn(ctx, "printf kept >file")
	if exitCode(c.Confined(ctx, t.ReadOnly(), deniedWrite, "file")) == 0 {
		t.Unmet("the read-only sandbox allowed a write")
	}

	Expect(c.Ending(ctx, c.Run(ctx, t.Shell(deniedWrite, "file")))).To(be(ending{}), "the exit of the same write with no sandbox")
})

var _ = rule("exec-server/protocol/other-failures-are-not-denials", func(ctx context.Context, t *server) {
	c := t.Connect(ctx)

	Expect(c.Ending(ctx, c.Confined(ctx, t.ReadOnly(), "echo Permission denied >&2"))).To(be(ending{}), "a success that prints Permission denied")
	Expect(c.Ending(ctx, c.Confined(ctx, t.ReadOnly(), "echo 2 tests failed >&2; exit 1"))).To(be(ending{ExitCode: 1}), "an ordinary failure")
})

var _ = rule("exec-server/protocol/malformed-sandbox-is-refused", func(ctx context.Context, t *server) {
	c := t.Connect(ctx)
	c.Confined(ctx, t.ReadOnly(), "true")
	for _, field := range []string{"type", "network", "file_system.type", "file_system.entries.0.access", "file_system.entries.0.path.type"} {
		params := edited(within(t.ReadOnly(), t.Shell("true")), "sandbox.permissions."+field, `"unheard-of"`)
		Expect(c.Call(ctx, execwire.MethodStart, params)).To(beAnError(), "with an unknown value in permissions.%s", field)
	}
})

var _ = rule("exec-server/protocol/missing-sandboxed-program-is-an-error", func(ctx context.Context, t *server) {
	Expect(t.Connect(ctx).Call(ctx, execwire.MethodStart, within(t.ReadOnly(), t.Exec("/no-such-program")))).To(beRefused(jsonrpc.CodeInternal))
})

var _ = rule("exec-server/protocol/sandbox-path-may-end-in-a-slash", func(ctx context.Context, t *server) {
	params := within(t.ReadOnly(execwire.Tree(t.URI("open")+"/", execwire.AccessWrite)), t.Shell("true"))

	Expect(t.ConnectIn(ctx, "mkdir open").Call(ctx, execwire.MethodStart, params)).To(succeed())
}, harness.Lengthy, harness.NeedsLaunch) // It leaves Codex with a session that never expires.

// under gives the params of any file method a sandbox.
func under(sandbox *execwire.Sandbox, params any) any {
	return edited(params, "sandbox", string(edited(sandbox, "absent", "")))
}

var _ = rule("exec-server/protocol/sandbox-holds-for-file-methods", func(ctx context.Context, t *server) {
	c := t.ConnectIn(ctx, "mkdir open; printf kept >file; ln -s ../file open/link")
	sandbox := t.ReadOnly(t.Writable("open"))
	changes := []call{
		{execwire.MethodWriteFile, t.Writing("file", "lost")}, {execwire.MethodWriteFile, t.Writing("open/link", "lost")},
		{execwire.MethodCreateDirectory, t.At("directory")}, {execwire.MethodCopy, t.Copying("file", "copy")}, {execwire.MethodRemove, t.At("file")},
	}
	if c.Advertises("fileWriteStreaming") {
		changes = append(changes, call{execwire.MethodOpen, t.Opening("h", "file", execwire.OpenReplace)})
	}
	for _, change := range changes {
		Expect(c.Call(ctx, change.method, under(sandbox, change.params))).To(beAnError(), "outside the writable tree")
	}
	for _, change := range []call{
		{execwire.MethodCopy, t.Copying("file", "open/copy")}, {execwire.MethodWriteFile, t.Writing("open/written", "")},
		{execwire.MethodCreateDirectory, t.At("open/made")}, {execwire.MethodRemove, t.At("open/link")},
	} {
		Expect(c.Call(ctx, change.method, under(sandbox, change.params))).To(succeed(), "inside the writable tree")
	}
	Expect(c.Call(ctx, execwire.MethodWriteFile, t.Writing("free", ""))).To(succeed(), "with no sandbox")
	Expect(c.Names(ctx)+": "+c.Shows(ctx, "cat file")).To(be("file free open open/copy open/made open/written: kept"), "the files, and the contents of the first")
})

var _ = rule("exec-server/protocol/sandbox-hides-files-from-methods", func(ctx context.Context, t *server) {
	c, sandbox := t.ConnectIn(ctx, twoTrees), t.Narrow("shown")
	sandbox.Permissions.FileSystem.Entries[1].Access = execwire.AccessWrite
	looks := func(tree string) []call {
		return []call{{execwire.MethodReadFile, t.At(tree + "/file")}, {execwire.MethodGetMetadata, t.At(tree + "/file")}, {execwire.MethodReadDirectory, t.At(tree)}}
	}

	for _, look := range append(looks("shown"), call{execwire.MethodWalk, t.Walking("shown")}) {
		Expect(c.Call(ctx, look.method, under(sandbox, look.params))).To(succeed(), "inside the listed tree")
	}
	for _, look := range append(looks("hidden"), []call{
		{execwire.MethodReadFile, t.At("shown/link")}, {execwire.MethodOpen, t.Opening("h", "hidden/file", "")}, {execwire.MethodCopy, t.Copying("hidden/file", "shown/copy")},
	}...) {
		Expect(c.Call(ctx, look.method, under(sandbox, look.params))).To(beAnError(), "outside the listed tree")
	}
	// A walk may report what it cannot read within its result.
	if walk := c.Answered(ctx, execwire.MethodWalk, under(sandbox, t.Walking("hidden"))); walk.isResult() {
		Expect(walk).To(haveResult(`{"entries":[]}`), "outside the listed tree")
	}
	if c.Advertises("fsMetadataBatch") {
		batch := execwire.MetadataBatchParams{Paths: []execwire.FileURI{t.URI("shown/file"), t.URI("hidden/file")}, Sandbox: sandbox}
		Expect(c.Call(ctx, execwire.MethodGetMetadataBatch, batch)).To(haveResult(`{"results":[{"Ok":{}},{"Err":{}}]}`), "a path inside the listed tree, and one outside")
	}
})

var _ = rule("exec-server/teardown/terminate-reaches-into-the-sandbox", func(ctx context.Context, t *server) {
	// Pids mean nothing across a namespace. The reader of a FIFO ends when its last writer has.
	c := t.ConnectIn(ctx, "mkdir open; mkfifo open/pulse")
	witness := c.Start(ctx, t.Shell("cat open/pulse"))
	family := c.Start(ctx, within(t.ReadOnly(t.Writable("open")), t.Shell(`trap "" TERM HUP INT; exec 3>open/pulse; (echo alive >&3; exec sleep 3600) & wait`)))
	witness.AwaitOutput(ctx, "alive")
	decode[execwire.TerminateResult](t, family.Terminate(ctx))

	if _, err := witness.Await(t.Within(ctx, t.Wait.Stop), hasExited); err != nil {
		t.Broken(harness.Mismatch("no process left after process/terminate", fmt.Sprintf("the child or the grandchild still holds a FIFO open %v later", t.Wait.Stop)))
	}
})
