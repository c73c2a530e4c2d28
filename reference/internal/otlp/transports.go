package otlp

import (
	"bytes"
	"io"
	"net/http"

	"go.opentelemetry.io/collector/pdata/plog"
)

// retryable has the SDK retry after a refused or dropped connection, as OTLP asks. By
// itself it retries only the errors that call themselves temporary.
type retryable struct{ next http.RoundTripper }

type temporaryError struct{ error }

func (temporaryError) Temporary() bool { return true }

func (r retryable) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := r.next.RoundTrip(request)
	if err != nil && request.Context().Err() == nil {
		return nil, temporaryError{err}
	}
	return response, err
}

// jsonLogs turns the SDK's protobuf log exports into JSON, which it cannot send
// itself. Batching, headers and retries stay the SDK's.
type jsonLogs struct{ next http.RoundTripper }

func (j jsonLogs) RoundTrip(request *http.Request) (*http.Response, error) {
	defer request.Body.Close()
	body, err := io.ReadAll(request.Body)
	if err != nil {
		return nil, err
	}
	logs, err := new(plog.ProtoUnmarshaler).UnmarshalLogs(body)
	if err != nil {
		return nil, err
	}
	if body, err = new(plog.JSONMarshaler).MarshalLogs(logs); err != nil {
		return nil, err
	}
	converted, err := http.NewRequestWithContext(request.Context(), request.Method, request.URL.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	converted.Header = request.Header.Clone()
	converted.Header.Set("Content-Type", "application/json")
	return j.next.RoundTrip(converted)
}
