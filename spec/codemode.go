package spec

import "time"

// CodeMode runs JavaScript cells for a client, as codex-code-mode-host does.
const CodeMode Role = "code-mode"

// The features of a code-mode host.
const (
	// InProcess means that the host is a Go value, whose callbacks and references can be watched.
	InProcess Feature = "in-process"
	// HeldCallbacks means that a cell waits for its notifications to be answered.
	HeldCallbacks Feature = "held-callbacks"
)

// The transports of a code-mode host.
const (
	GRPC    Transport = "grpc" // on stdin and stdout
	GRPCTCP Transport = "grpc-tcp"
	Framed  Transport = "framed"
	Direct  Transport = "in-process"
)

func codeModeProfile() Profile {
	return Profile{
		Role:              CodeMode,
		Features:          []Feature{Telemetry, HeldCallbacks, InProcess},
		Transports:        []Transport{GRPC, GRPCTCP, Framed, Direct},
		DefaultTransports: []Transport{GRPC},
		FeatureTransports: map[Feature][]Transport{
			Telemetry: {GRPC, GRPCTCP}, HeldCallbacks: {Framed, Direct}, InProcess: {Direct},
		},
		URLSchemes: map[string]Transport{"http": GRPCTCP, "https": GRPCTCP, "grpc": GRPCTCP},
		Args: map[string][]string{
			string(GRPC):      {"--listen", "grpc+stdio://"},
			string(GRPCTCP):   {"--listen", "grpc://127.0.0.1:0"},
			string(Framed):    {"--listen", "stdio"},
			string(Telemetry): {"--otel-trace-exporter", "{collector}/v1/traces"},
			// Given only to the rule that waits out a timing. Codex has no such flag.
			"short-timings": {},
		},
		Timings: map[string]time.Duration{"default-yield": 10 * time.Second},
		rules: [][]Rule{
			codeCellRules, codeCallbackRules, codeStoreRules, codeScriptRules, codeWireRules, codeOutputRules,
			codeTelemetryRules, codeTeardownRules,
		},
	}
}

// unwired is the basis of a rule that gRPC cannot show, with the reason it matters.
func unwired(reason string) string {
	return "Part of the contract of Codex's sessions that gRPC cannot show. " + reason
}

// observedFramed is the basis of a rule about the wire that Codex has since dropped.
func observedFramed(reason string) string { return "Codex 0.159.2 does this. " + reason }
