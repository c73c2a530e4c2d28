package appclient

import (
	"encoding/json"
	"slices"

	"github.com/peerproof/peerproof/spec/jsonrpc"
)

// allowedItems are the item types that involve no tool of Codex's own.
var allowedItems = []string{"userMessage", "agentMessage", "reasoning", "contextCompaction", "dynamicToolCall"}

// turn is what the server has said of ours so far.
type turn struct {
	threadID, id         string
	requested, completed bool
	usage                *Usage
	// output is the text of the agent's message outputID.
	output   []byte
	outputID string
}

// bind holds the server to the first turn id that it used, which may come in an event
// before the answer to turn/start.
func (t *turn) bind(id string) error {
	switch {
	case id == "":
		return failf(OutputInvalid, "Codex sent a message with no turn id")
	case t.id != "" && id != t.id:
		return failf(OutputInvalid, "Codex changed the turn's id")
	}
	t.id = id
	return nil
}

func (t *turn) started(event turnEvent) error { return t.bind(event.Turn.ID) }

func (s *session) notice(method string, params json.RawMessage) error {
	var handle func() error
	switch method {
	case "turn/started":
		handle = func() error { return decodeAnd(s.turn.started, method, params) }
	case "turn/completed":
		handle = func() error { return decodeAnd(s.turnCompleted, method, params) }
	case "item/started":
		handle = func() error { return decodeAnd(s.itemStarted, method, params) }
	case "item/completed":
		handle = func() error { return decodeAnd(s.itemCompleted, method, params) }
	case "item/agentMessage/delta":
		handle = func() error { return decodeAnd(s.turn.appendText, method, params) }
	case "thread/tokenUsage/updated":
		handle = func() error { return decodeAnd(s.turn.count, method, params) }
	case "error":
		handle = func() error { return decodeAnd(providerFailed, method, params) }
	default:
		return nil
	}
	var about scope
	switch err := jsonrpc.Decode(params, &about); {
	case err != nil || (about.ThreadID == "" && method != "error"):
		return failf(OutputInvalid, "Codex sent %s without valid thread and turn ids", method)
	case about.ThreadID != "" && about.ThreadID != s.turn.threadID:
		return nil
	case about.TurnID != "":
		if err := s.turn.bind(about.TurnID); err != nil {
			return err
		}
	}
	return handle()
}

func providerFailed(event errorEvent) error {
	if event.WillRetry {
		return nil
	}
	return event.Error.classify()
}

func (s *session) checkItem(item item) error {
	if !slices.Contains(allowedItems, item.Type) {
		return failf(ToolDenied, "Codex began an action that was not declared: %s", s.quote(item.Type))
	}
	return nil
}

func (s *session) itemStarted(event itemEvent) error {
	if s.turn.completed {
		return failf(ToolDenied, "Codex began %s after the turn had completed", s.quote(event.Item.Type))
	}
	return s.checkItem(event.Item)
}

func (s *session) itemCompleted(event itemEvent) error {
	if event.Item.Type == "agentMessage" && !s.turn.completed {
		s.turn.outputID, s.turn.output = event.Item.ID, []byte(event.Item.Text)
	}
	return s.checkItem(event.Item)
}

// appendText matters only if the message's completion, which has all its text, never comes.
func (t *turn) appendText(event deltaEvent) error {
	if t.completed {
		return nil
	}
	if event.ItemID != t.outputID {
		t.outputID, t.output = event.ItemID, nil
	}
	if t.output = append(t.output, event.Delta...); len(t.output) > maxLineBytes {
		return failf(OutputInvalid, "Codex sent a message of more than %d bytes", maxLineBytes)
	}
	return nil
}

func (t *turn) count(event usageEvent) error {
	u := event.TokenUsage.Total
	switch {
	case min(u.InputTokens, u.CachedInputTokens, u.CacheWriteInputTokens, u.OutputTokens, u.ReasoningOutputTokens, u.TotalTokens) < 0:
		return failf(OutputInvalid, "Codex reported a negative count of tokens")
	case u.CachedInputTokens > u.InputTokens:
		return failf(OutputInvalid, "Codex reported more cached tokens than input tokens")
	}
	t.usage = &u
	return nil
}

func (s *session) turnCompleted(event turnEvent) error {
	if err := s.turn.bind(event.Turn.ID); err != nil {
		return err
	}
	switch status := event.Turn.Status; {
	case !s.turn.requested:
		return failf(OutputInvalid, "Codex completed a turn before one was started")
	case status == "failed":
		return event.Turn.Error.classify()
	case status == "interrupted":
		return failf(RequestInvalid, "Codex interrupted the turn")
	case status != "completed":
		return failf(OutputInvalid, "Codex ended the turn with the status %s", s.quote(status))
	case s.calls.unanswered > 0:
		return failf(OutputInvalid, "Codex completed the turn while a tool call was unanswered")
	}
	for _, item := range event.Turn.Items {
		if err := s.itemCompleted(itemEvent{item}); err != nil {
			return err
		}
	}
	s.turn.completed = true
	return nil
}
