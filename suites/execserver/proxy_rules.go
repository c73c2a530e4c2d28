package execserver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	. "github.com/onsi/gomega"

	"github.com/peerproof/peerproof/spec/execwire"
	"github.com/peerproof/peerproof/spec/jsonrpc"
	"github.com/peerproof/peerproof/suites/internal/harness"
)

const (
	allowed    = "status 200"
	refused    = "status 403"
	unanswered = "no answer"
	// patiently is a decision timeout that never runs out within a case.
	patiently = 10 * time.Minute
)

var _ = rule("exec-server/protocol/proxy-is-in-the-environment", func(ctx context.Context, t *server) {
	params := t.Shell(`for value in "$HTTP_PROXY" "$HTTPS_PROXY" "$http_proxy" "$https_proxy" "$NO_PROXY$no_proxy"; do echo "$value"; done`)
	params.NetworkProxy = new(listing())
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"} {
		params.Env[name], params.Env[strings.ToLower(name)] = "*", "*"
	}
	values := strings.Split(t.Connect(ctx).Run(ctx, params).Output(), "\n")

	if !strings.HasPrefix(values[0], "http://") {
		t.Broken(harness.Mismatch("an http URL in HTTP_PROXY", harness.Show(values[0])))
	}
	Expect(values[1:]).To(be([]string{values[0], values[0], values[0], "", ""}), "HTTPS_PROXY, http_proxy, https_proxy and NO_PROXY")
})

var _ = rule("exec-server/protocol/proxy-denies-by-default", func(ctx context.Context, t *server) {
	c, site := t.Connect(ctx), t.NewSite(nil)
	// Both, or the protection of local addresses could hide a proxy that allows all else.
	for _, wanted := range []execwire.NetworkProxy{listing(), unprotected(listing())} {
		Expect(c.StartProxied(ctx, wanted).Connect(ctx, site.Address).Status()).To(be(refused), "CONNECT, with allowLocalBinding %v", wanted.Proxy.AllowLocalBinding)
	}
	Expect(site.Connections(ctx)).To(be(0), "connections to the destination")
})

var _ = rule("exec-server/protocol/proxy-tunnels-to-listed-hosts", func(ctx context.Context, t *server) {
	site := t.NewSite(nil)
	tunnel := t.Connect(ctx).StartProxied(ctx, listing(loopback, execwire.Allow)).Connect(ctx, site.Address)

	Expect(tunnel.Status()).To(be(allowed), "CONNECT")
	Expect(tunnel.Through(site, "/inside").Status()).To(be(allowed), "a request inside the tunnel")
	Expect(site.LastVisit().URI).To(be("/inside"), "what the destination was asked for")
})

var _ = rule("exec-server/protocol/proxy-matches-whole-hosts", func(ctx context.Context, t *server) {
	c, site := t.Connect(ctx), t.NewSite(nil)
	p := c.StartProxied(ctx, unprotected(listing("local", execwire.Allow, "host", execwire.Allow, "below.localhost", execwire.Allow)))

	Expect(p.Connect(ctx, site.ByName()).Status()).To(be(refused), "CONNECT to localhost, when local, host and below.localhost are listed")
	Expect(site.Connections(ctx)).To(be(0), "connections to the destination")
})

var _ = rule("exec-server/protocol/proxy-is-not-misled-by-host", func(ctx context.Context, t *server) {
	c, listed, unlisted := t.Connect(ctx), t.NewSite(nil), t.NewSite(nil)
	p := c.StartProxied(ctx, unprotected(listing(loopback, execwire.Allow)))
	p.Request(ctx, http.MethodGet, listed, "/", "").Need(allowed)
	// It may refuse these, or go by the name that is listed.
	p.dial(ctx).send(http.MethodGet, "http://"+unlisted.ByName()+"/", listed.Address, "", nil).NeedAnswer()
	p.dial(ctx).send(http.MethodConnect, unlisted.ByName(), listed.Address, "", nil).NeedAnswer()

	Expect(unlisted.Connections(ctx)).To(be(0), "connections to an unlisted host, for requests whose Host header names a listed one")
})

var _ = rule("exec-server/protocol/all-proxy-keeps-the-policy", func(ctx context.Context, t *server) {
	c, site := t.Connect(ctx), t.NewSite(nil)
	tunnels := func(wanted execwire.NetworkProxy) bool {
		wanted.Proxy.EnableSocks5 = true
		started := c.Start(ctx, t.Printing("ALL_PROXY", wanted))
		if started.AwaitOutput(ctx, "\n").Output() == "\n" {
			t.NotApplicable("the target gives its children no ALL_PROXY")
		}
		return started.Proxy(ctx, "socks5", "socks5h").Tunnels(ctx, site)
	}

	Expect(tunnels(unprotected(listing()))).To(be(false), "whether ALL_PROXY opens a tunnel to an unlisted host")
	Expect(site.Connections(ctx)).To(be(0), "connections to it")
	Expect(tunnels(listing(loopback, execwire.Allow))).To(be(true), "whether ALL_PROXY opens a tunnel to a listed host")
})

var _ = rule("exec-server/protocol/proxy-judges-plain-http", func(ctx context.Context, t *server) {
	c, site := t.Connect(ctx), t.NewSite(nil)
	Expect(c.StartProxied(ctx, unprotected(listing())).Request(ctx, http.MethodGet, site, "/", "").Status()).To(be(refused), "GET of an unlisted host")
	Expect(site.Connections(ctx)).To(be(0), "connections to it")

	p := c.StartProxied(ctx, listing(loopback, execwire.Allow))
	Expect(p.Request(ctx, http.MethodPost, site, "/a?b=c", "body", "X-Kept: yes", "Proxy-Authorization: Basic eDp5").Status()).To(be(allowed), "POST to a listed host")
	got := site.LastVisit()
	Expect([]string{got.Method, got.URI, got.Body, got.Header.Get("X-Kept"), got.Header.Get("Proxy-Authorization")}).
		To(be([]string{"POST", "/a?b=c", "body", "yes", ""}), "the method, target, body, X-Kept and Proxy-Authorization that arrived")
})

// ExpectRefusedUnasked judges a policy that the client has no say in.
func (t *server) ExpectRefusedUnasked(ctx context.Context, wanted execwire.NetworkProxy, hosts ...string) {
	c, site := t.Connect(ctx), t.NewSite(nil)
	p := c.StartProxied(ctx, asking(patiently, wanted))
	for _, host := range hosts {
		status := p.Connect(ctx, fmt.Sprint(host, ":", site.Port)).Status()
		Expect(c.Questions(ctx)).To(be(0), "how many network/policyRequest came")
		Expect(status).To(be(refused), "CONNECT to %s", host)
	}
	Expect(site.Connections(ctx)).To(be(0), "connections to the destination")
}

var _ = rule("exec-server/protocol/proxy-deny-list-wins", func(ctx context.Context, t *server) {
	t.ExpectRefusedUnasked(ctx, unprotected(listing("*", execwire.Allow, loopback, execwire.Deny, "localhost", execwire.Deny)), loopback, "LocalHost")
})

var _ = rule("exec-server/protocol/proxy-protects-local-addresses", func(ctx context.Context, t *server) {
	t.ExpectRefusedUnasked(ctx, listing("*", execwire.Allow), loopback, "localhost", "[::ffff:127.0.0.1]")
})

var _ = rule("exec-server/protocol/limited-proxy-only-reads", func(ctx context.Context, t *server) {
	site, wanted := t.NewSite(nil), listing(loopback, execwire.Allow)
	wanted.Proxy.Mode = "limited"
	p := t.Connect(ctx).StartProxied(ctx, wanted)

	for _, method := range []string{http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete} {
		Expect(p.Request(ctx, method, site, "/", "body").Status()).To(be(refused), method)
	}
	Expect(p.Connect(ctx, site.Address).Status()).To(be(refused), "CONNECT")
	Expect(site.Connections(ctx)).To(be(0), "connections to the destination")
	get := p.Request(ctx, http.MethodGet, site, "/", "")
	Expect(get.Status()).To(be(allowed), "GET")
	get.send(http.MethodPost, site.URL("/again"), site.Address, "body", nil).Status() // It may have hung up.
	Expect(site.LastVisit().Method).To(be(http.MethodGet), "the last request to arrive, after a POST on the connection of that GET")
})

var _ = rule("exec-server/protocol/proxy-decisions-are-notified", func(ctx context.Context, t *server) {
	c, site := t.Connect(ctx), t.NewSite(nil)
	for _, test := range []struct {
		wanted           execwire.NetworkProxy
		decision, reason string
	}{
		{listing(), "deny", "not_allowed_local"}, {unprotected(listing()), "deny", "not_allowed"},
		{listing(loopback, execwire.Deny), "deny", "denied"}, {listing(loopback, execwire.Allow), "allow", "allow"},
	} {
		p := c.StartProxied(ctx, test.wanted)
		p.Connect(ctx, site.Address).Status()
		Expect(p.Decision(ctx, 0)).To(haveParams(fmt.Sprintf(
			`{"decision":%q,"reason":%q,"source":"baseline_policy","scope":"domain","protocol":"https_connect","host":%q,"port":%d,"policyOverride":false}`,
			test.decision, test.reason, loopback, site.Port)))
	}
})

var _ = rule("exec-server/protocol/proxy-refusal-names-its-cause", func(ctx context.Context, t *server) {
	c, site := t.Connect(ctx), t.NewSite(nil)
	cause := func(wanted execwire.NetworkProxy) string {
		return c.StartProxied(ctx, unprotected(wanted)).Connect(ctx, site.Address).Need(refused).Header.Get("X-Proxy-Error")
	}

	Expect(cause(listing())).To(be("blocked-by-allowlist"), "x-proxy-error for an unlisted host")
	Expect(cause(listing(loopback, execwire.Deny))).To(be("blocked-by-denylist"), "x-proxy-error for a denied host")
})

var _ = rule("exec-server/protocol/proxy-asks-the-client", func(ctx context.Context, t *server) {
	site := t.NewSite(nil)
	p := t.Connect(ctx).StartProxied(ctx, asking(patiently, unprotected(listing())))
	for i, test := range []struct{ kind, reason, status, notified string }{
		{execwire.Allow, "", allowed, `"policyOverride":true`}, {execwire.Deny, "no", refused, `"reason":"no"`}, {execwire.Ask, "later", refused, `"reason":"later"`},
	} {
		attempt := p.Connect(ctx, site.Address)
		Expect(p.Question(ctx, i)).To(haveParams(fmt.Sprintf(`{"request":{"protocol":"https_connect","host":%q,"port":%d}}`, loopback, site.Port)))
		p.Answer(ctx, i, ruling(test.kind, test.reason))
		Expect(attempt.Status()).To(be(test.status), "CONNECT, after the answer %s", test.kind)
		Expect(p.Decision(ctx, i)).To(haveParams(fmt.Sprintf(`{"decision":%q,"source":"decider",%s}`, test.kind, test.notified)))
		if test.status == allowed {
			attempt.Through(site, "/").Need(allowed)
		}
	}
	Expect(site.Connections(ctx)).To(be(1), "connections to the destination")
})

var _ = rule("exec-server/protocol/proxy-denies-without-an-answer", func(ctx context.Context, t *server) {
	// Codex waits this much longer than it is told to.
	const grace = 5 * time.Second
	c, site := t.Connect(ctx), t.NewSite(nil)
	p := c.StartProxied(ctx, asking(patiently, unprotected(listing())))
	for i, answer := range []any{jsonrpc.Errorf(jsonrpc.CodeInternal, "failed"), ruling("maybe", ""), struct{}{}} {
		attempt := p.Connect(ctx, site.Address)
		p.Answer(ctx, i, answer)
		Expect(attempt.Status()).To(be(refused), "CONNECT, after the answer %s", harness.Show(answer))
	}
	hasty := c.StartProxied(ctx, asking(time.Millisecond, unprotected(listing())))

	Expect(hasty.Connect(ctx, site.Address).StatusWithin(grace+t.Wait.Reply)).To(be(refused), "CONNECT, with no answer")
	Expect(site.Connections(ctx)).To(be(0), "connections to the destination")
}, harness.Lengthy)

var _ = rule("exec-server/protocol/proxies-are-per-process", func(ctx context.Context, t *server) {
	c, site := t.Connect(ctx), t.NewSite(nil)
	before, open, after := c.StartProxied(ctx, listing()), c.StartProxied(ctx, listing(loopback, execwire.Allow)), c.StartProxied(ctx, listing())

	Expect(open.Connect(ctx, site.Address).Status()).To(be(allowed), "CONNECT from the process that lists the host")
	Expect(before.Connect(ctx, site.Address).Status()).To(be(refused), "CONNECT from an earlier process that does not")
	Expect(after.Connect(ctx, site.Address).Status()).To(be(refused), "CONNECT from a later process that does not")
})

var _ = rule("exec-server/protocol/bad-proxy-config-is-refused", func(ctx context.Context, t *server) {
	c, params := t.Connect(ctx), t.Shell("true")
	params.NetworkProxy = new(listing())
	for _, change := range [][2]string{{"proxy.enabled", "false"}, {"proxy.mode", `"unheard-of"`}, {"policyDecisionTimeoutMs", "0"}} {
		Expect(c.Call(ctx, execwire.MethodStart, edited(params, "networkProxy."+change[0], change[1]))).
			To(beRefused(jsonrpc.CodeInvalidParams), "with %s set to %s", change[0], change[1])
	}
	Expect(c.Call(ctx, execwire.MethodStart, params)).To(succeed(), "with a proper proxy")
})

var _ = rule("exec-server/teardown/proxy-closes-with-its-process", func(ctx context.Context, t *server) {
	p := t.Connect(ctx).StartProxied(ctx, listing())
	p.Connect(ctx, t.NewSite(nil).Address).Need(refused).Reset()
	p.End(ctx)

	// We take the port rather than call it, since by now it may be someone else's.
	if !t.Poll(ctx, t.Wait.Stop, func() bool {
		listener, err := net.Listen("tcp", p.address)
		return err == nil && listener.Close() == nil
	}) {
		t.Broken(harness.Mismatch("the proxy's port is free after process/closed", fmt.Sprintf("%s was still taken %v later", p.address, t.Wait.Stop)))
	}
})

var _ = rule("exec-server/teardown/tunnels-close-with-their-process", func(ctx context.Context, t *server) {
	site := t.NewSite(nil)
	p := t.Connect(ctx).StartProxied(ctx, listing(loopback, execwire.Allow))
	tunnel := p.Connect(ctx, site.Address).Need(allowed).Through(site, "/").Need(allowed)
	p.End(ctx)

	_ = tunnel.conn.SetDeadline(time.Now().Add(t.Wait.Stop))
	if _, err := io.Copy(io.Discard, tunnel.reader); errors.Is(err, os.ErrDeadlineExceeded) {
		t.Broken(harness.Mismatch("the tunnel is cut after process/closed", fmt.Sprintf("it was still open %v later", t.Wait.Stop)))
	}
})
