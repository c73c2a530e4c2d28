// Package codewire is the code-mode protocol as one Go interface. A host runs
// JavaScript cells, grouped in sessions, and a cell calls back to its delegate for
// tools. Packages codepb and framed hold the two forms that this takes on a wire.
package codewire

import (
	"context"
	"encoding/json"
	"time"
)

// MaxMessageBytes is the longest message of either wire, in either direction.
const MaxMessageBytes = 64 << 20

// Host opens sessions.
type Host interface {
	// Open starts a session. The context bounds only the opening.
	Open(ctx context.Context, options SessionOptions) (Session, error)
}

// SessionOptions are the limits of a session. Zero leaves each to the host.
type SessionOptions struct {
	// MaxYieldTime caps the yield time of every observation.
	MaxYieldTime time.Duration
	// MaxHeapBytes caps the memory of each cell.
	MaxHeapBytes uint64
	// MaxPendingCalls caps the session's unanswered tool calls.
	MaxPendingCalls uint64
	// Truncate makes the host cut each outcome down to its MaxOutputTokens.
	Truncate bool
}

// Session is a group of cells that share stored values. Its methods are safe for
// concurrent use.
//
// A cell has at most one observer: an Execute that has no outcome yet, or a Wait. A
// script that fails is an [Outcome], never an error.
type Session interface {
	// Execute starts a cell. The context also covers the first outcome: if it ends
	// before that, the cell is given up.
	Execute(ctx context.Context, request ExecuteRequest, delegate Delegate) (Execution, error)
	// Wait observes a cell again. If the context ends, the cell lives on and no
	// output is lost.
	Wait(ctx context.Context, request WaitRequest) (Outcome, error)
	// Terminate stops a cell and cancels its callbacks. If the cell has already
	// finished, it returns that result instead.
	Terminate(ctx context.Context, request TerminateRequest) (Outcome, error)
	// Shutdown terminates every cell and ends the session.
	Shutdown(ctx context.Context) error

	// ExecuteToPending starts a cell and observes it, with no yield time, until it
	// ends or can do nothing but wait. No wire has it: a client returns
	// [errors.ErrUnsupported].
	ExecuteToPending(ctx context.Context, request ExecuteRequest, delegate Delegate) (Outcome, error)
	// WaitToPending observes a cell again in the same way. While an answer is on its
	// way to the cell, it may report the same pending calls once more.
	WaitToPending(ctx context.Context, cellID string) (Outcome, error)
}

// Delegate receives the callbacks of one cell. The session cancels the context of a
// callback that it no longer needs.
type Delegate interface {
	// InvokeTool answers a tool call. An error's text rejects the script's promise.
	InvokeTool(ctx context.Context, call ToolCall) (ToolResult, error)
	// Notify passes on the text of notify(). Except over gRPC, the cell does not
	// complete until it returns.
	Notify(ctx context.Context, notification Notification) error
	// CellClosed is the last callback. It comes once the cell's result is collected.
	CellClosed(cellID string)
}

// ExecuteRequest is a cell to run.
type ExecuteRequest struct {
	// CallID is the model's call, which notifications repeat.
	CallID string
	// Source is an ES module.
	Source string
	Tools  []Tool
	// YieldTime bounds the first observation. Nil means 10 s.
	YieldTime *time.Duration
	// MaxOutputTokens is the budget if the session truncates. Nil means 10,000.
	MaxOutputTokens *uint64
	// Yield, when closed, ends the observation early.
	Yield <-chan struct{}
}

// Execution is a cell that has started.
type Execution struct {
	CellID string
	// Outcome waits for the end of the first observation. Call it once.
	Outcome func() (Outcome, error)
}

// WaitRequest is another observation of a cell.
type WaitRequest struct {
	CellID string
	// YieldTime bounds the observation. Zero yields at once.
	YieldTime time.Duration
	// MaxOutputTokens is the budget if the session truncates. Nil means 10,000.
	MaxOutputTokens *uint64
	// Yield, when closed, ends the observation early.
	Yield <-chan struct{}
}

// TerminateRequest names a cell to stop.
type TerminateRequest struct {
	CellID string
	// MaxOutputTokens is the budget if the session truncates. Nil means 10,000.
	MaxOutputTokens *uint64
}

// ToolKind says what a tool takes.
type ToolKind string

// The kinds of tool.
const (
	Function ToolKind = "function" // a JSON object
	Freeform ToolKind = "freeform" // a string
)

// ToolName is how the client knows a tool.
type ToolName struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace,omitzero"`
}

// Tool is a tool that a cell may call. Its JSON is that of the framed wire.
type Tool struct {
	// Name is the property of the script's tools object, once made an identifier.
	Name         string          `json:"name"`
	ToolName     ToolName        `json:"tool_name"`
	Description  string          `json:"description"`
	Kind         ToolKind        `json:"kind"`
	InputSchema  json.RawMessage `json:"input_schema,omitzero"`
	OutputSchema json.RawMessage `json:"output_schema,omitzero"`
	// Signature is shown in ALL_TOOLS. Only gRPC carries it.
	Signature string `json:"-"`
}

// ToolCall is one call of a tool. Its JSON is that of the framed wire.
type ToolCall struct {
	CellID string `json:"cell_id"`
	// ID is tool-1, tool-2 and so on, within the cell.
	ID   string   `json:"runtime_tool_call_id"`
	Tool ToolName `json:"tool_name"`
	Kind ToolKind `json:"tool_kind"`
	// Input is nil if the script gave no argument.
	Input json.RawMessage `json:"input"`
}

// ToolResult is a tool's answer.
type ToolResult struct {
	// Output is any JSON value. Nil stands for null.
	Output json.RawMessage
	// MCP marks an MCP result, whose content text() leaves out if it only repeats
	// structuredContent. The framed wire does not carry it.
	MCP bool
}

// Notification is one call of notify().
type Notification struct {
	CallID string `json:"callId"`
	CellID string `json:"cellId"`
	Text   string `json:"text"`
}
