// Package otlp sets up the OpenTelemetry SDK for a reference program, from Codex's
// configuration or from the standard variables.
package otlp

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"

	"github.com/peerproof/peerproof/internal/text"
)

// Protocol is a way to export, under its standard name.
type Protocol string

// The protocols.
const (
	JSON     Protocol = "http/json"
	Protobuf Protocol = "http/protobuf"
	GRPC     Protocol = "grpc"
)

// Exporter says where one signal goes. With no protocol, the signal is off.
type Exporter struct {
	Protocol Protocol
	// Endpoint is the full URL.
	Endpoint string
	Headers  map[string]string
}

// Config says what is exported.
type Config struct {
	// Environment is the resource attribute env.
	Environment  string
	Logs, Traces Exporter
}

// LoadConfig takes each signal from the last of these that mentions it: the OTEL_*
// variables, $CODEX_HOME/config.toml, the key=value overrides. Unlike Codex, it
// reports an invalid value instead of silently exporting nothing.
func LoadConfig(getenv func(string) string, overrides []string) (Config, error) {
	settings, err := readCodexSettings(getenv, overrides)
	if err != nil {
		return Config{}, err
	}
	config := Config{}
	if config.Environment, err = settings.text("otel", "environment"); err != nil {
		return Config{}, err
	}
	config.Environment = cmp.Or(config.Environment, "dev")
	if config.Logs, err = loadExporter(settings, "exporter", getenv, "logs"); err != nil {
		return Config{}, err
	}
	config.Traces, err = loadExporter(settings, "trace_exporter", getenv, "traces")
	return config, err
}

func loadExporter(settings settings, key string, getenv func(string) string, signal string) (Exporter, error) {
	source := "otel." + key
	exporter, mentioned, err := settings.exporter(key)
	if !mentioned {
		source = "the OTEL_* variables for " + signal
		exporter, err = exporterFromVariables(getenv, signal)
	}
	if err == nil && exporter.Protocol != "" {
		err = cmp.Or(CheckEndpoint(exporter.Endpoint), refuseCertificates(exporter, getenv, signal))
	}
	if err != nil {
		return Exporter{}, fmt.Errorf("%s: %w", source, err)
	}
	return exporter, nil
}

// CheckEndpoint refuses a URL that the SDK would replace by its default one.
func CheckEndpoint(endpoint string) error {
	if parsed, err := url.Parse(endpoint); err != nil || parsed.Host == "" || (parsed.Scheme != "http" && parsed.Scheme != "https") {
		return fmt.Errorf("the endpoint %q is not an http or https URL", endpoint)
	}
	return nil
}

// refuseCertificates exists because our HTTP transport would silently ignore them.
func refuseCertificates(exporter Exporter, getenv func(string) string, signal string) error {
	for _, prefix := range []string{"OTEL_EXPORTER_OTLP_", "OTEL_EXPORTER_OTLP_" + strings.ToUpper(signal) + "_"} {
		for _, name := range []string{prefix + "CERTIFICATE", prefix + "CLIENT_CERTIFICATE"} {
			if exporter.Protocol != GRPC && getenv(name) != "" {
				return fmt.Errorf("%s works only with grpc; over HTTP, name the authority in SSL_CERT_FILE", name)
			}
		}
	}
	return nil
}

// exporterFromVariables leaves headers and compression to the SDK, which reads those
// variables itself.
func exporterFromVariables(getenv func(string) string, signal string) (Exporter, error) {
	upper := strings.ToUpper(signal)
	kind := cmp.Or(getenv("OTEL_"+upper+"_EXPORTER"), "otlp")
	if kind == "none" || strings.EqualFold(getenv("OTEL_SDK_DISABLED"), "true") {
		return Exporter{}, nil
	}
	exporter := Exporter{
		Protocol: Protocol(cmp.Or(getenv("OTEL_EXPORTER_OTLP_"+upper+"_PROTOCOL"), getenv("OTEL_EXPORTER_OTLP_PROTOCOL"), string(Protobuf))),
		Endpoint: getenv("OTEL_EXPORTER_OTLP_" + upper + "_ENDPOINT"),
	}
	if base := getenv("OTEL_EXPORTER_OTLP_ENDPOINT"); exporter.Endpoint == "" && base != "" {
		if exporter.Endpoint = base; exporter.Protocol != GRPC {
			exporter.Endpoint = strings.TrimSuffix(base, "/") + "/v1/" + signal
		}
	}
	// With no address, nothing is sent anywhere: not even to the SDK's default one.
	if exporter.Endpoint == "" {
		return Exporter{}, nil
	}
	return exporter, cmp.Or(
		text.CheckName("exporter", kind, []string{"otlp", "none"}),
		text.CheckName("protocol", exporter.Protocol, []Protocol{JSON, Protobuf, GRPC}))
}
