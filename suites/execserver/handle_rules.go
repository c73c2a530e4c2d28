package execserver

import (
	"context"
	"fmt"
	"strings"

	. "github.com/onsi/gomega"

	"github.com/peerproof/peerproof/spec/execwire"
	"github.com/peerproof/peerproof/spec/jsonrpc"
)

const digitsFile = "printf 0123456789 >file"

func blockResult(data string, eof bool) string {
	return fmt.Sprintf(`{"chunk":%q,"eof":%v}`, encoded(data), eof)
}

var _ = rule("exec-server/protocol/blocks-are-read-by-offset", func(ctx context.Context, t *server) {
	c := t.ConnectIn(ctx, digitsFile)

	Expect(c.Call(ctx, execwire.MethodOpen, t.Opening("h", "file", ""))).To(haveResult(`{"handleId":"h"}`))
	Expect(c.Call(ctx, execwire.MethodReadBlock, block("h", 6, 3))).To(haveResult(blockResult("678", false)))
	Expect(c.Call(ctx, execwire.MethodReadBlock, block("h", 0, 2))).To(haveResult(blockResult("01", false)))
	Expect(c.Call(ctx, execwire.MethodReadBlock, block("h", 8, 5))).To(haveResult(blockResult("89", true)))
	Expect(c.Call(ctx, execwire.MethodReadBlock, block("h", 1<<33, 5))).To(haveResult(blockResult("", true)))
})

var _ = rule("exec-server/protocol/blocks-are-written-by-offset", func(ctx context.Context, t *server) {
	c := t.ConnectIn(ctx, digitsFile).Advertising("fileWriteStreaming")
	c.Do(ctx, execwire.MethodOpen, t.Opening("w", "file", execwire.OpenReplace))
	c.Do(ctx, execwire.MethodWriteBlock, blockOf("w", 3, "def"))
	c.Do(ctx, execwire.MethodWriteBlock, blockOf("w", 0, "abc"))
	c.Do(ctx, execwire.MethodClose, handle("w"))
	c.Do(ctx, execwire.MethodOpen, t.Opening("r", "file", execwire.OpenRead))

	Expect(c.Call(ctx, execwire.MethodWriteBlock, blockOf("r", 0, "no"))).To(beAnError(), "a handle that was opened for reading")
	Expect(c.Shows(ctx, "cat file")).To(be("abcdef"), "the file")
})

var _ = rule("exec-server/protocol/handle-keeps-its-file", func(ctx context.Context, t *server) {
	c := t.ConnectIn(ctx, digitsFile)
	c.Do(ctx, execwire.MethodOpen, t.Opening("h", "file", ""))
	c.Prepare(ctx, "printf other >other && mv other file")

	Expect(c.Call(ctx, execwire.MethodReadBlock, block("h", 0, 2))).To(haveResult(blockResult("01", false)), "after another file has taken its name")
})

var _ = rule("exec-server/protocol/handle-ids-are-exclusive", func(ctx context.Context, t *server) {
	c := t.ConnectIn(ctx, digitsFile+"; printf other >other")
	c.Do(ctx, execwire.MethodOpen, t.Opening("h", "file", ""))

	Expect(c.Call(ctx, execwire.MethodOpen, t.Opening("h", "other", ""))).To(beRefused(jsonrpc.CodeInvalidRequest))
	if c.Advertises("fileWriteStreaming") {
		Expect(c.Call(ctx, execwire.MethodOpen, t.Opening("h", "other", execwire.OpenReplace))).To(beRefused(jsonrpc.CodeInvalidRequest))
		Expect(c.Shows(ctx, "cat other")).To(be("other"), "the file that a refused fs/open was to replace")
	}
	Expect(c.Call(ctx, execwire.MethodReadBlock, block("h", 0, 2))).To(haveResult(blockResult("01", false)))
	Expect(c.Call(ctx, execwire.MethodClose, handle("h"))).To(succeed())
	Expect(c.Call(ctx, execwire.MethodClose, handle("h"))).To(succeed(), "a second time")
	Expect(c.Call(ctx, execwire.MethodReadBlock, block("h", 0, 2))).To(beRefused(notFound), "a closed handle")
	Expect(c.Call(ctx, execwire.MethodOpen, t.Opening("h", "other", ""))).To(succeed(), "the id of a closed handle")
})

var _ = rule("exec-server/protocol/handles-belong-to-their-connection", func(ctx context.Context, t *server) {
	old := t.ConnectIn(ctx, digitsFile)
	old.Do(ctx, execwire.MethodOpen, t.Opening("h", "file", ""))

	Expect(t.Connect(ctx).Call(ctx, execwire.MethodReadBlock, block("h", 0, 2))).To(beRefused(notFound), "another session's handle")
	old.Drop(ctx)
	Expect(t.Resume(ctx, old).Call(ctx, execwire.MethodReadBlock, block("h", 0, 2))).To(beRefused(notFound), "a handle from before the resume")
}, overWebSocket)

var _ = rule("exec-server/protocol/handles-are-bounded", func(ctx context.Context, t *server) {
	const handles, idBytes, blockBytes = 128, 32, 1 << 20
	c, id := t.ConnectIn(ctx, digitsFile), strings.Repeat("h", idBytes)

	Expect(c.Call(ctx, execwire.MethodOpen, t.Opening(id+"h", "file", ""))).To(beRefused(jsonrpc.CodeInvalidRequest), "an id of 33 bytes")
	Expect(c.Call(ctx, execwire.MethodOpen, t.Opening(id, "file", ""))).To(succeed(), "an id of 32 bytes")
	Expect(c.Call(ctx, execwire.MethodReadBlock, block(id, 0, blockBytes))).To(succeed(), "a block of 1 MiB")
	Expect(c.Call(ctx, execwire.MethodReadBlock, block(id, 0, blockBytes+1))).To(beRefused(jsonrpc.CodeInvalidRequest), "a longer block")
	for n := 2; n <= handles; n++ {
		Expect(c.Call(ctx, execwire.MethodOpen, t.Opening(fmt.Sprint(n), "file", ""))).To(succeed(), "handle number %d", n)
	}
	Expect(c.Call(ctx, execwire.MethodOpen, t.Opening("more", "file", ""))).To(beRefused(jsonrpc.CodeInvalidRequest), "handle number 129")
})
