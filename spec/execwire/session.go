// Package execwire holds the messages of the exec server protocol. They travel
// in the envelope of package jsonrpc, whose Decode enforces the required fields.
package execwire

// Methods of the handshake and the environment.
const (
	MethodInitialize        = "initialize"
	MethodInitialized       = "initialized"
	MethodEnvironmentInfo   = "environment/info"
	MethodEnvironmentStatus = "environment/status"
)

// CodeSessionAttached refuses the resume of a session that still has a connection.
const CodeSessionAttached = -32010

// InitializeParams opens a session, or resumes one.
type InitializeParams struct {
	ClientName      string  `json:"clientName"`
	ResumeSessionID *string `json:"resumeSessionId"`
}

// InitializeResult names the session.
type InitializeResult struct {
	SessionID       string           `json:"sessionId"`
	EnvironmentInfo *EnvironmentInfo `json:"environmentInfo,omitzero"`
}

// EnvironmentInfo describes the machine that the server runs on.
type EnvironmentInfo struct {
	Shell                Shell     `json:"shell"`
	ExecutorVersion      string    `json:"executorVersion,omitzero"`
	Cwd                  FileURI   `json:"cwd,omitzero"`
	UserHomeDir          FileURI   `json:"userHomeDir,omitzero"`
	PlatformOS           string    `json:"platformOs,omitzero"`
	TemporaryDirectories []FileURI `json:"temporaryDirectories,omitzero"`
	TempDir              FileURI   `json:"tempDir,omitzero"`
	// Capabilities that are absent count as false.
	Capabilities map[string]bool `json:"capabilities,omitzero"`
}

// Shell is the shell that a client should run its commands in.
type Shell struct {
	Name string `json:"name"`
	Path string `json:"path"`
}

// EnvironmentStatus is the result of environment/status.
type EnvironmentStatus struct {
	Status string `json:"status"`
}
