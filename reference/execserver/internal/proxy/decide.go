package proxy

import (
	"context"
	"net/http"
	"net/netip"
	"slices"
	"time"

	"github.com/peerproof/peerproof/spec/execwire"
)

// The sources of decisions.
const (
	sourceLists  = "baseline_policy"
	sourceClient = "decider"
	sourceMode   = "mode_guard"
)

// refusals are the x-proxy-error of each reason. The client's own reasons have another.
var refusals = map[string]string{
	reasonDenied: "blocked-by-denylist", reasonUnlisted: "blocked-by-allowlist", reasonLocal: "blocked-by-allowlist",
	reasonMethod: "blocked-by-method-policy", reasonUnreadable: "blocked-by-mitm-required",
}

// admission is the last decision about a request and, if it is allowed, where it may go.
type admission struct {
	execwire.PolicyDecision
	// addresses are those that were judged. Only they are dialled, so a name cannot
	// change its meaning in between.
	addresses []netip.Addr
	lookupErr error
}

func (a *admission) rule(decision, source, reason string) {
	a.Decision, a.Source, a.Reason = decision, source, reason
	a.PolicyOverride = decision == execwire.Allow && source == sourceClient
}

// admit decides about a request, and reports each decision.
func (p *Proxy) admit(r *http.Request, destination execwire.Destination) admission {
	a := admission{PolicyDecision: execwire.PolicyDecision{Scope: "domain", Destination: destination, Method: r.Method, Client: r.RemoteAddr}}
	switch reason := p.policy.judge(destination.Host); {
	case reason == reasonAllowed:
		a.rule(execwire.Allow, sourceLists, reason)
	case reason == reasonUnlisted && p.hooks.Ask != nil:
		ruling := p.hooks.Ask(p.ctx, destination)
		if ruling.Type != execwire.Allow && ruling.Type != execwire.Ask {
			ruling.Type = execwire.Deny
		}
		if ruling.Type == execwire.Allow || ruling.Reason == "" {
			ruling.Reason = reason
		}
		a.rule(ruling.Type, sourceClient, ruling.Reason)
	default:
		a.rule(execwire.Deny, sourceLists, reason)
	}
	if a.Decision == execwire.Allow {
		a.addresses, a.lookupErr = p.resolve(r.Context(), destination.Host)
		if !p.policy.mayBeLocal(destination.Host) && slices.ContainsFunc(a.addresses, isLocal) {
			a.rule(execwire.Deny, sourceLists, reasonLocal)
		}
	}
	p.report(a)

	onlyReads := r.Method == http.MethodGet || r.Method == http.MethodHead || r.Method == http.MethodOptions
	if a.Decision == execwire.Allow && p.policy.limited && (!onlyReads || r.Header.Get("Upgrade") != "") {
		a.Scope = "non_domain"
		if a.rule(execwire.Deny, sourceMode, reasonMethod); r.Method == http.MethodConnect {
			a.Reason = reasonUnreadable // What goes through a tunnel cannot be seen.
		}
		p.report(a)
	}
	return a
}

func (p *Proxy) report(a admission) {
	a.Timestamp = time.Now().UTC().Format("2006-01-02T15:04:05.000Z")
	p.hooks.Decided(a.PolicyDecision)
}

func (p *Proxy) resolve(ctx context.Context, host string) ([]netip.Addr, error) {
	if address, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{address}, nil
	}
	if isLoopbackName(host) {
		return []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}, nil
	}
	return p.hooks.Lookup(ctx, "ip", host)
}
