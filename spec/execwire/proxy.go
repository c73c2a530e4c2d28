package execwire

// The request and the notification that a process's proxy makes the server send.
const (
	MethodPolicyRequest  = "network/policyRequest"
	NotifyPolicyDecision = "network/policyDecision"
)

// NetworkProxy gives a process a proxy of its own.
type NetworkProxy struct {
	Proxy ProxyConfig `json:"proxy"`
	// PolicyDecisionTimeoutMs makes the server ask the client about unlisted hosts.
	PolicyDecisionTimeoutMs *uint64 `json:"policyDecisionTimeoutMs,omitzero"`
}

// ProxyConfig is a proxy's policy.
type ProxyConfig struct {
	Enabled                        bool `json:"enabled"`
	EnableSocks5                   bool `json:"enableSocks5"`
	EnableSocks5UDP                bool `json:"enableSocks5Udp"`
	AllowUpstreamProxy             bool `json:"allowUpstreamProxy"`
	DangerouslyAllowAllUnixSockets bool `json:"dangerouslyAllowAllUnixSockets"`
	// Mode is "full", or "limited" for requests that only read.
	Mode string `json:"mode"`
	// AllowLocalBinding treats local and private addresses like any other.
	AllowLocalBinding bool `json:"allowLocalBinding"`
	// Domains maps a host, *.host (below it), **.host (it and below) or * to
	// [Allow] or [Deny].
	Domains map[string]string `json:"domains,omitzero"`
}

// The decisions. Ask denies for now.
const (
	Allow = "allow"
	Deny  = "deny"
	Ask   = "ask"
)

// Destination is where a process wants to go. Protocol is "http" or "https_connect".
type Destination struct {
	Protocol string `json:"protocol"`
	Host     string `json:"host"`
	Port     uint16 `json:"port"`
}

// PolicyRequest is the params of network/policyRequest.
type PolicyRequest struct {
	ProcessID string      `json:"processId"`
	Request   Destination `json:"request"`
}

// PolicyAnswer is the client's result for network/policyRequest.
type PolicyAnswer struct {
	Decision Ruling `json:"decision"`
}

// Ruling is a decision, with a reason unless it is [Allow].
type Ruling struct {
	Type   string `json:"type"`
	Reason string `json:"reason,omitzero"`
}

// PolicyDecision is the params of network/policyDecision.
type PolicyDecision struct {
	ProcessID string `json:"processId"`
	Timestamp string `json:"timestamp"`
	// Scope is "domain" or "non_domain".
	Scope    string `json:"scope"`
	Decision string `json:"decision"`
	// Source is "baseline_policy", "decider" (the client) or "mode_guard".
	Source string `json:"source"`
	Reason string `json:"reason"`
	Destination
	Method string `json:"method,omitzero"`
	// Client is the address that the process connected from.
	Client string `json:"client,omitzero"`
	// PolicyOverride means that the client allowed what the lists did not.
	PolicyOverride bool `json:"policyOverride"`
}
