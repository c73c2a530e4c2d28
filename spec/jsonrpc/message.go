// Package jsonrpc is the dialect of JSON-RPC that Codex's programs speak: no
// "jsonrpc" member, no batches, and an optional trace context on requests.
package jsonrpc

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Error codes that every Codex protocol uses.
const (
	CodeInvalidRequest = -32600
	CodeMethodNotFound = -32601
	CodeInvalidParams  = -32602
	CodeInternal       = -32603
)

// ID is a request id, a string or a signed 64-bit integer, in canonical JSON.
// The empty ID means that the message has none.
type ID string

// IntID makes an integer id.
func IntID(n int64) ID { return ID(strconv.FormatInt(n, 10)) }

// StringID makes a string id.
func StringID(s string) ID {
	// The only error is invalid UTF-8, which AppendQuote has then replaced.
	quoted, _ := jsontext.AppendQuote(nil, s)
	return ID(quoted)
}

// MarshalJSON writes the id.
func (id ID) MarshalJSON() ([]byte, error) { return []byte(id), nil }

// UnmarshalJSON reads an id, and refuses null, fractions and larger integers.
func (id *ID) UnmarshalJSON(data []byte) error {
	if text, err := jsontext.AppendUnquote(nil, data); err == nil {
		*id = StringID(string(text))
		return nil
	}
	n, err := strconv.ParseInt(string(data), 10, 64)
	if err != nil {
		return errors.New("an id must be a string or a signed 64-bit integer")
	}
	*id = IntID(n)
	return nil
}

// Trace is the W3C trace context of a request.
type Trace struct {
	Parent string `json:"traceparent,omitzero"`
	State  string `json:"tracestate,omitzero"`
}

// Error is the error member of a reply.
type Error struct {
	Code    int64           `json:"code"`
	Message string          `json:"message"`
	Data    json.RawMessage `json:"data,omitzero"`
}

// Errorf makes an Error with a formatted message.
func Errorf(code int64, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Error gives the code and the message.
func (e *Error) Error() string { return fmt.Sprintf("error %d %q", e.Code, e.Message) }

// Message is a request, a notification or a reply.
type Message struct {
	ID     ID              `json:"id,omitzero"`
	Method string          `json:"method,omitzero"`
	Params json.RawMessage `json:"params,omitzero"`
	Trace  *Trace          `json:"trace,omitzero"`
	Result json.RawMessage `json:"result,omitzero"`
	Error  *Error          `json:"error,omitzero"`
}

// IsReply reports whether the message is a result or an error.
func (m Message) IsReply() bool { return m.Result != nil || m.Error != nil }

// IsRequest reports whether the message expects a reply.
func (m Message) IsRequest() bool { return m.ID != "" && !m.IsReply() }

// IsNotification reports whether the message has no id.
func (m Message) IsNotification() bool { return m.ID == "" }

// Marshal encodes a message, params or a result as one line of compact JSON,
// without the newline. Nil slices and maps become [] and {}, and invalid UTF-8
// in a string becomes U+FFFD.
func Marshal(value any) ([]byte, error) {
	return jsonv2.Marshal(value, jsonv2.Deterministic(true), jsontext.AllowInvalidUTF8(true))
}

// Parse decodes one message. Names are case-sensitive, unknown members are
// ignored, and input past [MaxDepth] or [MaxValues] is refused.
func Parse(data []byte) (Message, error) {
	if err := checkLimits(data); err != nil {
		return Message{}, err
	}
	members, err := objectMembers(data)
	if err != nil {
		return Message{}, err
	}
	var message Message
	if id, present := members["id"]; present {
		if err := message.ID.UnmarshalJSON(id); err != nil {
			return Message{}, err
		}
	}
	if method, present := members["method"]; present {
		message.Params = json.RawMessage(members["params"])
		return message, errors.Join(
			decodeMember("method", method, &message.Method),
			decodeMember("trace", members["trace"], &message.Trace))
	}
	if err := decodeMember("error", members["error"], &message.Error); err != nil {
		return Message{}, err
	}
	message.Result = json.RawMessage(members["result"])
	if message.Error != nil && bytes.Equal(message.Result, []byte("null")) {
		message.Result = nil
	}
	if message.ID == "" || (message.Result == nil) == (message.Error == nil) {
		return Message{}, errors.New("a message needs a method, or an id with either a result or an error")
	}
	return message, nil
}

func decodeMember(name string, data []byte, into any) error {
	if err := Decode(data, into); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}
