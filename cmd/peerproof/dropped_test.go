//go:build linux

package main

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/peerproof/peerproof/internal/selfexec"
)

// The flooder exports COUNT bodies of BYTES each, and then becomes the command that follows.
func init() {
	selfexec.Register("flooder", func(args []string) int {
		count, _ := strconv.Atoi(args[0])
		size, _ := strconv.Atoi(args[1])
		if err := flood(count, size); err != nil {
			fmt.Fprintln(os.Stderr, err)
			return 1
		}
		path, _ := exec.LookPath(args[2])
		fmt.Fprintln(os.Stderr, syscall.Exec(path, args[2:], os.Environ()))
		return 1
	})
}

func flood(count, size int) error {
	const record = `{"resourceMetrics":[{"scopeMetrics":[{"metrics":[{"name":"m"}]}]}]}`
	var body bytes.Buffer
	packer, _ := gzip.NewWriterLevel(&body, gzip.BestSpeed)
	fmt.Fprint(packer, record, strings.Repeat(" ", size-len(record)))
	_ = packer.Close()
	for range count {
		request, _ := http.NewRequest(http.MethodPost, os.Getenv("OTEL_EXPORTER_OTLP_ENDPOINT")+"/v1/metrics", bytes.NewReader(body.Bytes()))
		request.Header = http.Header{"Content-Type": {"application/json"}, "Content-Encoding": {"gzip"}}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return err
		}
		response.Body.Close()
	}
	return nil
}

// wantAfterFlood runs a command of ours on a program that first floods its collector.
func wantAfterFlood(t *testing.T, ours string, count, size int, program string, status int, says string) {
	t.Helper()
	flooder := selfexec.Argv("flooder", append([]string{strconv.Itoa(count), strconv.Itoa(size)}, strings.Fields(program)...)...)
	command := exec.Command("peerproof", append(append(strings.Fields(ours), "--"), flooder...)...)
	output, _ := command.CombinedOutput()
	if command.ProcessState.ExitCode() != status || !strings.Contains(string(output), says) {
		t.Errorf("%s after %d exports of %d bytes: %v, want %d with %q:\n%s", ours, count, size, command.ProcessState, status, says, output)
	}
}

const (
	referenceServer = "peerproof reference exec-server"
	leakGate        = "collect --forbid hunter2"
	privacyRule     = "run exec-server --time-scale 10 --rule logs-carry-no-payload"
	largestExport   = 64 << 20
)

func TestNothingPassesOnDroppedTelemetry(t *testing.T) {
	wantAfterFlood(t, leakGate+" --max-mib 1", 4, 255<<10, "true", 0, "ok: no leak")
	wantAfterFlood(t, leakGate+" --max-mib 1", 4, 256<<10, "true", 2, "full at its limit of 1 MiB")
	// The second rule reads the records, and searches for no canary.
	wantAfterFlood(t, privacyRule+" --rule logs-have-no-body", 1, largestExport+1, referenceServer, 2, "2 error")
}
