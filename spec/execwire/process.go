package execwire

import "encoding/json"

// Methods and notifications about processes.
const (
	MethodStart     = "process/start"
	MethodRead      = "process/read"
	MethodWrite     = "process/write"
	MethodSignal    = "process/signal"
	MethodTerminate = "process/terminate"

	NotifyOutput = "process/output"
	NotifyExited = "process/exited"
	NotifyClosed = "process/closed"
)

// StartParams describes a process to start.
type StartParams struct {
	ProcessID string   `json:"processId"`
	Argv      []string `json:"argv"`
	Cwd       FileURI  `json:"cwd"`
	// Env is the whole environment, unless EnvPolicy is set.
	Env       map[string]string `json:"env"`
	TTY       bool              `json:"tty"`
	PipeStdin bool              `json:"pipeStdin,omitzero"`
	Arg0      *string           `json:"arg0,omitzero"`
	EnvPolicy *EnvPolicy        `json:"envPolicy,omitzero"`
	Metadata  *Metadata         `json:"metadata,omitzero"`

	Sandbox               *Sandbox        `json:"sandbox,omitzero"`
	NetworkProxy          *NetworkProxy   `json:"networkProxy,omitzero"`
	ManagedNetwork        json.RawMessage `json:"managedNetwork,omitzero"`
	EnforceManagedNetwork bool            `json:"enforceManagedNetwork,omitzero"`
}

// Inherit says which of the server's variables a child starts from.
type Inherit string

// The values of [Inherit].
const (
	InheritAll  Inherit = "all"
	InheritCore Inherit = "core"
	InheritNone Inherit = "none"
)

// EnvPolicy builds a child's environment from the server's. Its fields apply in
// order. Patterns are globs that ignore case.
type EnvPolicy struct {
	Inherit               Inherit           `json:"inherit"`
	IgnoreDefaultExcludes bool              `json:"ignoreDefaultExcludes"`
	Exclude               []string          `json:"exclude"`
	Set                   map[string]string `json:"set"`
	IncludeOnly           []string          `json:"includeOnly"`
}

// Metadata ties a process to the conversation and tool call that caused it.
type Metadata struct {
	ThreadID   *string `json:"threadId,omitzero"`
	ToolCallID *string `json:"toolCallId,omitzero"`
}

// SandboxNone is the sandbox type of a process that has no sandbox.
const SandboxNone = "none"

// StartResult confirms a start.
type StartResult struct {
	ProcessID   string `json:"processId"`
	SandboxType string `json:"sandboxType,omitzero"`
}

// SpawnFailure is the data of the error for a process that could not start.
type SpawnFailure struct {
	Kind string `json:"kind"`
}

// The kinds of [SpawnFailure].
const (
	SpawnNotFound         = "spawnNotFound"
	SpawnPermissionDenied = "spawnPermissionDenied"
	SpawnFailed           = "spawnFailed"
)

// Stream names where output came from.
type Stream string

// The streams.
const (
	Stdout Stream = "stdout"
	Stderr Stream = "stderr"
	PTY    Stream = "pty"
)

// Chunk is one piece of output. Seq also numbers the exit and the close.
type Chunk struct {
	Seq    uint64 `json:"seq"`
	Stream Stream `json:"stream"`
	Data   []byte `json:"chunk"`
}

// Output is the params of process/output.
type Output struct {
	ProcessID string `json:"processId"`
	Chunk
}

// Exited is the params of process/exited. Output may still follow.
type Exited struct {
	ProcessID     string `json:"processId"`
	Seq           uint64 `json:"seq"`
	ExitCode      int    `json:"exitCode"`
	SandboxDenied *bool  `json:"sandboxDenied,omitzero"`
}

// Closed is the params of process/closed, the last notification of a process.
type Closed struct {
	ProcessID string `json:"processId"`
	Seq       uint64 `json:"seq"`
}

// ReadParams asks for retained output.
type ReadParams struct {
	ProcessID string  `json:"processId"`
	AfterSeq  uint64  `json:"afterSeq,omitzero"`
	MaxBytes  *uint64 `json:"maxBytes,omitzero"`
	WaitMs    uint64  `json:"waitMs,omitzero"`
}

// ReadResult is retained output and the state of the process. Closed can be true
// while chunks are still unread.
type ReadResult struct {
	Chunks        []Chunk `json:"chunks"`
	NextSeq       uint64  `json:"nextSeq"`
	Exited        bool    `json:"exited"`
	ExitCode      *int    `json:"exitCode"`
	Closed        bool    `json:"closed"`
	Failure       *string `json:"failure"`
	SandboxDenied *bool   `json:"sandboxDenied,omitzero"`
}

// WriteParams is input for a process. A repeated WriteID is not written again.
type WriteParams struct {
	ProcessID string `json:"processId"`
	Data      []byte `json:"chunk"`
	WriteID   string `json:"writeId"`
}

// WriteResult says what became of a write.
type WriteResult struct {
	Status string `json:"status"`
}

// The statuses of [WriteResult]. Accepted means queued, not read.
const (
	WriteAccepted       = "accepted"
	WriteUnknownProcess = "unknownProcess"
	WriteStdinClosed    = "stdinClosed"
)

// SignalInterrupt stands for SIGINT, and is the only signal.
const SignalInterrupt = "interrupt"

// SignalParams asks for a signal to a process's group.
type SignalParams struct {
	ProcessID string `json:"processId"`
	Signal    string `json:"signal"`
}

// TerminateParams asks for a process's group to be killed.
type TerminateParams struct {
	ProcessID string `json:"processId"`
}

// TerminateResult says whether the process was still running.
type TerminateResult struct {
	Running bool `json:"running"`
}
