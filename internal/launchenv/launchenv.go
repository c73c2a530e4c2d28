// Package launchenv says what a program under test is given, so that it works in private
// folders and exports to our collector. Its texts hold placeholders.
package launchenv

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"strings"
	"time"

	"github.com/peerproof/peerproof/internal/text"
)

// The placeholders of every role. Each is written in braces, as {collector}.
const (
	Collector = "collector"  // its base URL
	Home      = "home"       // the private HOME
	CodexHome = "codex-home" // the private CODEX_HOME
	Tmp       = "tmp"        // the private TMPDIR
)

// MetricPeriod is how often the program is asked to export its metrics.
const MetricPeriod = 200 * time.Millisecond

// Config is the text of $CODEX_HOME/config.toml.
func Config(logsOnly bool) string {
	exporter := func(signal string) string {
		if logsOnly && signal != "logs" {
			return `"none"`
		}
		return fmt.Sprintf(`{ otlp-http = { endpoint = "{collector}/v1/%s", protocol = "json" } }`, signal)
	}
	return fmt.Sprintf(`[analytics]
enabled = false

[otel]
environment = "test"
exporter = %s
trace_exporter = %s
metrics_exporter = %s
`, exporter("logs"), exporter("traces"), exporter("metrics"))
}

// Variables are the environment, but for PATH.
func Variables(logsOnly bool) map[string]string {
	env := map[string]string{
		"HOME": "{home}", "CODEX_HOME": "{codex-home}", "TMPDIR": "{tmp}",
		"OTEL_EXPORTER_OTLP_ENDPOINT": "{collector}", "OTEL_EXPORTER_OTLP_PROTOCOL": "http/json",
		"OTEL_LOGS_EXPORTER": "otlp", "OTEL_TRACES_EXPORTER": "otlp", "OTEL_METRICS_EXPORTER": "otlp",
		// By default spans wait 5 to 10 s, which is too late to judge when they ended.
		"OTEL_BSP_SCHEDULE_DELAY": "50", "OTEL_BLRP_SCHEDULE_DELAY": "50",
		"OTEL_METRIC_EXPORT_INTERVAL": fmt.Sprint(MetricPeriod.Milliseconds()),
	}
	if logsOnly {
		env["OTEL_TRACES_EXPORTER"], env["OTEL_METRICS_EXPORTER"] = "none", "none"
	}
	return env
}

// ReadAnnouncement reads the first line of stdout, by which a server says where it listens.
func ReadAnnouncement(stdout io.Reader) (string, error) {
	const longest = 4096
	switch line, err := bufio.NewReaderSize(stdout, longest).ReadSlice('\n'); {
	case err == nil:
		return strings.TrimSpace(string(line)), nil
	case errors.Is(err, bufio.ErrBufferFull):
		return "", fmt.Errorf("it flooded stdout with no end of line, starting %q", text.Clip(line, 60))
	default:
		return "", errors.New("its stdout ended before it announced an address")
	}
}

// CheckAddress also keeps a confused program from pointing us at another machine.
func CheckAddress(line, scheme string) error {
	address, err := url.Parse(line)
	if err != nil || address.Scheme != scheme || address.Port() == "" {
		return fmt.Errorf("its first line of stdout is %q, not an address such as %s://127.0.0.1:4000", text.Clip(line, 120), scheme)
	}
	if ip := net.ParseIP(address.Hostname()); address.Hostname() != "localhost" && !ip.IsLoopback() && !ip.IsUnspecified() {
		return fmt.Errorf("it announced %q, which is not a loopback address", text.Clip(line, 120))
	}
	return nil
}
