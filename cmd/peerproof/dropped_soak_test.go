//go:build linux && soak

package main

import "testing"

func TestLimitOfOneExport(t *testing.T) {
	const script = "fake orchestrator --script ../../examples/scripts/resume.orchestrator.yaml"
	wantAfterFlood(t, script, 1, largestExport, referenceServer, 0, "ok: every step")
	wantAfterFlood(t, script, 1, largestExport+1, referenceServer, 2, "over the limit of 64 MiB")
}

func TestLimitOfAllExports(t *testing.T) {
	// Eight of these leave 1 MiB of the 512 for headers and the server's own exports.
	const under = largestExport - 128<<10
	wantAfterFlood(t, leakGate, 8, under, "true", 0, "ok: no leak")
	wantAfterFlood(t, leakGate, 8, largestExport, "true", 2, "full at its limit of 512 MiB")
	wantAfterFlood(t, privacyRule, 8, under, referenceServer, 0, "1 pass")
	wantAfterFlood(t, privacyRule, 8, largestExport, referenceServer, 2, "full at its limit of 512 MiB")
}
