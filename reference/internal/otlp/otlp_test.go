package otlp_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/jarcoal/httpmock"
	"go.opentelemetry.io/otel/log"

	"github.com/peerproof/peerproof/collector"
	"github.com/peerproof/peerproof/reference/internal/otlp"
)

func exportOneOfEach(t *testing.T, config otlp.Config, transport http.RoundTripper) {
	t.Helper()
	providers, err := otlp.Start(t.Context(), "service", config, transport)
	if err != nil {
		t.Fatal(err)
	}
	var record log.Record
	record.SetEventName("the event")
	providers.Logs.Logger("test").Emit(t.Context(), record)
	_, span := providers.Traces.Tracer("test").Start(t.Context(), "the span")
	span.End()
	providers.Shutdown()
}

func TestEachProtocolReachesACollector(t *testing.T) {
	for _, protocol := range []otlp.Protocol{otlp.JSON, otlp.Protobuf, otlp.GRPC} {
		c := collector.Start(t)
		variables := map[string]string{"OTEL_EXPORTER_OTLP_ENDPOINT": c.URL(), "OTEL_EXPORTER_OTLP_PROTOCOL": string(protocol)}
		config, err := otlp.LoadConfig(func(name string) string { return variables[name] }, nil)
		if err != nil {
			t.Fatal(err)
		}
		config.Logs.Headers = map[string]string{"x-team": "a"}
		exportOneOfEach(t, config, nil)

		if len(c.Logs()) != 1 || len(c.Spans()) != 1 {
			t.Fatalf("%s: %d logs, %d spans", protocol, len(c.Logs()), len(c.Spans()))
		}
		for _, request := range c.Requests() {
			if string(request.Encoding) != string(protocol) || (request.Signal == collector.Logs) != (request.Header.Get("X-Team") == "a") {
				t.Errorf("%s: %s came as %s with %v", protocol, request.Signal, request.Encoding, request.Header)
			}
		}
	}
}

func TestWhichFailuresAreRetried(t *testing.T) {
	status := func(code int) httpmock.Responder { return httpmock.NewStringResponder(code, "") }
	for name, test := range map[string]struct {
		first    httpmock.Responder
		attempts int
	}{
		"429": {status(429), 2}, "502": {status(502), 2}, "503": {status(503), 2}, "504": {status(504), 2},
		"dropped connection": {httpmock.NewErrorResponder(io.EOF), 2},
		"400":                {status(400), 1},
		"partial success":    {httpmock.NewStringResponder(200, `{"partialSuccess":{"errorMessage":"some"}}`), 1},
	} {
		for _, protocol := range []otlp.Protocol{otlp.JSON, otlp.Protobuf} {
			t.Run(name+" "+string(protocol), func(t *testing.T) {
				t.Parallel()
				mock, bodies := httpmock.NewMockTransport(), map[string]chan string{"logs": make(chan string, 9), "traces": make(chan string, 9)}
				for signal, sent := range bodies {
					answer := test.first.Then(status(200))
					mock.RegisterResponder(http.MethodPost, "http://127.0.0.1/"+signal, func(request *http.Request) (*http.Response, error) {
						body, _ := io.ReadAll(request.Body)
						sent <- string(body)
						return answer(request)
					})
				}
				exportOneOfEach(t, otlp.Config{
					Logs:   otlp.Exporter{Protocol: protocol, Endpoint: "http://127.0.0.1/logs"},
					Traces: otlp.Exporter{Protocol: protocol, Endpoint: "http://127.0.0.1/traces"},
				}, mock)

				for signal, sent := range bodies {
					if len(sent) != test.attempts {
						t.Fatalf("%s: %d attempts, want %d", signal, len(sent), test.attempts)
					}
					if first := <-sent; !strings.Contains(first, "the ") || (test.attempts == 2 && <-sent != first) {
						t.Errorf("%s: the retry is not the same export", signal)
					}
				}
			})
		}
	}
}

func load(t *testing.T, file string, variables map[string]string, overrides ...string) (otlp.Config, error) {
	t.Helper()
	home := t.TempDir()
	if err := os.WriteFile(filepath.Join(home, "config.toml"), []byte(file), 0o600); err != nil {
		t.Fatal(err)
	}
	config, err := otlp.LoadConfig(func(name string) string {
		if name == "CODEX_HOME" {
			return home
		}
		return variables[name]
	}, overrides)
	if err != nil {
		err = errors.New(strings.TrimPrefix(err.Error(), home+string(filepath.Separator)))
	}
	return config, err
}

func TestOverridesBeatTheFileWhichBeatsTheVariables(t *testing.T) {
	const file = "\ufeffmodel = 'm'\r\n[otel]\r\nexporter = { otlp-http = { endpoint = 'http://file/l', protocol = 'json' } }\r\n"
	variables := map[string]string{"OTEL_EXPORTER_OTLP_ENDPOINT": "http://variable/"}
	for want, overrides := range map[string][]string{
		"{dev {http/json http://file/l map[]} {http/protobuf http://variable/v1/traces map[]}}": nil,
		"{ci {http/json http://flag/l map[]} {  map[]}}":                                        {"otel.exporter.otlp-http.endpoint=http://flag/l", `otel.trace_exporter="none"`, "otel.environment=ci"},
		"{dev {grpc http://flag map[]} {http/protobuf http://variable/v1/traces map[]}}":        {`otel.exporter={otlp-grpc={endpoint="http://flag"}}`},
	} {
		if config, err := load(t, file, variables, overrides...); err != nil || fmt.Sprint(config) != want {
			t.Errorf("%q: %v, %v", overrides, config, err)
		}
	}
	if config, err := load(t, "", nil); err != nil || config.Logs.Protocol != "" || config.Traces.Protocol != "" {
		t.Errorf("with no settings: %v, %v", config, err)
	}
}

func TestInvalidSettingsAreReported(t *testing.T) {
	for file, want := range map[string]string{
		"\n[otel":                "config.toml:2:",
		"otel.exporter = 'otlp'": `otel.exporter: expected "none"`,
		"otel.exporter.otlp-http = { endpoint = 'http://h', protocol = 'jsn' }": `otel.exporter: unknown protocol "jsn"; did you mean "json"?`,
		"otel.trace_exporter.otlp-grpc = { endpoint = 'h:4317' }":               `otel.trace_exporter: the endpoint "h:4317" is not`,
		"otel.exporter.otlp-grpc = { endpoint = 'https://h', tls = {} }":        `otel.exporter: unknown key "tls"`,
	} {
		if _, err := load(t, file, nil); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: %v, want %s", file, err, want)
		}
	}
}

func FuzzOverrides(f *testing.F) {
	f.Add(`otel.exporter={otlp-http={endpoint="http://h",protocol="json",headers={a="b"}}}`, "otel.exporter.otlp-http.endpoint=https://other")
	f.Add("otel=1", "otel.trace_exporter.otlp-grpc.endpoint = 'http://h'")
	f.Fuzz(func(t *testing.T, first, second string) {
		noVariables := func(string) string { return "" }
		config, err := otlp.LoadConfig(noVariables, []string{first, second})
		if err != nil {
			return
		}
		for _, to := range []otlp.Exporter{config.Logs, config.Traces} {
			if (to.Protocol != "") != (otlp.CheckEndpoint(to.Endpoint) == nil) {
				t.Fatalf("accepted %+v", to)
			}
		}
		// A later override changes its own key and no other.
		later, err := otlp.LoadConfig(noVariables, []string{first, second, "otel.exporter=none"})
		if config.Logs = (otlp.Exporter{}); err != nil || !reflect.DeepEqual(later, config) {
			t.Fatalf("turning the logs off gave %+v, %v", later, err)
		}
	})
}
