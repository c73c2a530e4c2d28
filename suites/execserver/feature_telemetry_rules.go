package execserver

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"

	. "github.com/onsi/gomega"

	"github.com/peerproof/peerproof/collector"
	"github.com/peerproof/peerproof/fakes/caller"
	"github.com/peerproof/peerproof/fakes/orchestrator"
	"github.com/peerproof/peerproof/fakes/registry"
	"github.com/peerproof/peerproof/spec"
	"github.com/peerproof/peerproof/spec/execwire"
	"github.com/peerproof/peerproof/suites/internal/harness"
)

type planter func(context.Context, *server) harness.Canaries

// notExported is the case that looks for a feature's canaries in some signals.
func notExported(plant planter, signals ...collector.Signal) func(context.Context, *server) {
	return func(ctx context.Context, t *server) {
		canaries := plant(ctx, t)
		t.Flush(ctx, signals...)

		t.ExpectNoLeaks(canaries, signals...)
	}
}

// notOnStderr is the case that looks for them on stderr.
func notOnStderr(plant planter) func(context.Context, *server) {
	return func(ctx context.Context, t *server) {
		canaries := plant(ctx, t)
		t.Flush(ctx)

		t.process.ExpectNoLeaksOnStderr(canaries)
	}
}

var (
	_ = rule("exec-server/privacy/files-are-not-exported", notExported(plantInFiles, everySignal...))
	_ = rule("exec-server/privacy/http-is-not-exported", notExported(plantInHTTP, everySignal...))
	_ = rule("exec-server/privacy/sandbox-denial-has-no-payload", notExported(plantInDenial, everySignal...))
	_ = rule("exec-server/privacy/logs-carry-no-proxy-traffic", notExported(plantInProxy, collector.Logs))
	_ = rule("exec-server/privacy/spans-carry-no-proxy-traffic", notExported(plantInProxy, collector.Traces, collector.Metrics))
	_ = rule("exec-server/privacy/tokens-are-not-exported", notExported(plantInTokens, everySignal...), harness.NeedsLaunch)
	_ = rule("exec-server/privacy/remote-credentials-are-not-exported", notExported(plantInRemote, everySignal...), harness.NeedsLaunch)

	_ = rule("exec-server/privacy/stderr-shows-no-files", notOnStderr(plantInFiles), harness.NeedsLaunch)
	_ = rule("exec-server/privacy/stderr-shows-no-http", notOnStderr(plantInHTTP), harness.NeedsLaunch)
	_ = rule("exec-server/privacy/stderr-shows-no-denial", notOnStderr(plantInDenial), harness.NeedsLaunch)
	_ = rule("exec-server/privacy/stderr-shows-no-proxy-traffic", notOnStderr(plantInProxy), harness.NeedsLaunch)
	_ = rule("exec-server/privacy/stderr-shows-no-tokens", notOnStderr(plantInTokens), harness.NeedsLaunch)
	_ = rule("exec-server/privacy/stderr-shows-no-remote-credentials", notOnStderr(plantInRemote), harness.NeedsLaunch)
)

// HasProxy is for a case that covers the proxy too, where it can.
func (t *server) HasProxy() bool { return t.Program.Has(spec.NetworkProxy) && !t.Attached() }

// DenyOnce has the proxy refuse a CONNECT.
func (p *proxied) DenyOnce(ctx context.Context, to *site) { p.Connect(ctx, to.Address).Need(refused) }

var _ = rule("exec-server/spans/denial-is-a-separate-event", func(ctx context.Context, t *server) {
	c, denied, fine := t.Connect(ctx), newIdentity(), newIdentity()
	c.StartAs(ctx, denied, within(t.ReadOnly(), t.Shell(deniedWrite, "file"))).Finish(ctx)
	c.StartAs(ctx, fine, within(t.ReadOnly(), t.Shell("ls"))).Finish(ctx)
	t.Collect(ctx, collector.Logs)

	// Each platform has its own name for its sandbox.
	kind := attributesOf(t.OneEvent(denied, startEvent))["sandbox.type"]
	Expect(kind).NotTo(be(str("None")), "the sandbox.type of the start log")
	denial, exit := denied.eventAttributes(deniedEvent), denied.exitAttributes(23, false)
	denial["sandbox.type"], denial["reason"], exit["sandbox.type"] = kind, str("inferred_denial"), kind
	Expect(attributesOf(t.OneEvent(denied, deniedEvent))).To(be(denial), "the attributes of the denial's log")
	Expect(attributesOf(t.OneEvent(denied, exitEvent))).To(be(exit), "the attributes of the denied process's exit log")
	t.OneEvent(fine, exitEvent)
	Expect(len(t.EventsOf(fine, deniedEvent))).To(be(0), "how many %s logs a process has that was not denied", deniedEvent)
})

// DecisionAbout breaks the rule unless exactly one policy log names the site's port.
func (t *server) DecisionAbout(to *site) attributes {
	var found []attributes
	for _, record := range t.Events(policyEvent) {
		if record.Attr("server.port") == fmt.Sprint(to.Port) {
			found = append(found, attributesOf(record))
		}
	}
	Expect(len(found)).To(be(1), "how many %s logs have the server.port of one request, %d", policyEvent, to.Port)
	return found[0]
}

var _ = rule("exec-server/spans/policy-log-keeps-launch-identity", func(ctx context.Context, t *server) {
	for _, logsOnly := range []bool{false, true} {
		t.Launch(ctx, harness.Launch{LogsOnly: logsOnly})
		old, a, b := t.Connect(ctx), newIdentity(), newIdentity()
		first, second := old.StartAs(ctx, a, t.Proxied(listing())).Proxy(ctx), old.StartAs(ctx, b, t.Proxied(listing())).Proxy(ctx)
		// Each request has a port of its own, by which its log is known.
		sites := []*site{t.NewSite(nil), t.NewSite(nil), t.NewSite(nil)}
		first.DenyOnce(ctx, sites[0])
		second.DenyOnce(ctx, sites[1])
		second.End(ctx)
		old.Drop(ctx)
		first.child = t.Resume(ctx, old).Child(first.ID)
		first.Read(ctx, execwire.ReadParams{}, later())
		first.DenyOnce(ctx, sites[2])
		first.Type(ctx, "\n", later()).AwaitExit(ctx)
		t.Drain(ctx, collector.Logs)
		t.RequireExports()

		for i, id := range []identity{a, b, a} {
			Expect(t.DecisionAbout(sites[i]).only(identityAttributes...)).To(be(id.attributes()), "the identity on the log of denial %d of 3, the last after a resume", i+1)
		}
	}
}, overWebSocket, harness.NeedsLaunch)

var _ = rule("exec-server/spans/policy-log-describes-the-decision", func(ctx context.Context, t *server) {
	c, open, closed := t.Connect(ctx), t.NewSite(nil), t.NewSite(nil)
	allowing, denying := c.StartProxied(ctx, listing(loopback, execwire.Allow)), c.StartProxied(ctx, listing(loopback, execwire.Deny))
	allowing.Request(ctx, http.MethodGet, open, "/", "").Need(allowed)
	denying.DenyOnce(ctx, closed)
	allowing.End(ctx)
	denying.End(ctx)
	t.Collect(ctx, collector.Logs)

	for to, said := range map[*site][4]string{open: {"allow", "allow", "http", "GET"}, closed: {"deny", "denied", "https_connect", "CONNECT"}} {
		want := attributes{
			"network.policy.decision": str(said[0]), "network.policy.reason": str(said[1]), "network.policy.source": str("baseline_policy"),
			"network.transport.protocol": str(said[2]), "http.request.method": str(said[3]), "server.address": str(loopback),
		}
		Expect(t.DecisionAbout(to).only(slices.Collect(maps.Keys(want))...)).To(be(want), "the log of a %s", said[3])
	}
})

// relayedLaunch is a process that was started under one registration.
type relayedLaunch struct {
	identity
	*proxied
	site         *site
	registration string
}

func (c *client) launchOn(ctx context.Context, executor *registry.Executor) relayedLaunch {
	t, l := c.t, relayedLaunch{identity: newIdentity(), registration: executor.RegistrationID()}
	if t.HasProxy() {
		l.proxied, l.site = c.StartAs(ctx, l.identity, t.Proxied(listing())).Proxy(ctx), t.NewSite(nil)
	} else {
		l.proxied = &proxied{child: c.StartAs(ctx, l.identity, t.Shell(waitForLine))}
	}
	return l
}

var _ = rule("exec-server/spans/registration-is-fixed-at-launch", func(ctx context.Context, t *server) {
	first := t.Remote(ctx, remoteLaunch{})
	old := t.Connect(ctx)
	before := old.launchOn(ctx, first)
	t.remote.Revoke()
	second, err := t.Returned(ctx)
	t.Need(err)
	c := t.Resume(ctx, old)
	after := c.launchOn(ctx, second)
	for _, l := range []relayedLaunch{before, after} {
		if l.site != nil {
			l.DenyOnce(ctx, l.site)
		}
		c.Child(l.ID).Type(ctx, "\n").AwaitExit(ctx)
	}
	t.Collect(ctx, collector.Logs)

	for when, l := range map[string]relayedLaunch{"before": before, "after": after} {
		logs := map[string]attributes{"start": attributesOf(t.OneEvent(l.identity, startEvent)), "exit": attributesOf(t.OneEvent(l.identity, exitEvent))}
		if l.site != nil {
			logs["policy"] = t.DecisionAbout(l.site)
		}
		want := attributes{"executor.environment_id": str(t.remote.EnvironmentID()), "executor.registration_id": str(l.registration)}
		for kind, got := range logs {
			Expect(got.only("executor.environment_id", "executor.registration_id")).To(be(want), "the %s log of a process started %s the new registration", kind, when)
		}
	}
}, harness.NeedsLaunch, harness.Lengthy)

var _ = rule("exec-server/spans/relayed-spans-keep-their-names", func(ctx context.Context, t *server) {
	t.Remote(ctx, remoteLaunch{})
	under := caller.New()
	t.Connect(ctx).Barrier(ctx, orchestrator.Under(under))
	t.Collect(ctx, collector.Traces)

	var names []string
	for _, span := range t.Collector.Spans() {
		if span.ParentSpanID().String() == under.SpanID && span.Kind().String() == "Server" {
			names = append(names, span.Name())
		}
	}
	Expect(names).To(be([]string{"process/terminate"}), "the names of the SERVER spans under the caller of one process/terminate")
}, harness.NeedsLaunch)
