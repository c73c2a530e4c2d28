//go:build interop

package endtoend_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const password = `tr0ub4dor "&" horse/9`

// wantVerdict waits for `peerproof collect` to end.
func wantVerdict(t *testing.T, gate program, status int, says string) {
	t.Helper()
	exit, said := gate.Exit(), gate.stderr()
	if exit.Code != status || exit.Signal != 0 || !strings.Contains(said, says) || strings.Contains(said, password[:9]) {
		t.Errorf("want status %d and %q, without the password; it %v", status, says, exit)
	}
}

func TestCollectOnTheJavaScriptSDK(t *testing.T) {
	app := must(filepath.Abs("testdata/shop.cjs"))
	for _, protocol := range []string{"http/json", "http/protobuf", "grpc"} {
		for mistake, says := range map[string]string{
			"none":      "ok: no leak",
			"url":       `span "login", attribute url.full (as escaped)`,
			"basic":     `span "login", attribute authorization (as base64)`,
			"exception": `span "login", event "exception", attribute exception.message (as escaped)`,
			"bytes":     `log "body", its body`,
			"label":     `metric "logins", attribute password`,
		} {
			t.Run(protocol+" "+mistake, func(t *testing.T) {
				t.Parallel()
				env := privateEnv(t, "PASSWORD="+password, "NODE_PATH="+inRepository(".interop/otel-js-0.223.3/node_modules"),
					"OTEL_EXPORTER_OTLP_PROTOCOL="+protocol, "OTEL_EXPORTER_OTLP_COMPRESSION=gzip", "OTEL_METRICS_EXPORTER=otlp")
				status := 1
				if mistake == "none" {
					status = 0
				}
				wantVerdict(t, start(t, env, peerproof, "collect", "--forbid-env", "PASSWORD", "--require", "logs,traces,metrics", "--", "node", app, mistake), status, says)
			})
		}
	}
}

func TestCollectOnCodex(t *testing.T) {
	overHTTP := func(protocol string) func(string) string {
		return func(signal string) string {
			return fmt.Sprintf(`{otlp-http={endpoint="{endpoint}/v1/%s",protocol=%q}}`, signal, protocol)
		}
	}
	for name, exporter := range map[string]func(signal string) string{
		"json": overHTTP("json"), "binary": overHTTP("binary"),
		"grpc": func(string) string { return `{otlp-grpc={endpoint="{endpoint}"}}` },
	} {
		for _, logPrompt := range []bool{false, true} {
			t.Run(fmt.Sprint(name, " log_user_prompt=", logPrompt), func(t *testing.T) {
				_, env := startModel(t)
				saved := filepath.Join(t.TempDir(), "saved.jsonl")
				c := connect(t, start(t, append(env, "OTEL_BSP_SCHEDULE_DELAY=50", "OTEL_BLRP_SCHEDULE_DELAY=50"),
					peerproof, "collect", "--forbid", password, "--require", "logs,traces", "--show", "--save", saved, "--",
					codex, "app-server", "-c", "otel.exporter="+exporter("logs"), "-c", "otel.trace_exporter="+exporter("traces"),
					"-c", fmt.Sprint("otel.log_user_prompt=", logPrompt)))
				c.turn("read-only", "my password is "+password)
				c.Stdin.Close()

				if logPrompt {
					wantVerdict(t, c.program, 1, `leaked in log "codex.user_prompt", attribute prompt`)
				} else {
					wantVerdict(t, c.program, 0, "ok: no leak")
				}
				if data := string(must(os.ReadFile(saved))); !strings.Contains(data, "codex.user_prompt") || strings.Contains(data, password[:9]) {
					t.Error("the saved file should have the prompt's event, and not the password")
				}
			})
		}
	}
}

func TestCollectSaysThatCodexIgnoresTheVariable(t *testing.T) {
	_, env := startModel(t)
	c := connect(t, start(t, env, peerproof, "collect", "--forbid", password, "--", codex, "app-server"))
	c.turn("read-only", "go")
	c.Stdin.Close()
	wantVerdict(t, c.program, 2, "nothing was exported")
}
