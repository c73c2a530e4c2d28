package execserver

import (
	"context"
	"fmt"
	"path"
	"strings"
	"time"

	. "github.com/onsi/gomega"

	"github.com/peerproof/peerproof/spec/execwire"
	"github.com/peerproof/peerproof/spec/jsonrpc"
)

var _ = rule("exec-server/protocol/file-methods-need-the-handshake", func(ctx context.Context, t *server) {
	c := t.Dial(ctx)
	Expect(c.Call(ctx, execwire.MethodWriteFile, t.Writing("early", "x"))).To(beRefused(jsonrpc.CodeInvalidRequest), "before initialize")
	c.Do(ctx, execwire.MethodInitialize, execwire.InitializeParams{})
	Expect(c.Call(ctx, execwire.MethodWriteFile, t.Writing("early", "x"))).To(beRefused(jsonrpc.CodeInvalidRequest), "before initialized")
	c.Initialized()

	Expect(c.Names(ctx)).To(be(""), "the files in the folder")
})

var _ = rule("exec-server/protocol/files-keep-their-bytes", func(ctx context.Context, t *server) {
	c := t.Connect(ctx)
	for _, contents := range []string{strings.Repeat("long ", 40000), "\x00\xff\xfe\r\n\xfb\xef\xbe", ""} {
		Expect(c.Call(ctx, execwire.MethodWriteFile, t.Writing("file", contents))).To(succeed())
		Expect(c.Shows(ctx, "cat file")).To(be(contents), "the file, as a process reads it")
		Expect(c.Call(ctx, execwire.MethodReadFile, t.At("file"))).To(haveResult(fmt.Sprintf(`{"dataBase64":%q}`, encoded(contents))))
	}
})

var _ = rule("exec-server/protocol/write-keeps-modes-and-links", func(ctx context.Context, t *server) {
	c := t.ConnectIn(ctx, "printf old >tool; chmod +x tool; ln -s tool link")
	c.Do(ctx, execwire.MethodWriteFile, t.Writing("tool", "newer"))

	Expect(c.Call(ctx, execwire.MethodWriteFile, t.Writing("link", "newest"))).To(succeed(), "through a link")
	Expect(c.Shows(ctx, "cat tool; test -x tool && echo , executable; readlink link")).
		To(be("newest, executable\ntool\n"), "the file, and the target of the link")
	Expect(c.Call(ctx, execwire.MethodReadFile, t.At("link"))).To(haveResult(fmt.Sprintf(`{"dataBase64":%q}`, encoded("newest"))))
})

var _ = rule("exec-server/protocol/file-paths-are-uris", func(ctx context.Context, t *server) {
	const name = "a b+%41#?é"
	c := t.ConnectIn(ctx, `printf odd >"$1"; printf plain >plain`, name)

	Expect(c.Call(ctx, execwire.MethodReadFile, t.At(name))).To(haveResult(`{"dataBase64":"b2Rk"}`))
	Expect(c.Call(ctx, execwire.MethodReadFile, edited(t.At(""), "path", quoted(path.Join(t.Work, "plain"))))).To(beRefused(jsonrpc.CodeInvalidParams))
})

var _ = rule("exec-server/protocol/missing-file-is-not-found", func(ctx context.Context, t *server) {
	c := t.ConnectIn(ctx, "ln -s absent dangling")
	for _, missing := range []call{
		{execwire.MethodGetMetadata, t.At("absent")}, {execwire.MethodGetMetadata, t.At("dangling")}, {execwire.MethodReadFile, t.At("absent")},
		{execwire.MethodCanonicalize, t.At("absent")}, {execwire.MethodReadDirectory, t.At("absent")}, {execwire.MethodWalk, t.Walking("absent")},
		{execwire.MethodOpen, t.Opening("h", "absent", "")}, {execwire.MethodCopy, t.Copying("absent", "copy")},
		{execwire.MethodWriteFile, t.Writing("absent/file", "x")},
	} {
		Expect(c.Call(ctx, missing.method, missing.params)).To(beRefused(notFound))
	}
})

var _ = rule("exec-server/protocol/only-files-can-be-read", func(ctx context.Context, t *server) {
	c := t.ConnectIn(ctx, "mkdir directory; mkfifo fifo")
	for _, name := range []string{"directory", "fifo"} {
		Expect(c.Call(ctx, execwire.MethodReadFile, t.At(name))).To(beRefused(jsonrpc.CodeInvalidRequest), "a %s", name)
		Expect(c.Call(ctx, execwire.MethodOpen, t.Opening("h", name, ""))).To(beRefused(jsonrpc.CodeInvalidRequest), "a %s", name)
	}
})

var _ = rule("exec-server/protocol/bad-base64-writes-nothing", func(ctx context.Context, t *server) {
	c := t.Connect(ctx)
	c.Do(ctx, execwire.MethodWriteFile, t.Writing("file", "kept"))

	Expect(c.Call(ctx, execwire.MethodWriteFile, edited(t.Writing("file", ""), "dataBase64", `"YWJj!*!*"`))).To(beAnError())
	Expect(c.Shows(ctx, "cat file")).To(be("kept"), "the file")
})

var _ = rule("exec-server/protocol/create-directory-makes-parents", func(ctx context.Context, t *server) {
	c := t.Connect(ctx)
	alone := func(name string) any { return edited(t.At(name), "recursive", "false") }

	Expect(c.Call(ctx, execwire.MethodCreateDirectory, t.At("a/b"))).To(succeed())
	Expect(c.Call(ctx, execwire.MethodCreateDirectory, t.At("a/b"))).To(succeed(), "a second time")
	Expect(c.Call(ctx, execwire.MethodCreateDirectory, alone("c"))).To(succeed(), "with recursive false")
	Expect(c.Call(ctx, execwire.MethodCreateDirectory, alone("c"))).To(beAnError(), "with recursive false, a second time")
	Expect(c.Call(ctx, execwire.MethodCreateDirectory, alone("d/e"))).To(beRefused(notFound), "with recursive false and no parent")
	Expect(c.Names(ctx)).To(be("a a/b c"), "the directories")
})

var _ = rule("exec-server/protocol/metadata-describes-the-target", func(ctx context.Context, t *server) {
	c := t.ConnectIn(ctx, "printf 123456789 >file; TZ=UTC touch -t 200102030405 file; mkdir directory; ln -s file link")
	file := fmt.Sprintf(`"isDirectory":false,"isFile":true,"size":9,"modifiedAtMs":%d`, time.Date(2001, 2, 3, 4, 5, 0, 0, time.UTC).UnixMilli())

	Expect(c.Call(ctx, execwire.MethodGetMetadata, t.At("file"))).To(haveResult(`{"isSymlink":false,` + file + `}`))
	Expect(c.Call(ctx, execwire.MethodGetMetadata, t.At("link"))).To(haveResult(`{"isSymlink":true,` + file + `}`))
	directory := c.Call(ctx, execwire.MethodGetMetadata, t.At("directory"))
	Expect(directory).To(haveResult(`{"isDirectory":true,"isFile":false,"isSymlink":false}`))
	decode[execwire.FileMetadata](t, directory)
})

var _ = rule("exec-server/protocol/links-can-be-refused", func(ctx context.Context, t *server) {
	c := t.ConnectIn(ctx, "mkdir real; printf kept >real/file; ln -s real/file link; ln -s real through")
	literally := func(params any) any { return edited(params, "followSymlinks", "false") }
	uses := func(name, contents string) []call {
		return []call{{execwire.MethodGetMetadata, t.At(name)}, {execwire.MethodReadFile, t.At(name)}, {execwire.MethodWriteFile, t.Writing(name, contents)}}
	}

	for _, proper := range uses("real/file", "kept") {
		Expect(c.Call(ctx, proper.method, literally(proper.params))).To(succeed(), "a path with no link")
	}
	for _, name := range []string{"link", "through/file"} {
		for _, refused := range uses(name, "lost") {
			Expect(c.Call(ctx, refused.method, literally(refused.params))).To(beAnError(), "the path %s, with followSymlinks false", name)
		}
	}
	Expect(c.Call(ctx, execwire.MethodCreateDirectory, literally(t.At("through/new")))).To(beAnError(), "below a link, with followSymlinks false")
	Expect(c.Call(ctx, execwire.MethodRemove, literally(edited(t.At("through/file"), "recursive", "false")))).To(beAnError(), "below a link, with followSymlinks false")
	Expect(c.Shows(ctx, "ls real; cat real/file")).To(be("file\nkept"), "the links' directory, and the file in it")
})

var _ = rule("exec-server/protocol/metadata-batch-keeps-order", func(ctx context.Context, t *server) {
	c := t.ConnectIn(ctx, "printf 123 >file; mkdir directory").Advertising("fsMetadataBatch")
	paths := []execwire.FileURI{t.URI("file"), t.URI("absent"), t.URI("directory"), t.URI("file")}

	Expect(c.Call(ctx, execwire.MethodGetMetadataBatch, execwire.MetadataBatchParams{Paths: paths})).
		To(haveResult(`{"results":[{"Ok":{"size":3}},{"Err":{"code":-32004}},{"Ok":{"isDirectory":true}},{"Ok":{"size":3}}]}`))
})

var _ = rule("exec-server/protocol/canonicalize-resolves-links", func(ctx context.Context, t *server) {
	c := t.ConnectIn(ctx, `mkdir real; : >"real/a%20b"; ln -s real through; ln -s "a%20b" real/link`)
	got := decode[execwire.CanonicalPath](t, c.Call(ctx, execwire.MethodCanonicalize, t.At("through/link")))

	Expect(t.NameOf(got.Path)).To(be("real/a%20b"), "the decoded path, within the work folder")
})

// NameOf undoes URI. Anything else comes back as it is, for the finding to show.
func (t *server) NameOf(uri execwire.FileURI) string {
	decoded, err := uri.Path()
	if name, inside := strings.CutPrefix(decoded, t.Work+"/"); err == nil && inside {
		return name
	}
	return string(uri)
}

var _ = rule("exec-server/protocol/remove-is-recursive-by-default", func(ctx context.Context, t *server) {
	c := t.ConnectIn(ctx, "mkdir -p tree/deep; : >tree/deep/file; : >other")

	Expect(c.Call(ctx, execwire.MethodRemove, edited(t.At("tree"), "recursive", "false"))).To(beAnError(), "a tree, with recursive false")
	Expect(c.Names(ctx)).To(be("other tree tree/deep tree/deep/file"), "what is left")
	Expect(c.Call(ctx, execwire.MethodRemove, t.At("tree"))).To(succeed())
	Expect(c.Names(ctx)).To(be("other"), "what is left")
	Expect(c.Call(ctx, execwire.MethodRemove, t.At("tree"))).To(succeed(), "a missing path")
	Expect(c.Call(ctx, execwire.MethodRemove, edited(t.At("tree"), "force", "false"))).To(beRefused(notFound), "a missing path, with force false")
})

var _ = rule("exec-server/protocol/remove-spares-link-targets", func(ctx context.Context, t *server) {
	c := t.ConnectIn(ctx, "mkdir target tree; : >target/file; ln -s target link; ln -s ../target tree/link; ln -s absent dangling")
	for _, name := range []string{"link", "tree", "dangling"} {
		c.Do(ctx, execwire.MethodRemove, t.At(name))
	}

	Expect(c.Names(ctx)).To(be("target target/file"), "what is left")
})

var _ = rule("exec-server/protocol/copy-takes-files-and-trees", func(ctx context.Context, t *server) {
	c := t.ConnectIn(ctx, `mkdir -p tree/deep; printf new >tree/deep/tool; chmod +x tree/deep/tool; ln -s deep/tool tree/link; printf "old and long" >file`)

	Expect(c.Call(ctx, execwire.MethodCopy, edited(t.Copying("tree/deep/tool", "file"), "recursive", "false"))).To(succeed())
	Expect(c.Shows(ctx, "cat file")).To(be("new"), "a file that was copied over")
	Expect(c.Call(ctx, execwire.MethodCopy, t.Copying("tree", "tree2"))).To(succeed())
	Expect(c.Shows(ctx, "cat tree2/deep/tool; test -x tree2/deep/tool && echo , executable; readlink tree2/link")).
		To(be("new, executable\ndeep/tool\n"), "the copied file, and the target of the copied link")
})

var _ = rule("exec-server/protocol/copy-refuses-endless-trees", func(ctx context.Context, t *server) {
	c := t.ConnectIn(ctx, "mkdir tree; : >tree/file")

	Expect(c.Call(ctx, execwire.MethodCopy, edited(t.Copying("tree", "copy"), "recursive", "false"))).To(beRefused(jsonrpc.CodeInvalidRequest), "with recursive false")
	Expect(c.Call(ctx, execwire.MethodCopy, t.Copying("tree", "tree/inside"))).To(beRefused(jsonrpc.CodeInvalidRequest), "a tree into itself")
	Expect(c.Names(ctx)).To(be("tree tree/file"), "the files")
})

var _ = rule("exec-server/protocol/copy-onto-itself-keeps-file", func(ctx context.Context, t *server) {
	c := t.ConnectIn(ctx, "printf kept >file; ln file hard-link; ln -s file link")
	c.Do(ctx, execwire.MethodCopy, t.Copying("file", "copy"))
	for _, name := range []string{"file", "hard-link", "link"} {
		c.Answered(ctx, execwire.MethodCopy, t.Copying("file", name))
		Expect(c.Shows(ctx, "cat file")).To(be("kept"), "the contents of file, after a copy to %s", name)
	}
})
