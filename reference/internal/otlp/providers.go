package otlp

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlplog/otlploggrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlplog/otlploghttp"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/log"
	sdklog "go.opentelemetry.io/otel/sdk/log"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/peerproof/peerproof/internal/buildinfo"
)

const (
	// flushTime bounds the last export, so that a dead collector cannot hold up an exit.
	flushTime = 3 * time.Second
	// attemptTime is OTLP's default timeout.
	attemptTime = 10 * time.Second
)

// retry starts sooner than the SDK's 5 s, which would outlast the last flush.
var retry = otlptracehttp.RetryConfig{
	Enabled: true, InitialInterval: 100 * time.Millisecond, MaxInterval: 5 * time.Second, MaxElapsedTime: 30 * time.Second,
}

// Providers export in the background, so a slow collector delays no caller. One
// whose signal is off is nil.
type Providers struct {
	Traces trace.TracerProvider
	Logs   log.LoggerProvider

	shutdowns []func(context.Context) error
}

// Start makes the providers. A transport, if given, carries their HTTP requests.
func Start(ctx context.Context, service string, config Config, transport http.RoundTripper) (*Providers, error) {
	origin, err := resource.New(ctx, resource.WithTelemetrySDK(), resource.WithAttributes(
		attribute.String("service.name", service),
		attribute.String("service.version", buildinfo.Version()),
		attribute.String("env", config.Environment),
	), resource.WithFromEnv())
	if err != nil {
		return nil, fmt.Errorf("OTEL_RESOURCE_ATTRIBUTES: %w", err)
	}
	if transport == nil {
		transport = http.DefaultTransport
	}
	transport = retryable{next: transport}
	providers := &Providers{}
	if config.Logs.Protocol != "" {
		exporter, err := newLogExporter(ctx, config.Logs, transport)
		if err != nil {
			return nil, fmt.Errorf("starting the log exporter: %w", err)
		}
		logs := sdklog.NewLoggerProvider(sdklog.WithResource(origin), sdklog.WithProcessor(sdklog.NewBatchProcessor(exporter)))
		providers.Logs, providers.shutdowns = logs, append(providers.shutdowns, logs.Shutdown)
	}
	if config.Traces.Protocol != "" {
		exporter, err := newSpanExporter(ctx, config.Traces, transport)
		if err != nil {
			providers.Shutdown()
			return nil, fmt.Errorf("starting the trace exporter: %w", err)
		}
		traces := sdktrace.NewTracerProvider(sdktrace.WithResource(origin), sdktrace.WithBatcher(exporter))
		providers.Traces, providers.shutdowns = traces, append(providers.shutdowns, traces.Shutdown)
	}
	return providers, nil
}

// Shutdown exports what is pending.
func (p *Providers) Shutdown() {
	ctx, cancel := context.WithTimeout(context.Background(), flushTime)
	defer cancel()
	var flushes sync.WaitGroup
	for _, shutdown := range p.shutdowns {
		flushes.Go(func() { _ = shutdown(ctx) }) // The SDK prints failed exports itself.
	}
	flushes.Wait()
}

// withHeaders adds the option only if there are any, since it would hide those of the variables.
func withHeaders[O any](options []O, option func(map[string]string) O, headers map[string]string) []O {
	if len(headers) == 0 {
		return options
	}
	return append(options, option(headers))
}

func newLogExporter(ctx context.Context, to Exporter, transport http.RoundTripper) (sdklog.Exporter, error) {
	if to.Protocol == GRPC {
		options := []otlploggrpc.Option{otlploggrpc.WithEndpointURL(to.Endpoint), otlploggrpc.WithRetry(otlploggrpc.RetryConfig(retry))}
		return otlploggrpc.New(ctx, withHeaders(options, otlploggrpc.WithHeaders, to.Headers)...)
	}
	options := []otlploghttp.Option{otlploghttp.WithEndpointURL(to.Endpoint), otlploghttp.WithRetry(otlploghttp.RetryConfig(retry))}
	if to.Protocol == JSON {
		transport = jsonLogs{next: transport}
		options = append(options, otlploghttp.WithCompression(otlploghttp.NoCompression))
	}
	options = append(options, otlploghttp.WithHTTPClient(&http.Client{Transport: transport, Timeout: attemptTime}))
	return otlploghttp.New(ctx, withHeaders(options, otlploghttp.WithHeaders, to.Headers)...)
}

func newSpanExporter(ctx context.Context, to Exporter, transport http.RoundTripper) (sdktrace.SpanExporter, error) {
	if to.Protocol == GRPC {
		options := []otlptracegrpc.Option{otlptracegrpc.WithEndpointURL(to.Endpoint), otlptracegrpc.WithRetry(otlptracegrpc.RetryConfig(retry))}
		return otlptracegrpc.New(ctx, withHeaders(options, otlptracegrpc.WithHeaders, to.Headers)...)
	}
	encoding := otlptracehttp.EncodingProtobuf
	if to.Protocol == JSON {
		encoding = otlptracehttp.EncodingJSON
	}
	options := []otlptracehttp.Option{otlptracehttp.WithEndpointURL(to.Endpoint), otlptracehttp.WithRetry(retry), otlptracehttp.WithEncoding(encoding)}
	options = append(options, otlptracehttp.WithHTTPClient(&http.Client{Transport: transport, Timeout: attemptTime}))
	return otlptracehttp.New(ctx, withHeaders(options, otlptracehttp.WithHeaders, to.Headers)...)
}
