package appclient

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/peerproof/peerproof/reference/supervisor"
)

// Class is a kind of failure.
type Class string

// The classes of failure.
const (
	RuntimeUnsafe        Class = "runtime-unsafe"         // The server's config or account is not the one asked for.
	ToolDenied           Class = "tool-denied"            // The server tried an action that was not declared.
	OutputInvalid        Class = "output-invalid"         // The server broke the protocol, or a tool's result a limit.
	RuntimeUnavailable   Class = "runtime-unavailable"    // The server could not start, or broke a pipe.
	BinaryMissing        Class = "binary-missing"         // There is no such program.
	EarlyExit            Class = "early-exit"             // The server exited before the turn ended.
	BudgetExceeded       Class = "budget-exceeded"        // Too many calls or tokens.
	Timeout              Class = "timeout"                // The context's deadline passed.
	Cancelled            Class = "cancelled"              // The context was cancelled.
	RuntimeCleanupFailed Class = "runtime-cleanup-failed" // A process or file is left, or a login was not saved.
	APIKeyInvalid        Class = "api-key-invalid"
	PermissionDenied     Class = "permission-denied"
	ModelNotFound        Class = "model-not-found"
	QuotaExhausted       Class = "quota-exhausted"
	RateLimited          Class = "rate-limited"
	ServiceUnavailable   Class = "service-unavailable"
	RequestInvalid       Class = "request-invalid" // The request was refused, for any other reason.
)

// Error is a failure of the client's own finding. Errors that belong to the caller (a
// tool's, a context's cause, that of OnReceipt) are returned unchanged instead.
type Error struct {
	Class Class
	// Message is safe to show: it holds no key and none of the provider's text.
	Message string

	cause error
}

func failf(class Class, format string, args ...any) *Error {
	return &Error{Class: class, Message: fmt.Sprintf(format, args...)}
}

// Error is the message.
func (e *Error) Error() string { return e.Message }

// Unwrap gives [context.Canceled], [context.DeadlineExceeded] or [fs.ErrNotExist]
// for the classes that mean them.
func (e *Error) Unwrap() error { return e.cause }

// Retryable reports whether the same request may succeed later.
func (e *Error) Retryable() bool { return e.Class == RateLimited || e.Class == ServiceUnavailable }

// Code is the class as a constant, such as AGENT_TOOL_DENIED. [BinaryMissing] and
// [EarlyExit] have that of [RuntimeUnavailable], and [Timeout] that of [BudgetExceeded].
func (e *Error) Code() string {
	class := e.Class
	switch class {
	case BinaryMissing, EarlyExit:
		class = RuntimeUnavailable
	case Timeout:
		class = BudgetExceeded
	}
	return "AGENT_" + strings.ToUpper(strings.ReplaceAll(string(class), "-", "_"))
}

// interruption explains a context that is done.
func interruption(ctx context.Context) error {
	//nolint:errorlint // A reason that wraps one of these is still the caller's.
	switch cause := context.Cause(ctx); cause {
	case context.DeadlineExceeded:
		return &Error{Class: Timeout, Message: "the deadline passed before the turn ended", cause: cause}
	case context.Canceled:
		return &Error{Class: Cancelled, Message: "the turn was cancelled", cause: cause}
	default:
		return cause
	}
}

func startFailure(err error) *Error {
	failure := failf(RuntimeUnavailable, "cannot start Codex: %v", err)
	if spawn, ok := errors.AsType[*supervisor.SpawnError](err); ok && spawn.Code == "ENOENT" {
		failure.Class, failure.cause = BinaryMissing, fs.ErrNotExist
	}
	return failure
}

func exitFailure(exit supervisor.Exit, secrets []string) *Error {
	if spawn := exit.SpawnError(); spawn != nil {
		// The server can forge a report, so its message is no safer than other stderr.
		spawn.Message = supervisor.Exit{Stderr: spawn.Message}.Excerpt(secrets...)
		return startFailure(spawn)
	}
	failure := failf(EarlyExit, "Codex %v before the turn ended", exit)
	if excerpt := exit.Excerpt(secrets...); excerpt != "" {
		failure.Message += ": " + excerpt
	}
	return failure
}
