package framed

import (
	"encoding/json"

	"github.com/peerproof/peerproof/spec/codewire"
)

// Version is the only version of the protocol.
const Version = 1

// The capabilities that a client may ask for.
const (
	CapabilityLimits = "session-cell-execution-resource-limits"
	CapabilityYield  = "yield-observation"
)

// The types of a [Message] to the host.
const (
	TypeHello            = "connection/hello"
	TypeRequest          = "operation/request"
	TypeCancel           = "operation/cancel"
	TypeYield            = "operation/yield"
	TypeDelegateResponse = "delegate/response"
)

// The types of a [Message] to the client.
const (
	TypeReady           = "connection/ready"
	TypeRejected        = "connection/rejected"
	TypeResponse        = "operation/response"
	TypeInitialResponse = "execute/initialResponse"
	TypeDelegateRequest = "delegate/request"
	TypeDelegateCancel  = "delegate/cancel"
	TypeCellClosed      = "cell/closed"
)

// Message is any frame. Its type says which fields it has.
type Message struct {
	Type string `json:"type"`
	// ID belongs to an operation, or to a delegate request. Each side numbers its own.
	ID        *int64   `json:"id,omitzero"`
	SessionID string   `json:"sessionId,omitzero"`
	CellID    string   `json:"cellId,omitzero"`
	Request   *Request `json:"request,omitzero"`
	Result    *Result  `json:"result,omitzero"`

	SupportedVersions    []int      `json:"supportedVersions,omitzero"`
	RequiredCapabilities []string   `json:"requiredCapabilities,omitzero"`
	OptionalCapabilities []string   `json:"optionalCapabilities,omitzero"`
	SelectedVersion      int        `json:"selectedVersion,omitzero"`
	Capabilities         []string   `json:"capabilities,omitzero"`
	Reason               *Rejection `json:"reason,omitzero"`
}

// The types of a [Rejection].
const (
	NoCompatibleVersion       = "noCompatibleVersion"
	MissingRequiredCapability = "missingRequiredCapability"
)

// Rejection says why a host will not talk.
type Rejection struct {
	Type              string `json:"type"`
	SupportedVersions []int  `json:"supportedVersions,omitzero"`
	Capability        string `json:"capability,omitzero"`
}

// The methods of an operation's [Request].
const (
	MethodOpen      = "session/open"
	MethodExecute   = "session/execute"
	MethodWait      = "session/wait"
	MethodTerminate = "session/terminate"
	MethodShutdown  = "session/shutdown"
)

// The types of a delegate's [Request].
const (
	InvokeTool       = "tool/invoke"
	SendNotification = "notification/send"
)

// Request is an operation, which has a method, or a callback, which has a type.
type Request struct {
	Method    string     `json:"method,omitzero"`
	SessionID string     `json:"sessionId,omitzero"`
	Limits    *Limits    `json:"cellExecutionLimits,omitzero"`
	Arguments *Arguments `json:"request,omitzero"`
	CellID    string     `json:"cellId,omitzero"`

	Type       string             `json:"type,omitzero"`
	Invocation *codewire.ToolCall `json:"invocation,omitzero"`
	CallID     *string            `json:"callId,omitzero"`
	Text       string             `json:"text,omitzero"`
}

// Limits are those of a session. They need [CapabilityLimits].
type Limits struct {
	MaxYieldMillis uint64 `json:"maxYieldTimeMs,omitzero"`
	MaxHeapBytes   uint64 `json:"maxHeapSizeBytes,omitzero"`
}

// Arguments are those of an execute or of a wait.
type Arguments struct {
	CallID          *string         `json:"tool_call_id,omitzero"`
	Tools           []codewire.Tool `json:"enabled_tools,omitzero"`
	Source          *string         `json:"source,omitzero"`
	CellID          string          `json:"cell_id,omitzero"`
	YieldMillis     *uint64         `json:"yield_time_ms,omitzero"`
	MaxOutputTokens *uint64         `json:"max_output_tokens,omitzero"`
}

// The statuses of a [Result].
const (
	StatusOK    = "ok"
	StatusError = "error"
)

// Result answers an operation or a callback.
type Result struct {
	Status  string  `json:"status"`
	Value   *Value  `json:"value,omitzero"`
	Message *string `json:"message,omitzero"`
}

// NewResult is the error's text or, with no error, the value.
func NewResult(value Value, err error) *Result {
	if err != nil {
		return &Result{Status: StatusError, Message: new(err.Error())}
	}
	return &Result{Status: StatusOK, Value: &value}
}

// The types of a [Value].
const (
	SessionReady          = "session/ready"
	SessionClosed         = "session/closed"
	ExecutionStarted      = "execution/started"
	WaitCompleted         = "wait/completed"
	ToolResult            = "tool/result"
	NotificationDelivered = "notification/delivered"
)

// Value is a result's content. That of an initial response has no type, and is an [Outcome].
type Value struct {
	Type      string          `json:"type,omitzero"`
	SessionID string          `json:"sessionId,omitzero"`
	CellID    string          `json:"cellId,omitzero"`
	Waited    *WaitOutcome    `json:"outcome,omitzero"`
	Output    json.RawMessage `json:"result,omitzero"`
	Outcome
}
