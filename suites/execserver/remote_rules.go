package execserver

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"

	"github.com/peerproof/peerproof/fakes/registry"
	"github.com/peerproof/peerproof/internal/execrelay"
	"github.com/peerproof/peerproof/spec/execwire"
	"github.com/peerproof/peerproof/suites/internal/harness"
)

const (
	accepted = "the handshake succeeds"
	reset    = "the stream is reset"
)

func relayOutcome(_ any, err error) string {
	switch {
	case err == nil:
		return accepted
	case errors.Is(err, registry.ErrReset):
		return reset
	}
	return err.Error()
}

// Posted returns the registry's requests to the path that ends with a word.
func (t *server) Posted(word string) []registry.Request {
	return slices.DeleteFunc(t.remote.Requests(), func(r registry.Request) bool {
		return r.Path != "/cloud/environment/"+t.remote.EnvironmentID()+"/"+word
	})
}

var _ = rule("exec-server/protocol/remote-server-registers", func(ctx context.Context, t *server) {
	_, err := t.LaunchRemote(ctx, remoteLaunch{})
	posted := t.Posted("register")
	if len(posted) == 0 {
		t.Broken(harness.Mismatch("POST /cloud/environment/"+t.remote.EnvironmentID()+"/register", fmt.Sprint("none: ", err)))
	}
	field := func(path string) string { return gjson.GetBytes(posted[0].Body, path).Str }

	Expect(posted[0].Header.Get("Authorization")).To(be("Bearer "+t.remote.apiKey), "its Authorization")
	Expect(field("security_profile")).To(be("noise_hybrid_ik_v1"), "its security_profile")
	Expect(field("executor_public_key.suite")).To(be("Noise_hybridIK_X25519+MLKEM768_AESGCM_SHA256"), "its key's suite")
	if err != nil {
		t.Broken(harness.Mismatch("a well-formed key, and then a WebSocket to the URL in the answer", err.Error()))
	}
}, harness.NeedsLaunch)

var _ = rule("exec-server/protocol/relay-carries-the-protocol", func(ctx context.Context, t *server) {
	t.Remote(ctx, remoteLaunch{})
	c, err := t.TryRelay(ctx, registry.Client{})
	Expect(relayOutcome(c, err)).To(be(accepted), "a client that follows the Noise pattern")
	long := paddedRequest(1, strings.Repeat("x", 3*execrelay.MaxRecordBytes))
	Expect(c.Handshake(ctx).CallRaw(ctx, long)).To(succeed())

	params, output := t.Flood(128<<10, "")
	flood := c.Start(ctx, params)
	flood.Finish(ctx)
	got := flood.Read(ctx, execwire.ReadParams{})
	Expect(got).To(succeed(), "a reply that needs several records")
	Expect(joined(decode[execwire.ReadResult](t, got).Chunks)).To(be(output), "the output in that reply")
}, harness.NeedsLaunch)

var _ = rule("exec-server/protocol/relay-clients-are-validated", func(ctx context.Context, t *server) {
	executor := t.Remote(ctx, remoteLaunch{Options: registry.Options{Validate: func(authorization string) (int, string) {
		switch authorization {
		case "failing":
			return http.StatusForbidden, `{}`
		case "unsaid":
			return http.StatusOK, `{}`
		}
		return http.StatusOK, fmt.Sprintf(`{"valid":%v}`, authorization != "invalid")
	}}})
	stream, err := executor.Open(t.Within(ctx, t.Wait.Reply), registry.Client{Authorization: "proper"})

	Expect(relayOutcome(stream, err)).To(be(accepted), "a valid client")
	x25519, mlkem768 := stream.PublicKeys()
	Expect(len(t.Posted("validate"))).To(be(1), "how many times the registry was asked about it")
	Expect(t.Posted("validate")[0].Header.Get("Authorization")).To(be("Bearer "+t.remote.apiKey), "the Authorization of that question")
	want := fmt.Sprintf(`{"executor_registration_id":%q,"harness_key_authorization":"proper","harness_public_key":{"x25519_public_key":%q,"mlkem768_public_key":%q}}`,
		executor.RegistrationID(), encoded(string(x25519)), encoded(string(mlkem768)))
	if got := t.Posted("validate")[0].Body; !harness.HasJSON(got, want) {
		t.Broken(harness.Mismatch("POST .../validate with "+clipped(want), clipped(string(got))))
	}
	Expect(relayOutcome(t.TryRelay(ctx, registry.Client{Authorization: "invalid"}))).To(be(reset), "a client of whom the registry says valid false")
	Expect(relayOutcome(t.TryRelay(ctx, registry.Client{Authorization: "failing"}))).To(be(reset), "a client about whom the registry answers 403")
	Expect(relayOutcome(t.TryRelay(ctx, registry.Client{Authorization: "unsaid"}))).To(be(reset), "a client about whom the registry answers {}")
}, harness.NeedsLaunch)

func flipLastBit(data []byte) []byte {
	data[len(data)-1] ^= 1
	return data
}

var _ = rule("exec-server/protocol/bad-handshake-resets-its-stream", func(ctx context.Context, t *server) {
	t.Remote(ctx, remoteLaunch{})
	other := t.Connect(ctx)
	cut := func(hello []byte) []byte { return hello[:100] }

	Expect(relayOutcome(t.TryRelay(ctx, registry.Client{Tamper: cut}))).To(be(reset), "a handshake of 100 bytes")
	Expect(relayOutcome(t.TryRelay(ctx, registry.Client{Tamper: flipLastBit}))).To(be(reset), "a handshake with one bit changed")
	Expect(relayOutcome(t.TryRelay(ctx, registry.Client{RegistrationID: "another"}))).To(be(reset), "a handshake for another registration")
	Expect(other.Barrier(ctx)).To(succeed(), "another stream")
}, harness.NeedsLaunch)

var _ = rule("exec-server/protocol/altered-record-ends-its-stream", func(ctx context.Context, t *server) {
	t.Remote(ctx, remoteLaunch{})
	var altering atomic.Bool
	other := t.Connect(ctx)
	c, err := t.TryRelay(ctx, registry.Client{Tamper: func(record []byte) []byte {
		// The bit is in the tag, so a server that does not check it sees a proper request.
		if altering.Load() {
			return flipLastBit(record)
		}
		return record
	}})
	t.Need(err)
	decode[struct{}](t, c.Handshake(ctx).Barrier(ctx))
	altering.Store(true)

	Expect(c.Barrier(ctx)).To(endTheConnection(), "a request whose record has one bit changed")
	Expect(other.Barrier(ctx)).To(succeed(), "another stream")
}, harness.NeedsLaunch)

var _ = rule("exec-server/protocol/relay-streams-are-connections", func(ctx context.Context, t *server) {
	t.Remote(ctx, remoteLaunch{})
	one, two := t.Connect(ctx), t.Connect(ctx)
	one.Start(ctx, withID("shared", t.Shell(idle)))
	Expect(two.Call(ctx, execwire.MethodStart, withID("shared", t.Shell(idle)))).To(succeed(), "the same process id on another stream")
	one.Drop(ctx)

	Expect(two.Barrier(ctx)).To(succeed(), "one stream, after the reset of another")
	t.ExpectResumable(ctx, one, "shared")
}, harness.NeedsLaunch)

// ExpectResumable judges that a session is detached, and that its process still runs.
func (t *server) ExpectResumable(ctx context.Context, old *client, processID string) {
	c := t.Dial(ctx)
	if err := c.Resume(t.Within(ctx, t.Wait.Reply), old.SessionID()); err != nil {
		t.Broken(harness.Mismatch("the session can be resumed on a new stream", err.Error()))
	}
	Expect(c.Child(processID).Read(ctx, execwire.ReadParams{})).To(haveResult(`{"exited":false}`))
}

var _ = rule("exec-server/protocol/lost-relay-is-dialled-again", func(ctx context.Context, t *server) {
	t.Remote(ctx, remoteLaunch{})
	old := t.Connect(ctx)
	started := old.Start(ctx, t.Shell(idle))
	t.remote.Cut()

	if _, err := t.Returned(ctx); err != nil {
		t.Broken(harness.Mismatch("a new WebSocket to the relay", err.Error()))
	}
	t.ExpectResumable(ctx, old, started.ID)
}, harness.NeedsLaunch)

var _ = rule("exec-server/protocol/revoked-server-registers-again", func(ctx context.Context, t *server) {
	t.Remote(ctx, remoteLaunch{})
	decode[struct{}](t, t.Connect(ctx).Barrier(ctx))
	t.remote.Revoke()

	if _, err := t.Returned(ctx); err != nil {
		t.Broken(harness.Mismatch("a new registration, and a WebSocket to its URL", err.Error()))
	}
	Expect(relayOutcome(t.TryRelay(ctx, registry.Client{}))).To(be(accepted), "a client of the new registration")
}, harness.NeedsLaunch, harness.Lengthy)

var _ = rule("exec-server/teardown/remote-server-stops-with-stdin", func(ctx context.Context, t *server) {
	t.Remote(ctx, remoteLaunch{purposes: []string{"exit-on-stdin-close"}})
	_, family := t.Connect(ctx).StartFamily(ctx)
	family = append(family, t.process.Member("the server", t.process.PID()))
	t.Transcript.Eventf("", "we close the target's stdin")
	t.Must(t.process.Stdin.Close())

	t.ExpectGone(ctx, t.Wait.Stop, "the end of stdin", family...)
}, harness.NeedsLaunch)
