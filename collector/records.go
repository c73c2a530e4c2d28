package collector

import (
	"bytes"
	"slices"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// Origin is what a record shares with its neighbours in an export.
type Origin struct {
	Resource pcommon.Resource
	Scope    pcommon.InstrumentationScope
}

// Log is a received log record. It is read-only.
type Log struct {
	plog.LogRecord
	Origin
}

// Event is the attribute event.name or, without one, the record's event name.
func (l Log) Event() string {
	if name, found := l.Attributes().Get("event.name"); found {
		return name.AsString()
	}
	return l.EventName()
}

// Attr is an attribute as text, or "" if there is none.
func (l Log) Attr(key string) string { return attr(l.Attributes(), key) }

// Span is a received span. It is read-only.
type Span struct {
	ptrace.Span
	Origin
}

// Attr is an attribute as text, or "" if there is none.
func (s Span) Attr(key string) string { return attr(s.Attributes(), key) }

// Metric is a received metric with the data points of one export. It is read-only.
type Metric struct {
	pmetric.Metric
	Origin
}

func attr(attributes pcommon.Map, key string) string {
	if value, found := attributes.Get(key); found {
		return value.AsString()
	}
	return ""
}

// batch is the decoded contents of one request.
type batch struct {
	origins []Origin
	logs    []Log
	spans   []Span
	metrics []Metric
}

func decodeBatch(signal Signal, encoding Encoding, body []byte) (batch, error) {
	if len(bytes.TrimSpace(body)) == 0 {
		return batch{}, nil
	}
	switch signal {
	case Logs:
		return flattenLogs(logsDecoder(encoding)(body))
	case Traces:
		return flattenTraces(tracesDecoder(encoding)(body))
	default:
		return flattenMetrics(metricsDecoder(encoding)(body))
	}
}

func logsDecoder(encoding Encoding) func([]byte) (plog.Logs, error) {
	return either(encoding == JSON, new(plog.JSONUnmarshaler).UnmarshalLogs, new(plog.ProtoUnmarshaler).UnmarshalLogs)
}

func tracesDecoder(encoding Encoding) func([]byte) (ptrace.Traces, error) {
	return either(encoding == JSON, new(ptrace.JSONUnmarshaler).UnmarshalTraces, new(ptrace.ProtoUnmarshaler).UnmarshalTraces)
}

func metricsDecoder(encoding Encoding) func([]byte) (pmetric.Metrics, error) {
	return either(encoding == JSON, new(pmetric.JSONUnmarshaler).UnmarshalMetrics, new(pmetric.ProtoUnmarshaler).UnmarshalMetrics)
}

func either[T any](first bool, a, b T) T {
	if first {
		return a
	}
	return b
}

func (b *batch) addOrigin(resource pcommon.Resource, scope pcommon.InstrumentationScope) Origin {
	b.origins = append(b.origins, Origin{Resource: resource, Scope: scope})
	return b.origins[len(b.origins)-1]
}

func flattenLogs(logs plog.Logs, err error) (flat batch, _ error) {
	if err != nil {
		return flat, err
	}
	logs.MarkReadOnly()
	for _, resource := range logs.ResourceLogs().All() {
		for _, scope := range resource.ScopeLogs().All() {
			origin := flat.addOrigin(resource.Resource(), scope.Scope())
			flat.logs = slices.Grow(flat.logs, scope.LogRecords().Len())
			for _, record := range scope.LogRecords().All() {
				flat.logs = append(flat.logs, Log{record, origin})
			}
		}
	}
	return flat, nil
}

func flattenTraces(traces ptrace.Traces, err error) (flat batch, _ error) {
	if err != nil {
		return flat, err
	}
	traces.MarkReadOnly()
	for _, resource := range traces.ResourceSpans().All() {
		for _, scope := range resource.ScopeSpans().All() {
			origin := flat.addOrigin(resource.Resource(), scope.Scope())
			flat.spans = slices.Grow(flat.spans, scope.Spans().Len())
			for _, span := range scope.Spans().All() {
				flat.spans = append(flat.spans, Span{span, origin})
			}
		}
	}
	return flat, nil
}

func flattenMetrics(metrics pmetric.Metrics, err error) (flat batch, _ error) {
	if err != nil {
		return flat, err
	}
	metrics.MarkReadOnly()
	for _, resource := range metrics.ResourceMetrics().All() {
		for _, scope := range resource.ScopeMetrics().All() {
			origin := flat.addOrigin(resource.Resource(), scope.Scope())
			for _, metric := range scope.Metrics().All() {
				flat.metrics = append(flat.metrics, Metric{metric, origin})
			}
		}
	}
	return flat, nil
}
