package execserver

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/gomega"

	"github.com/peerproof/peerproof/fakes/orchestrator"
	"github.com/peerproof/peerproof/spec"
	"github.com/peerproof/peerproof/suites/internal/harness"
)

// LaunchWithToken starts a server that wants the token, and has our connections bear it.
func (t *server) LaunchWithToken(ctx context.Context, token string) {
	file := filepath.Join(t.Folder("secrets"), "token")
	t.Must(os.WriteFile(file, []byte(token+"\n"), 0o600))
	t.Launch(ctx, harness.Launch{Purposes: []string{string(spec.Auth)}, Placeholders: map[string]string{"token-file": file}})
	t.token = token
}

// Guarded returns the server's token: a made-up one, or the user's for an attached server.
func (t *server) Guarded(ctx context.Context) string {
	switch {
	case !t.Attached():
		t.LaunchWithToken(ctx, "Made-up_"+shortID()+shortID())
	case t.token == "":
		t.NotApplicable("the target is attached to by URL with no token")
	}
	return t.token
}

// Upgrade tries a connection with some Authorization, or none, and describes the outcome.
func (t *server) Upgrade(ctx context.Context, authorization ...string) string {
	_, err := t.TryDial(ctx, "", orchestrator.Options{Header: http.Header{"Authorization": authorization}})
	return upgradeOutcome(err)
}

var _ = rule("exec-server/protocol/token-is-required", func(ctx context.Context, t *server) {
	token := t.Guarded(ctx)

	Expect(t.Upgrade(ctx)).To(be("status 401"), "an upgrade with no Authorization")
	for _, wrong := range [][2]string{
		{"an empty token", "Bearer"}, {"another token", "Bearer " + shortID()}, {"the start of the token", "Bearer " + token[:len(token)/2]},
		{"the token and more", "Bearer " + token + "x"}, {"the token under another scheme", "Basic " + token},
	} {
		Expect(t.Upgrade(ctx, wrong[1])).To(be("status 401"), "an upgrade with %s", wrong[0])
	}
	if upper := strings.ToUpper(token); upper != token {
		Expect(t.Upgrade(ctx, "Bearer "+upper)).To(be("status 401"), "an upgrade with the token in upper case")
	}
})

var _ = rule("exec-server/protocol/token-is-accepted", func(ctx context.Context, t *server) {
	token := t.Guarded(ctx)
	for _, scheme := range []string{"Bearer", "bEARER"} {
		Expect(t.Upgrade(ctx, scheme+" "+token)).To(be("status 101"), "an upgrade with the token, under the scheme %s", scheme)
	}
	Expect(t.Connect(ctx).Barrier(ctx)).To(succeed())
})

var _ = rule("exec-server/protocol/readyz-needs-no-token", func(ctx context.Context, t *server) {
	t.Guarded(ctx)

	Expect(t.Get(ctx, "/readyz", nil)).To(be("status 200"), "GET /readyz with no token")
})
