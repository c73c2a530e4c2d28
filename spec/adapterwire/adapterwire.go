// Package adapterwire is the protocol by which the harness drives a client of
// `codex app-server`: one JSON object a line on the stdio of an adapter, and one call of
// the client for each adapter process.
package adapterwire

import (
	"encoding/json"
	"fmt"

	"github.com/peerproof/peerproof/spec/jsonrpc"
)

const (
	// Version is the version of the protocol.
	Version = 1
	// MaxLineBytes is the longest line in either direction.
	MaxLineBytes = 64 << 20
)

// Message is one of the structs of this package that has a Type.
type Message interface{ Type() string }

// Hello is the adapter's first line.
type Hello struct {
	Version  int      `json:"version"`
	Features []string `json:"features,omitzero"`
	// Marker begins the line on which the client's supervisor reports a failed spawn.
	Marker string `json:"marker,omitzero"`
}

// The ways to log in.
const (
	APIKey       = "apiKey"
	Subscription = "subscription"
)

// Run asks for the one call.
type Run struct {
	// Codex is the program's path. Without it, the client finds codex on the PATH of Env.
	Codex string `json:"codex,omitzero"`
	// Env is what the client is to treat as its environment. The key is OPENAI_API_KEY.
	Env          map[string]string `json:"env"`
	Auth         string            `json:"auth"`
	Model        string            `json:"model"`
	Instructions string            `json:"instructions"`
	Prompt       string            `json:"prompt"`
	// Images are data URLs.
	Images []string         `json:"images"`
	Tools  []ToolDefinition `json:"tools"`
	// TimeoutMs counts from now. If it is not positive, the deadline has passed.
	TimeoutMs int64 `json:"timeoutMs"`
	// GraceMs is the time from SIGTERM to SIGKILL, for a client that can be told.
	GraceMs int64 `json:"graceMs"`
	// FailUsage makes the callback that gets the usage receipt fail.
	FailUsage bool `json:"failUsage"`
}

// ToolDefinition declares a tool, which the harness itself plays.
type ToolDefinition struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	InputSchema json.RawMessage `json:"inputSchema"`
}

// Tool says that the client has started a tool. The adapter chooses the id.
type Tool struct {
	ID        int64           `json:"id"`
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments"`
}

// ToolResult is what a tool returns or, with Fatal, the token of the error that it throws.
type ToolResult struct {
	ID      int64   `json:"id"`
	Content []Block `json:"content,omitzero"`
	IsError bool    `json:"isError,omitzero"`
	Fatal   string  `json:"fatal,omitzero"`
}

// Block has the type "text" and a text, or the type "image" and a data URL.
type Block struct {
	Type string `json:"type"`
	Text string `json:"text,omitzero"`
	URL  string `json:"url,omitzero"`
}

// ToolAborted says that the client has told a running tool to stop.
type ToolAborted struct {
	ID int64 `json:"id"`
}

// Cancel cancels the call, with an error whose token is the reason.
type Cancel struct {
	Reason string `json:"reason"`
}

// Done says that the client's call has returned.
type Done struct {
	Output   string    `json:"output,omitzero"`
	Usage    Usage     `json:"usage,omitzero"`
	Receipts []Receipt `json:"receipts,omitzero"`
	Error    *Error    `json:"error,omitzero"`
}

// Usage counts tokens.
type Usage struct {
	InputTokens  int64 `json:"inputTokens,omitzero"`
	OutputTokens int64 `json:"outputTokens,omitzero"`
}

// Receipt is one call of the client's usage callback.
type Receipt struct {
	Source     string `json:"source,omitzero"`
	Accounting string `json:"accounting,omitzero"`
	Usage      Usage  `json:"usage,omitzero"`
}

// Error is how the call failed.
type Error struct {
	// Class is a name such as tool-denied, and Code the client's own.
	Class string `json:"class,omitzero"`
	Code  string `json:"code,omitzero"`
	// Token is set if the error is the very one that the adapter made for a token.
	Token string `json:"token,omitzero"`
	// Text is all that a user would be shown.
	Text string `json:"text,omitzero"`
}

// Type is "hello".
func (Hello) Type() string { return "hello" }

// Type is "run".
func (Run) Type() string { return "run" }

// Type is "tool".
func (Tool) Type() string { return "tool" }

// Type is "toolResult".
func (ToolResult) Type() string { return "toolResult" }

// Type is "toolAborted".
func (ToolAborted) Type() string { return "toolAborted" }

// Type is "cancel".
func (Cancel) Type() string { return "cancel" }

// Type is "done".
func (Done) Type() string { return "done" }

// Encode writes a message as a line, with its newline.
func Encode(message Message) ([]byte, error) {
	members, err := jsonrpc.Marshal(message)
	if err != nil {
		return nil, err
	}
	line := fmt.Appendf(nil, `{"type":%q`, message.Type())
	if len(members) > len("{}") {
		line = append(line, ',')
	}
	return append(append(line, members[1:]...), '\n'), nil
}

var decoders = map[string]func([]byte) (Message, error){
	"hello": decode[Hello], "run": decode[Run], "tool": decode[Tool], "toolResult": decode[ToolResult],
	"toolAborted": decode[ToolAborted], "cancel": decode[Cancel], "done": decode[Done],
}

// Decode reads a line. A message of an unknown type gives nil and no error, and unknown
// members are ignored, so that the protocol can grow.
func Decode(line []byte) (Message, error) {
	var head struct {
		Type string `json:"type"`
	}
	if err := jsonrpc.Decode(line, &head); err != nil || decoders[head.Type] == nil {
		return nil, err
	}
	return decoders[head.Type](line)
}

func decode[T Message](line []byte) (Message, error) {
	var message T
	if err := jsonrpc.Decode(line, &message); err != nil {
		return nil, fmt.Errorf("%s: %w", message.Type(), err)
	}
	return message, nil
}
