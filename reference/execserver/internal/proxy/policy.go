package proxy

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/peerproof/peerproof/spec/execwire"
)

// The reasons of the lists' decisions.
const (
	reasonAllowed    = "allow"
	reasonDenied     = "denied"
	reasonUnlisted   = "not_allowed"
	reasonLocal      = "not_allowed_local"
	reasonMethod     = "method_not_allowed"
	reasonUnreadable = "mitm_required"
)

// Policy is a checked configuration.
type Policy struct {
	allowed, denied     []string
	allowLocal, limited bool
}

// NewPolicy refuses what it does not understand, since a list that is misread is a hole.
func NewPolicy(config execwire.ProxyConfig) (Policy, error) {
	policy := Policy{allowLocal: config.AllowLocalBinding, limited: config.Mode == "limited"}
	if !config.Enabled {
		return policy, errors.New("the proxy must be enabled")
	}
	if !policy.limited && config.Mode != "full" {
		return policy, errors.New("`mode` is `full` or `limited`")
	}
	for written, action := range config.Domains {
		stars, host := splitPattern(written)
		pattern := stars + normalize(host)
		switch {
		case action == execwire.Allow && written == "*":
			policy.allowed = append(policy.allowed, written)
		case !isHost(normalize(host)):
			return policy, fmt.Errorf("%q is not a host, *.host or **.host", written)
		case action == execwire.Allow:
			policy.allowed = append(policy.allowed, pattern)
		case action == execwire.Deny:
			policy.denied = append(policy.denied, pattern)
		case action != "none":
			return policy, errors.New("a domain's value is `allow`, `deny` or `none`")
		}
	}
	return policy, nil
}

func splitPattern(pattern string) (stars, host string) {
	for _, stars := range []string{"**.", "*."} {
		if host, found := strings.CutPrefix(pattern, stars); found {
			return stars, host
		}
	}
	return "", pattern
}

// normalize gives each host one spelling.
func normalize(host string) string {
	host = strings.TrimRight(strings.ToLower(strings.Trim(host, "[]")), ".")
	if address, err := netip.ParseAddr(host); err == nil {
		return address.Unmap().WithZone("").String()
	}
	return host
}

// isHost refuses names such as 127.1 and 0x7f000001, which some resolvers take for
// addresses that the lists would not recognise.
func isHost(host string) bool {
	if _, err := netip.ParseAddr(host); err == nil {
		return true
	}
	last := host[strings.LastIndexByte(host, '.')+1:]
	return len(host) <= 253 && strings.Trim(last, "0123456789") != "" && !strings.HasPrefix(last, "0x") &&
		strings.Trim(host, "abcdefghijklmnopqrstuvwxyz0123456789-_.") == ""
}

func matches(patterns []string, host string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		stars, parent := splitPattern(pattern)
		return pattern == "*" || (stars != "*." && host == parent) || (stars != "" && strings.HasSuffix(host, "."+parent))
	})
}

// judge needs no lookup, so a host that is refused is never resolved.
func (p Policy) judge(host string) (reason string) {
	switch {
	case matches(p.denied, host):
		return reasonDenied
	case namesLocal(host) && !p.mayBeLocal(host):
		return reasonLocal
	case matches(p.allowed, host):
		return reasonAllowed
	}
	return reasonUnlisted
}

// mayBeLocal is true of a local host that is listed as it is: a wildcard is not enough.
func (p Policy) mayBeLocal(host string) bool {
	return p.allowLocal || (namesLocal(host) && slices.Contains(p.allowed, host))
}

func namesLocal(host string) bool {
	address, err := netip.ParseAddr(host)
	return isLoopbackName(host) || (err == nil && isLocal(address))
}

func isLoopbackName(host string) bool {
	return host == "localhost" || strings.HasSuffix(host, ".localhost")
}

// These are not public either, though netip counts them as global.
var reserved = []netip.Prefix{
	netip.MustParsePrefix("0.0.0.0/8"), netip.MustParsePrefix("100.64.0.0/10"), netip.MustParsePrefix("192.0.0.0/24"),
	netip.MustParsePrefix("198.18.0.0/15"), netip.MustParsePrefix("240.0.0.0/4"),
	netip.MustParsePrefix("::/96"), netip.MustParsePrefix("64:ff9b:1::/48"), netip.MustParsePrefix("fec0::/10"),
}

func isLocal(address netip.Addr) bool {
	address = address.Unmap().WithZone("")
	return !address.IsGlobalUnicast() || address.IsPrivate() ||
		slices.ContainsFunc(reserved, func(prefix netip.Prefix) bool { return prefix.Contains(address) })
}
