package execserver

import (
	"context"
	"fmt"
	"strings"
	"time"

	. "github.com/onsi/gomega"

	"github.com/peerproof/peerproof/internal/millis"
	"github.com/peerproof/peerproof/spec/execwire"
	"github.com/peerproof/peerproof/spec/jsonrpc"
	"github.com/peerproof/peerproof/suites/internal/harness"
)

// ThreeChunks runs a process that prints three lines of 4 bytes, each in a chunk of
// its own, and returns it closed, with the chunks that were notified.
func (c *client) ThreeChunks(ctx context.Context) (*child, []execwire.Chunk, uint64) {
	echo := c.Start(ctx, c.t.Shell(`for i in 1 2 3; do read line; echo "$line"; done; read line`))
	for _, line := range []string{"one\n", "two\n", "six\n"} {
		echo.Type(ctx, line).AwaitOutput(ctx, line)
	}
	done := echo.Type(ctx, "\n").Finish(ctx)
	if len(done.Chunks) != 3 {
		c.t.Abort("the server split three writes of 4 bytes into %d chunks, and this case needs three", len(done.Chunks))
	}
	return echo, done.Chunks, done.Closes[0].Seq
}

func chunksAndNext(chunks []execwire.Chunk, nextSeq uint64) string {
	return fmt.Sprintf(`{"chunks":%s,"nextSeq":%d}`, harness.Show(append([]execwire.Chunk{}, chunks...)), nextSeq)
}

var _ = rule("exec-server/protocol/read-of-unknown-process", func(ctx context.Context, t *server) {
	Expect(t.Connect(ctx).Child("absent").Read(ctx, execwire.ReadParams{})).To(beRefused(jsonrpc.CodeInvalidRequest))
})

var _ = rule("exec-server/protocol/read-reports-the-state", func(ctx context.Context, t *server) {
	started := t.Connect(ctx).Start(ctx, t.Shell(waitForLine+"; exit 3"))

	Expect(started.Read(ctx, execwire.ReadParams{})).To(haveResult(`{"chunks":[],"exited":false,"exitCode":null,"closed":false,"failure":null}`))
	started.Type(ctx, "\n").Finish(ctx)
	Expect(started.Read(ctx, execwire.ReadParams{})).To(haveResult(`{"chunks":[],"exited":true,"exitCode":3,"closed":true,"failure":null}`))
})

var _ = rule("exec-server/protocol/read-consumes-nothing", func(ctx context.Context, t *server) {
	echo, chunks, _ := t.Connect(ctx).ThreeChunks(ctx)
	all := `{"chunks":` + harness.Show(chunks) + `}`

	Expect(echo.Read(ctx, execwire.ReadParams{})).To(haveResult(all), "the first read")
	echo.Read(ctx, execwire.ReadParams{AfterSeq: chunks[2].Seq})
	Expect(echo.Read(ctx, execwire.ReadParams{})).To(haveResult(all), "the same read again")
})

var _ = rule("exec-server/protocol/read-continues-after-seq", func(ctx context.Context, t *server) {
	echo, chunks, last := t.Connect(ctx).ThreeChunks(ctx)

	Expect(echo.Read(ctx, execwire.ReadParams{AfterSeq: chunks[0].Seq})).To(haveResult(chunksAndNext(chunks[1:], last+1)))
	Expect(echo.Read(ctx, execwire.ReadParams{AfterSeq: last})).To(haveResult(chunksAndNext(nil, last+1)))
})

var _ = rule("exec-server/protocol/read-honours-max-bytes", func(ctx context.Context, t *server) {
	echo, chunks, _ := t.Connect(ctx).ThreeChunks(ctx)

	for _, limit := range []struct{ maxBytes, chunks uint64 }{{0, 1}, {7, 1}, {8, 2}, {100, 3}} {
		Expect(echo.Read(ctx, execwire.ReadParams{MaxBytes: &limit.maxBytes})).
			To(haveResult(chunksAndNext(chunks[:limit.chunks], chunks[limit.chunks-1].Seq+1)), "maxBytes %d, on chunks of 4 bytes", limit.maxBytes)
	}
})

var _ = rule("exec-server/protocol/read-waits-for-output", func(ctx context.Context, t *server) {
	c, gate := t.Connect(ctx), t.NewGate(ctx)
	poll := c.Start(ctx, t.Shell(passGate+"; printf x; "+idle)).LongPoll(ctx)
	gate.Open(ctx)

	Expect(c.ReplyTo(ctx, poll)).To(haveResult(`{"chunks":[{"chunk":"eA=="}],"exited":false}`))
}, overWebSocket)

var _ = rule("exec-server/protocol/read-wait-ends-with-the-process", func(ctx context.Context, t *server) {
	c, gate := t.Connect(ctx), t.NewGate(ctx)
	silent := c.Start(ctx, t.Shell(passGate))
	poll := silent.LongPoll(ctx)
	gate.Open(ctx)

	Expect(c.ReplyTo(ctx, poll)).To(haveResult(`{"chunks":[],"exited":true}`))
	last := silent.Finish(ctx).Closes[0].Seq
	Expect(silent.Read(ctx, execwire.ReadParams{AfterSeq: last, WaitMs: longPoll})).To(haveResult(`{"chunks":[],"closed":true}`))
}, overWebSocket)

var _ = rule("exec-server/protocol/read-wait-times-out", func(ctx context.Context, t *server) {
	// Load can only make the answer later. The slack is for coarse timers.
	const wait, slack = 300 * time.Millisecond, 30 * time.Millisecond
	silent := t.Connect(ctx).Start(ctx, t.Shell(idle))
	sent := time.Now()

	Expect(silent.Read(ctx, execwire.ReadParams{WaitMs: millis.Of(wait)})).To(haveResult(`{"chunks":[],"nextSeq":1,"exited":false}`))
	if waited := time.Since(sent); waited < wait-slack {
		t.Broken(harness.Mismatch(fmt.Sprintf("an answer after %v", wait), fmt.Sprintf("one after %v", waited.Round(time.Millisecond))))
	}
})

// RetainedOfFlood runs a process that prints 4 MiB, and reads back what is left of it.
func (t *server) RetainedOfFlood(ctx context.Context) (retained, whole string, largestChunk int) {
	params, whole := t.Flood(4<<20, "")
	flood := t.Connect(ctx).Start(ctx, params)
	for _, chunk := range flood.FinishWithin(ctx, t.Wait.Bulk).Chunks {
		largestChunk = max(largestChunk, len(chunk.Data))
	}
	retained, _ = flood.ReadToClose(ctx)
	return retained, whole, largestChunk
}

var _ = rule("exec-server/protocol/newest-output-is-retained", func(ctx context.Context, t *server) {
	retained, whole, largestChunk := t.RetainedOfFlood(ctx)

	Expect(len(retained)).To(BeNumerically(">=", 1<<20-largestChunk), "how many bytes can be read")
	Expect(strings.HasSuffix(whole, retained)).To(be(true), "whether they are the end of the output")
})

var _ = rule("exec-server/protocol/retention-is-bounded", func(ctx context.Context, t *server) {
	retained, whole, _ := t.RetainedOfFlood(ctx)

	Expect(len(retained)).To(BeNumerically("<", len(whole)), "how many bytes can be read")
})
