// Package engine runs scripts on QuickJS, each in a worker process. A script can
// swallow the engine's interrupt, so killing its process is the only sure way to
// stop it; that also confines a crash to one cell.
package engine

import "github.com/peerproof/peerproof/spec/codewire"

// Job is a script to run.
type Job struct {
	Source    string
	Tools     []Tool
	HeapBytes uint64
}

// Tool is what a script sees of a tool.
type Tool struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	Signature   string `json:"signature,omitempty"`
}

// Kind says what a message is.
type Kind int

// What a worker sends.
const (
	ready  Kind = iota + 1
	Output      // Item
	Yield
	Notify // Text
	Call   // ID, Tool, and the input in Text if there is one
	Store  // Key, Text
	Load   // Key
	Idle   // ID counts the answers taken so far; Timers
	Done   // Failed, Text, Spent
)

// What a worker is sent.
const (
	start  Kind = iota + 100 // Job
	Answer                   // ID, Failed, Text, MCP
	Loaded                   // Text, which is empty if nothing is stored
)

// Message goes either way between a worker and its host.
type Message struct {
	Kind      Kind
	Job       *Job
	Item      codewire.Item
	ID, Tool  int
	Key, Text string
	Failed    bool
	MCP       bool
	// Timers means that the script will wake by itself.
	Timers bool
	// Spent means that the worker takes no other job.
	Spent bool
}
