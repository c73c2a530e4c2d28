package spec

import "time"

// ExecServer runs processes for a remote client, as `codex exec-server` does.
const ExecServer Role = "exec-server"

// The features that only an exec server has.
const (
	// ConcurrentRequests means that it can be told to run four requests of one
	// connection at a time.
	ConcurrentRequests Feature = "concurrent-requests"
	// Files means that it has the fs/* methods.
	Files Feature = "files"
	// HTTP means that it has http/request.
	HTTP Feature = "http"
	// Sandbox means that it enforces the sandbox of a request.
	Sandbox Feature = "sandbox"
	// NetworkProxy means that it can give a process a proxy of its own.
	NetworkProxy Feature = "network-proxy"
	// Remote means that it can register with a registry and serve through a Noise relay.
	Remote Feature = "remote"
	// Auth means that its listener can be told to require a capability token.
	Auth Feature = "auth"
)

// The transports of an exec server.
const (
	WebSocket Transport = "websocket"
	Stdio     Transport = "stdio"
)

func execServerProfile() Profile {
	return Profile{
		Role:              ExecServer,
		Features:          []Feature{Telemetry, HostProcesses, ConcurrentRequests, Files, HTTP, Sandbox, NetworkProxy, Remote, Auth},
		Transports:        []Transport{WebSocket, Stdio},
		DefaultTransports: []Transport{WebSocket, Stdio},
		FeatureTransports: map[Feature][]Transport{Auth: {WebSocket}},
		URLSchemes:        map[string]Transport{"ws": WebSocket, "wss": WebSocket},
		Placeholders:      []string{"token-file", "registry", "environment-id"},
		Args: map[string][]string{
			string(WebSocket):          {"--listen", "ws://127.0.0.1:0"},
			string(Stdio):              {"--listen", "stdio"},
			string(ConcurrentRequests): {"--concurrent-requests", "4"},
			string(Auth):               {"--ws-auth", "capability-token", "--ws-token-file", "{token-file}"},
			// In the place of a transport's.
			string(Remote):        {"--remote", "{registry}", "--environment-id", "{environment-id}"},
			"exit-on-stdin-close": {"--exit-on-stdin-close"},
			// Given only to the rules that wait out a timing. Codex has no such flags.
			"short-timings": {},
		},
		Timings: map[string]time.Duration{
			"detached-session": 80 * time.Second,
			"closed-process":   80 * time.Second,
			"ping-interval":    30 * time.Second,
		},
		rules: [][]Rule{
			execTransportRules, execEnvelopeRules, execSessionRules,
			execStartRules, execOutputRules, execControlRules, execEnvironmentRules,
			execPrivacyRules, execSpanRules, execTeardownRules,
			execFileRules, execHTTPRules, execSandboxRules, execProxyRules, execAuthRules, execRemoteRules,
		},
	}
}
