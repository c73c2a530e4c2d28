package spec

import "time"

// ExecServer runs processes for a remote client, as `codex exec-server` does.
const ExecServer Role = "exec-server"

// ConcurrentRequests means that an exec server can be told to run four requests
// of one connection at a time.
const ConcurrentRequests Feature = "concurrent-requests"

// The transports of an exec server.
const (
	WebSocket Transport = "websocket"
	Stdio     Transport = "stdio"
)

func execServerProfile() Profile {
	return Profile{
		Role:              ExecServer,
		Features:          []Feature{Telemetry, HostProcesses, ConcurrentRequests},
		Transports:        []Transport{WebSocket, Stdio},
		DefaultTransports: []Transport{WebSocket, Stdio},
		Args: map[string][]string{
			string(WebSocket):          {"--listen", "ws://127.0.0.1:0"},
			string(Stdio):              {"--listen", "stdio"},
			string(ConcurrentRequests): {"--concurrent-requests", "4"},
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
		},
	}
}
