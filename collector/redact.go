package collector

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/tidwall/gjson"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/peerproof/peerproof/internal/text"
)

const withheld = "[withheld]"

// ErrLeftOut means that an export was not written, because a secret in it was not
// within a value that could be replaced.
var ErrLeftOut = errors.New("left out, because a secret could not be taken out of the text")

// WriteJSON writes the accepted exports as OTLP JSON, one a line, whichever way they
// came. A value that holds one of the secrets, in any form, becomes "[withheld]".
// If the error wraps [ErrLeftOut], all other exports were written.
func (c *Collector) WriteJSON(w io.Writer, secrets ...Secret) error {
	m, err := newMatcher(secrets)
	if err != nil {
		return err
	}
	leftOut := 0
	for _, request := range c.Requests() {
		if !request.counts || request.recordCount == 0 {
			continue
		}
		line, _, clean := m.redact(&request)
		if !clean {
			leftOut++
		} else if _, err := w.Write(append(line, '\n')); err != nil {
			return err
		}
	}
	if leftOut > 0 {
		return fmt.Errorf("%s %w", text.Count(leftOut, "export"), ErrLeftOut)
	}
	return nil
}

// redact returns a decodable request without its secrets, as JSON and as records.
// It searches its own result, so a secret that it missed gives nothing at all.
func (m *matcher) redact(request *Request) (body []byte, records batch, clean bool) {
	body, err := toJSON(request)
	if err != nil {
		return nil, batch{}, false
	}
	if !m.holds(*request.values) && !m.holds(string(body)) {
		return body, request.records(), true
	}
	body = m.appendRedacted(nil, "", gjson.ParseBytes(body))
	records, err = decodeBatch(request.Signal, JSON, body)
	if err != nil || m.holds(digestOf(records)) || m.holds(string(body)) {
		return nil, batch{}, false
	}
	return body, records, true
}

func toJSON(request *Request) ([]byte, error) {
	switch request.Signal {
	case Logs:
		return convert(logsDecoder(request.Encoding), new(plog.JSONMarshaler).MarshalLogs, request.Body)
	case Traces:
		return convert(tracesDecoder(request.Encoding), new(ptrace.JSONMarshaler).MarshalTraces, request.Body)
	default:
		return convert(metricsDecoder(request.Encoding), new(pmetric.JSONMarshaler).MarshalMetrics, request.Body)
	}
}

func convert[T any](decode func([]byte) (T, error), encode func(T) ([]byte, error), body []byte) ([]byte, error) {
	data, err := decode(body)
	if err != nil {
		return nil, err
	}
	return encode(data)
}

// appendRedacted copies a part of an OTLP JSON body, given with the key above it.
func (m *matcher) appendRedacted(out []byte, key string, part gjson.Result) []byte {
	switch {
	case part.IsObject() && m.inTypedValue(part):
		return append(out, `{"stringValue":"`+withheld+`"}`...)
	case part.IsObject() || part.IsArray():
		out = append(out, part.Raw[0])
		start := len(out)
		for name, inner := range part.ForEach {
			if len(out) > start {
				out = append(out, ',')
			}
			if part.IsObject() {
				out, key = append(append(out, name.Raw...), ':'), name.Str
			}
			out = m.appendRedacted(out, key, inner)
		}
		return append(out, either[byte](part.IsObject(), '}', ']'))
	case !m.holds(part.String()) && !m.holds(part.Raw):
		return append(out, part.Raw...)
	case strings.HasSuffix(key, "Id"):
		return append(out, `""`...)
	case part.Type == gjson.Number || strings.HasSuffix(key, "UnixNano") || key == "asInt" || strings.HasSuffix(strings.ToLower(key), "count"):
		return append(out, '0')
	default:
		return append(out, `"`+withheld+`"`...)
	}
}

// inTypedValue reports a secret in an AnyValue whose type cannot hold the marker.
func (m *matcher) inTypedValue(value gjson.Result) bool {
	for kind, content := range value.ForEach {
		switch kind.Str {
		case "intValue", "doubleValue":
			return m.holds(content.String())
		case "bytesValue":
			data, _ := base64.StdEncoding.DecodeString(content.Str)
			return m.holds(string(data)) || m.holds(content.Str)
		case "arrayValue":
			var buffer []byte
			for _, number := range content.Get("values.#.intValue").ForEach {
				if n := number.Int(); n >= 0 && n <= 0xff {
					buffer = append(buffer, byte(n))
				}
			}
			return m.holds(string(buffer))
		}
	}
	return false
}
