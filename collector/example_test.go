package collector_test

import (
	"context"
	"fmt"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/peerproof/peerproof/collector"
)

// In a test, collector.Start(t) replaces New and Close.
func Example() {
	ctx := context.Background()
	c, _ := collector.New(collector.Options{})
	defer c.Close()
	password := collector.NewCanary("the password")

	// The program under test.
	exporter, _ := otlptracehttp.New(ctx, otlptracehttp.WithEndpointURL(c.Endpoint(collector.Traces)))
	provider := sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter))
	_, span := provider.Tracer("shop").Start(ctx, "login")
	span.SetAttributes(attribute.String("form", "user=ada&password="+password.Text))
	span.End()
	_ = provider.Shutdown(ctx)

	// Finding nothing means something only once the expected span has come.
	_, _ = c.WaitForSpan(ctx, func(s collector.Span) bool { return s.Name() == "login" })
	leaks, _ := c.Leaks(password)
	fmt.Println(leaks)
	// Output: [the password leaked in span "login", attribute form]
}
