// Package caller makes up the span that a fake's request claims to come from.
package caller

import (
	"crypto/rand"
	"encoding/hex"
)

// Span is a W3C trace context. Its ids are lower-case hex.
type Span struct {
	TraceID string
	SpanID  string
	Sampled bool
}

// New returns a sampled span of a fresh trace.
func New() Span {
	ids := make([]byte, 24)
	_, _ = rand.Read(ids) // It never fails.
	return Span{TraceID: hex.EncodeToString(ids[:16]), SpanID: hex.EncodeToString(ids[16:]), Sampled: true}
}

// Traceparent is the value of the traceparent header.
func (s Span) Traceparent() string {
	flags := "00"
	if s.Sampled {
		flags = "01"
	}
	return "00-" + s.TraceID + "-" + s.SpanID + "-" + flags
}
