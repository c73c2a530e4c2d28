package execserver

import (
	"cmp"
	"context"
	"slices"

	. "github.com/onsi/gomega"

	"github.com/peerproof/peerproof/fakes/orchestrator"
	"github.com/peerproof/peerproof/suites/internal/harness"
)

var _ = rule("exec-server/protocol/streams-stay-apart", func(ctx context.Context, t *server) {
	done := t.Connect(ctx).Run(ctx, t.Shell("echo one; echo two >&2; echo three"))

	Expect(done.Output("stdout")).To(be("one\nthree\n"), "the stdout stream")
	Expect(done.Output("stderr")).To(be("two\n"), "the stderr stream")
})

var _ = rule("exec-server/protocol/bytes-pass-unchanged", func(ctx context.Context, t *server) {
	var every []byte
	for value := range 256 {
		every = append(every, byte(value))
	}
	cat := t.Connect(ctx).Start(ctx, t.Exec("cat")).Type(ctx, string(every)).Type(ctx, "the end")

	Expect(cat.AwaitOutput(ctx, "the end").Output()).To(be(string(every)+"the end"), "all 256 byte values, through cat")
})

var _ = rule("exec-server/protocol/exit-is-notified", func(ctx context.Context, t *server) {
	c := t.Connect(ctx)
	for _, code := range []int{0, 3, 255} {
		// The words that make a sandboxed failure count as a denial.
		done := c.Start(ctx, t.Shell(`echo "sandbox: permission denied"; exit $1`, harness.Show(code))).Observe(ctx, orchestrator.Notified.Complete)

		Expect(len(done.Exits)).To(be(1), "how many process/exited came")
		Expect(exitCode(done)).To(be(code), "the exit code")
		Expect(*cmp.Or(done.Exits[0].SandboxDenied, new(false))).To(be(false), "sandboxDenied")
	}
})

var _ = rule("exec-server/protocol/closed-follows-all-output", func(ctx context.Context, t *server) {
	c := t.Connect(ctx)
	c.Prepare(ctx, "mkfifo gate")
	// The grandchild keeps the output open, and prints only after the exit was notified.
	started := c.Start(ctx, t.Shell("echo early; ("+passGate+"; echo late) &"))
	Expect(len(started.Observe(ctx, hasExited).Exits)).To(be(1), "how many process/exited came while a grandchild held the output")
	c.Prepare(ctx, "echo >gate")
	started.Observe(ctx, orchestrator.Notified.Complete)
	c.Barrier(ctx)
	done := started.Observe(ctx, func(orchestrator.Notified) bool { return true })

	Expect(done.Output()).To(be("early\nlate\n"), "the notified output")
	Expect(len(done.Closes)).To(be(1), "how many process/closed came")
	numbers := sequence(done)
	for i, seq := range numbers {
		Expect(seq).To(be(uint64(i+1)), "the next seq among %v", numbers)
	}
	Expect(done.Closes[0].Seq).To(be(uint64(len(numbers))), "the seq of process/closed, which is the last")
})

// sequence is the seq of every notification, sorted: the order of arrival is free.
func sequence(n orchestrator.Notified) (numbers []uint64) {
	for _, chunk := range n.Chunks {
		numbers = append(numbers, chunk.Seq)
	}
	for _, exit := range n.Exits {
		numbers = append(numbers, exit.Seq)
	}
	for _, closed := range n.Closes {
		numbers = append(numbers, closed.Seq)
	}
	slices.Sort(numbers)
	return numbers
}

var _ = rule("exec-server/protocol/slow-reader-loses-nothing", func(ctx context.Context, t *server) {
	// More than the socket buffers and the retained output together.
	const size = 12 << 20
	slow, gate := t.Connect(ctx), t.NewGate(ctx)
	params, want := t.Flood(size, passGate)
	flood := slow.Start(ctx, params)
	resume := slow.Pause()
	gate.Open(ctx)

	// While the other session moves as much, the first has had the time to fill up.
	other, _ := t.Flood(size, "")
	done, _ := gate.opener.Start(ctx, other).Wait(t.Within(ctx, t.Wait.Bulk))
	Expect(done.Output()).To(be(want), "the output on another connection, while the first does not read")
	resume()
	done, _ = flood.Wait(t.Within(ctx, t.Wait.Bulk))
	Expect(done.Output()).To(be(want), "the output on the connection that read late")
}, overWebSocket, harness.Lengthy)
