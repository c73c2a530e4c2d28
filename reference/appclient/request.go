// Package appclient runs one turn of `codex app-server` in which the model can use
// the caller's tools and nothing else. The server gets a private home, a scrubbed
// environment and a supervisor, and is gone when [Run] returns. There is nothing
// to install but Codex.
package appclient

import (
	"cmp"
	"time"

	"github.com/peerproof/peerproof/reference/supervisor"
)

// Auth is how the server logs in.
type Auth string

const (
	// APIKey sends a key in account/login/start, and nowhere else.
	APIKey Auth = "apiKey"
	// Subscription lends the server a copy of the user's auth.json.
	Subscription Auth = "subscription"
)

// Limits on a call.
const (
	// MaxTools is the most tools that a request may declare.
	MaxTools = 128
	// MaxCalls is the most distinct tool calls in a turn.
	MaxCalls = 2000
	// MaxBlocks is the most blocks in a tool's result.
	MaxBlocks = 32
	// MaxTextLength is the most characters in a block of text.
	MaxTextLength = 1_000_000
	// MaxImageBytes is the largest image, which is 28,000,000 characters of base64.
	MaxImageBytes = 21_000_000
	// MaxGrace is the longest Grace or Drain.
	MaxGrace = 10 * time.Second
)

// maxLineBytes is the longest line from the server, which echoes images.
const maxLineBytes = 140_072_288

const defaultGrace = 2 * time.Second

// Request is one turn. Only Model and Prompt are required.
type Request struct {
	// Codex is a path, or a name to look up in the PATH of Env. It is "codex" if empty.
	Codex string
	// Env is the environment that the client treats as its own, as NAME=value. Nil means
	// that of this process. The server gets only a short list of its variables.
	Env []string
	// Auth is [APIKey] if empty.
	Auth Auth
	// APIKey is the OPENAI_API_KEY of Env if empty.
	APIKey string

	Model string
	// Instructions replace Codex's own, and DeveloperInstructions follow them.
	Instructions, DeveloperInstructions string
	Prompt                              string
	Images                              []Image
	Tools                               []Tool
	// CallLimit, if not zero, lowers [MaxCalls].
	CallLimit int

	// Grace is from SIGTERM to SIGKILL. Nil means 2 s.
	Grace *time.Duration
	// Drain is from the end of stdin to SIGTERM if this process dies. Nil means 1 s.
	Drain *time.Duration
	// OnReceipt is called once, after cleanup, whether the turn succeeded or not. It is
	// not called for a request that is refused, or cancelled, before Run begins work.
	OnReceipt func(Receipt) error
}

// Result is what a turn produced. When Run fails, only Usage is set.
type Result struct {
	// Output is the agent's last message.
	Output string
	Usage  Usage
}

// Usage is the server's last cumulative count of tokens, or zeros if it sent none.
type Usage struct {
	InputTokens           int64 `json:"inputTokens"`
	CachedInputTokens     int64 `json:"cachedInputTokens,omitzero"`
	CacheWriteInputTokens int64 `json:"cacheWriteInputTokens,omitzero"`
	OutputTokens          int64 `json:"outputTokens"`
	ReasoningOutputTokens int64 `json:"reasoningOutputTokens,omitzero"`
	TotalTokens           int64 `json:"totalTokens,omitzero"`
}

// Accounting says how far a receipt's usage can be trusted.
type Accounting string

const (
	// Partial usage is what the server reported, which may leave out failed requests.
	Partial Accounting = "partial"
	// Unknown means that the server reported no usage.
	Unknown Accounting = "unknown"
)

// Receipt is the record of a call, for billing.
type Receipt struct {
	// Source is always "codex-cli".
	Source     string     `json:"source"`
	Model      string     `json:"model"`
	Accounting Accounting `json:"accounting"`
	Usage      Usage      `json:"usage"`
}

func (r *Request) graces() supervisor.Graces {
	graces := supervisor.DefaultGraces()
	graces.Term = *cmp.Or(r.Grace, new(defaultGrace))
	graces.Drain = *cmp.Or(r.Drain, &graces.Drain)
	return graces
}

func (r *Request) validate() error {
	switch graces := r.graces(); {
	case r.Auth != APIKey && r.Auth != Subscription:
		return failf(RequestInvalid, "Auth must be %q or %q, not %q", APIKey, Subscription, r.Auth)
	case r.Model == "":
		return failf(RequestInvalid, "the request names no model")
	case r.Prompt == "" && len(r.Images) == 0:
		return failf(RequestInvalid, "the request has no prompt")
	case min(graces.Term, graces.Drain) < 0 || max(graces.Term, graces.Drain) > MaxGrace:
		return failf(RequestInvalid, "the grace and the drain must be from 0 to %v", MaxGrace)
	case r.CallLimit < 0 || r.CallLimit > MaxCalls:
		return failf(RequestInvalid, "the call limit must be from 0 to %d", MaxCalls)
	case r.Auth == APIKey && r.APIKey == "":
		return failf(APIKeyInvalid, "there is no API key; set OPENAI_API_KEY")
	}
	for i, image := range r.Images {
		if err := image.validate(); err != nil {
			return failf(RequestInvalid, "image %d: %v", i+1, err)
		}
	}
	return validateTools(r.Tools)
}
