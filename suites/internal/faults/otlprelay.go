package faults

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"

	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// Tamper changes OTLP/HTTP JSON exports on their way to the collector. Any hook may be nil.
type Tamper struct {
	// Logs and Spans get the records of one scope of an export.
	Logs  func(plog.LogRecordSlice)
	Spans func(ptrace.SpanSlice)
	// Request gets the outgoing request, and returns its body.
	Request func(request *http.Request, body []byte) []byte
}

// Relay listens until the process exits, and returns the URL that stands for the collector's.
func (t Tamper) Relay(collector string) string {
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := t.forward(collector, r); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
		}
	})).URL
}

func (t Tamper) forward(collector string, r *http.Request) error {
	body, err := io.ReadAll(r.Body)
	if err == nil && r.URL.Path == "/v1/logs" && t.Logs != nil {
		body, err = t.editLogs(body)
	} else if err == nil && r.URL.Path == "/v1/traces" && t.Spans != nil {
		body, err = t.editSpans(body)
	}
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(r.Context(), r.Method, collector+r.URL.Path, nil)
	if err != nil {
		return err
	}
	if request.Header = r.Header.Clone(); t.Request != nil {
		body = t.Request(request, body)
	}
	request.Body = io.NopCloser(bytes.NewReader(body))
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	return response.Body.Close()
}

func (t Tamper) editLogs(body []byte) ([]byte, error) {
	logs, err := new(plog.JSONUnmarshaler).UnmarshalLogs(body)
	if err != nil {
		return nil, err
	}
	for _, resource := range logs.ResourceLogs().All() {
		for _, scope := range resource.ScopeLogs().All() {
			t.Logs(scope.LogRecords())
		}
	}
	return new(plog.JSONMarshaler).MarshalLogs(logs)
}

func (t Tamper) editSpans(body []byte) ([]byte, error) {
	traces, err := new(ptrace.JSONUnmarshaler).UnmarshalTraces(body)
	if err != nil {
		return nil, err
	}
	for _, resource := range traces.ResourceSpans().All() {
		for _, scope := range resource.ScopeSpans().All() {
			t.Spans(scope.Spans())
		}
	}
	return new(ptrace.JSONMarshaler).MarshalTraces(traces)
}
