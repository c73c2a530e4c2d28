package execserver

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	. "github.com/onsi/gomega"

	"github.com/peerproof/peerproof/fakes/orchestrator"
	"github.com/peerproof/peerproof/spec"
	"github.com/peerproof/peerproof/spec/jsonrpc"
	"github.com/peerproof/peerproof/suites/internal/harness"
)

var _ = rule("exec-server/protocol/readyz-answers", func(ctx context.Context, t *server) {
	Expect(t.Get(ctx, "/readyz", t.withToken(nil))).To(be("status 200"), "GET /readyz")
}, overWebSocket)

var _ = rule("exec-server/protocol/plain-http-is-refused", func(ctx context.Context, t *server) {
	Expect(t.Get(ctx, "/", t.withToken(nil))).To(be("status 400"), "GET / with no upgrade")
	Expect(t.Get(ctx, "/no-such-path", t.withToken(nil))).To(be("status 404"), "GET /no-such-path")
}, overWebSocket)

var _ = rule("exec-server/protocol/browser-origin-is-refused", func(ctx context.Context, t *server) {
	// The listener's own origin too: DNS rebinding makes a foreign page look like it.
	for _, origin := range []string{"http://page.invalid", t.Origin(ctx)} {
		_, err := t.TryDial(ctx, "", orchestrator.Options{Header: http.Header{"Origin": {origin}}})
		Expect(upgradeOutcome(err)).To(be("status 403"), "an upgrade with Origin: %s", origin)
	}
}, overWebSocket)

var _ = rule("exec-server/protocol/upgrade-allows-a-query", func(ctx context.Context, t *server) {
	c, err := t.TryDial(ctx, "route=a%20b", orchestrator.Options{})
	Expect(upgradeOutcome(err)).To(be("status 101"), "an upgrade of /?route=a%20b")
	Expect(c.Handshake(ctx).Barrier(ctx)).To(succeed())
}, overWebSocket)

var _ = rule("exec-server/protocol/binary-and-fragmented-messages", func(ctx context.Context, t *server) {
	c := t.Connect(ctx)
	whole := []byte(paddedRequest(1, "é"))
	split := bytes.Index(whole, []byte("é")) + 1

	Expect(c.Exchange(ctx, t.Wait.Reply, "a binary message", func() { c.SendFrames(true, whole) })).To(succeed())
	Expect(c.Exchange(ctx, t.Wait.Reply, "a message split inside a character", func() {
		c.SendFrames(false, whole[:split], whole[split:])
	})).To(succeed())
}, overWebSocket)

var _ = rule("exec-server/protocol/server-sends-text", func(ctx context.Context, t *server) {
	c := t.Connect(ctx)
	c.Run(ctx, t.Shell("echo out"))

	for _, message := range c.Messages() {
		Expect(message.Binary).To(be(false), "whether this came as a binary message: %s", clipped(string(message.Raw)))
	}
}, overWebSocket)

var _ = rule("exec-server/protocol/pings-are-answered", func(ctx context.Context, t *server) {
	if err := t.Connect(ctx).Ping(t.Within(ctx, t.Wait.Reply)); err != nil {
		t.Broken(harness.Mismatch("a pong", fmt.Sprintf("none within %v", t.Wait.Reply)))
	}
}, overWebSocket)

var _ = rule("exec-server/protocol/idle-clients-are-pinged", func(ctx context.Context, t *server) {
	t.LaunchFor(ctx, shortTimings)
	c, err := t.TryDial(ctx, "", orchestrator.Options{IgnorePings: true})
	t.Need(err)
	c.Handshake(ctx)

	if err := c.AwaitPings(t.Within(ctx, 2*t.Timing(pingInterval)+t.Wait.Reply), 2); err != nil {
		t.Broken(harness.Mismatch(fmt.Sprintf("two pings, %v apart", t.Timing(pingInterval)), err.Error()))
	}
	Expect(c.Barrier(ctx)).To(succeed(), "the connection, after two unanswered pings")
}, overWebSocket, harness.WaitsOut(pingInterval))

var _ = rule("exec-server/protocol/stdio-is-one-message-per-line", func(ctx context.Context, t *server) {
	c := t.Dial(ctx)
	write := func(what, data string) reply {
		return c.Exchange(ctx, c.patience(), what, func() { c.SendRaw([]byte(data)) })
	}
	last := paddedRequest(3, "")

	Expect(write("initialize, after blank lines and ending in CRLF", "\n\r\n"+`{"id":1,"method":"initialize","params":{"clientName":"c"}}`+"\r\n")).
		To(haveEnvelope(`{"id":1,"result":{}}`))
	// The reply to the whole line shows that the half line has been read too.
	Expect(write("a request between a notification and half a line", `{"method":"initialized","params":{}}`+"\n"+paddedRequest(2, "\u2028")+"\n"+last[:20])).
		To(haveEnvelope(`{"id":2,"result":{}}`))
	Expect(write("the rest of that line", last[20:]+"\n")).To(haveEnvelope(`{"id":3,"result":{}}`))
}, harness.Over(spec.Stdio))

var _ = rule("exec-server/protocol/large-messages-pass", func(ctx context.Context, t *server) {
	large := slices.Concat(paddedFrames(15)...)
	t.OnEachTransport(ctx, func() {
		c := t.Connect(ctx)
		Expect(c.Exchange(ctx, t.Wait.Bulk, "a request of 15 MiB", func() { c.SendFrames(false, large) })).
			To(succeed(), "the transport %s", t.Transport)
	})
}, harness.Lengthy)

var _ = rule("exec-server/protocol/oversize-message-ends-the-connection", func(ctx context.Context, t *server) {
	c, other := t.Connect(ctx), t.Connect(ctx)
	// In small frames, so that a limit on frames alone is not enough.
	frames := paddedFrames(jsonrpc.MaxBytes>>20 + 1)

	Expect(c.Exchange(ctx, t.Wait.Bulk, "a request of 65 MiB", func() { c.SendFrames(false, frames...) })).To(endTheConnection())
	Expect(other.Barrier(ctx)).To(succeed(), "another connection")
}, overWebSocket, harness.Lengthy)

// paddedRequest is a barrier whose params hold some more text.
func paddedRequest(id int, padding string) string {
	return fmt.Sprintf(`{"id":%d,"method":"process/terminate","params":{"processId":"barrier","padding":"%s"}}`, id, padding)
}

// paddedFrames is a long paddedRequest in pieces, which share their memory.
func paddedFrames(mebibytes int) [][]byte {
	head, tail, _ := bytes.Cut([]byte(paddedRequest(1, "#")), []byte("#"))
	return slices.Concat([][]byte{head}, slices.Repeat([][]byte{bytes.Repeat([]byte("x"), 1<<20)}, mebibytes), [][]byte{tail})
}

// Origin is the listener as a plain HTTP client addresses it.
func (t *server) Origin(ctx context.Context) string {
	address, err := url.Parse(t.URL(ctx))
	t.Must(err)
	return strings.Replace(address.Scheme, "ws", "http", 1) + "://" + address.Host
}

// Get sends a plain HTTP request to the listener, and describes what came of it.
func (t *server) Get(ctx context.Context, path string, header http.Header) string {
	if address, err := url.Parse(t.URL(ctx)); err == nil && t.Attached() && strings.Trim(address.Path, "/") != "" {
		t.NotApplicable("the target's URL has a path, so the other paths of its host may not be its own")
	}
	request, err := http.NewRequestWithContext(t.Within(ctx, t.Wait.Reply), http.MethodGet, t.Origin(ctx)+path, nil)
	t.Must(err)
	maps.Copy(request.Header, header)
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return "no answer: " + err.Error()
	}
	defer response.Body.Close()
	return fmt.Sprintf("status %d", response.StatusCode)
}

func upgradeOutcome(err error) string {
	if refusal, ok := errors.AsType[*orchestrator.UpgradeError](err); ok {
		return fmt.Sprintf("status %d", refusal.Status)
	}
	if err != nil {
		return "no answer: " + err.Error()
	}
	return "status 101"
}
