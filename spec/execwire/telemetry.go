package execwire

// Log events. The name is the value of the attribute event.name.
const (
	EventProcessStart   = "codex.exec_server.process_start"
	EventProcessExit    = "codex.exec_server.process_exit"
	EventSpawnFailed    = "codex.exec_server.process_spawn_failed"
	EventSandboxDenied  = "codex.exec_server.sandbox_denied"
	EventPolicyDecision = "codex.network_proxy.policy_decision"
)

// SpanProcess covers a process's life. A request's span has its method's name.
const SpanProcess = "codex.exec_server.process"

// Attributes of the log events.
const (
	AttrEventName            = "event.name"
	AttrLaunchTraceID        = "launch.trace_id"
	AttrLaunchSpanID         = "launch.span_id"
	AttrConversationID       = "conversation.id"
	AttrToolCallID           = "tool.call_id"
	AttrEnvironmentID        = "executor.environment_id"
	AttrRegistrationID       = "executor.registration_id"
	AttrSandboxType          = "sandbox.type"
	AttrReason               = "reason"
	AttrExitCode             = "process.exit_code"
	AttrTerminationRequested = "process.termination_requested"
)
