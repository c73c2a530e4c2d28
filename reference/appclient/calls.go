package appclient

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"runtime/debug"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/peerproof/peerproof/spec/jsonrpc"
)

// calls are the turn's tool calls.
type calls struct {
	byID map[string]*toolCall
	// admitted have yet to start.
	admitted   []*toolCall
	unanswered int
	finished   chan outcome
}

type toolCall struct {
	tool *Tool
	// canonical is the arguments with no regard to spacing or the order of keys.
	arguments, canonical jsontext.Value
	// waiting are the requests to answer when the tool returns.
	waiting []jsonrpc.ID
	answer  json.RawMessage
}

type outcome struct {
	call   *toolCall
	answer json.RawMessage
	err    error
}

// admit judges a request from the server. A call that passes starts with startCalls.
func (s *session) admit(request jsonrpc.Message) error {
	if request.Method != "item/tool/call" {
		return failf(ToolDenied, "Codex asked for something other than a declared tool: %s", s.quote(request.Method))
	}
	var params toolCallParams
	if err := jsonrpc.Decode(request.Params, &params); err != nil {
		return failf(ToolDenied, "Codex sent an invalid tool call: %v", err)
	}
	tool, err := s.permit(params)
	if err != nil {
		return err
	}
	call := &toolCall{tool: tool, arguments: jsontext.Value(params.Arguments), canonical: bytes.Clone(params.Arguments)}
	_ = call.canonical.Canonicalize(jsontext.CanonicalizeRawInts(false)) // Parse has validated it.

	switch first, limit := s.calls.byID[params.CallID], cmp.Or(s.request.CallLimit, MaxCalls); {
	case first == nil && len(s.calls.byID) >= limit:
		return failf(BudgetExceeded, "the turn made more than %d tool calls", limit)
	case first == nil:
		s.calls.add(params.CallID, call)
	case first.tool != tool || !bytes.Equal(first.canonical, call.canonical):
		return failf(OutputInvalid, "Codex reused a call's id for another tool or other arguments")
	case first.answer != nil:
		return s.link.send(jsonrpc.Message{ID: request.ID, Result: first.answer})
	case len(first.waiting) >= MaxCalls:
		return failf(BudgetExceeded, "Codex repeated a running call more than %d times", MaxCalls)
	default:
		call = first
	}
	call.waiting = append(call.waiting, request.ID)
	return nil
}

func (s *session) permit(params toolCallParams) (*Tool, error) {
	declared := slices.IndexFunc(s.request.Tools, func(tool Tool) bool { return tool.Name == params.Tool })
	var reason string
	switch {
	case !s.turn.requested:
		reason = "before the turn began"
	case s.turn.completed:
		reason = "after the turn had completed"
	case params.ThreadID != s.turn.threadID:
		reason = "from another thread"
	case declared < 0:
		reason = "although it was not declared"
	case params.Namespace != nil:
		reason = "in a namespace"
	case params.CallID == "":
		reason = "with no call id"
	case jsontext.Value(params.Arguments).Kind() != '{':
		reason = "with arguments that are not an object"
	default:
		return &s.request.Tools[declared], s.turn.bind(params.TurnID)
	}
	return nil, failf(ToolDenied, "Codex called the tool %s %s", s.quote(params.Tool), reason)
}

func (c *calls) add(id string, call *toolCall) {
	if c.byID == nil {
		// With room for every call, a tool that outlives the session never blocks.
		c.byID, c.finished = map[string]*toolCall{}, make(chan outcome, MaxCalls)
	}
	c.byID[id] = call
	c.admitted = append(c.admitted, call)
	c.unanswered++
}

func (s *session) startCalls(ctx context.Context) {
	for _, call := range s.calls.admitted {
		go s.runTool(ctx, call)
	}
	s.calls.admitted = nil
}

// runTool turns a panic into an error, or it would leave the private folder behind.
func (s *session) runTool(ctx context.Context, call *toolCall) {
	done := outcome{call: call, err: fmt.Errorf("the tool %q ended its goroutine", call.tool.Name)}
	defer func() {
		if panicked := recover(); panicked != nil {
			done.err = fmt.Errorf("the tool %q panicked: %v\n%s", call.tool.Name, panicked, debug.Stack())
		}
		s.calls.finished <- done
	}()
	var result ToolResult
	if result, done.err = call.tool.Run(ctx, json.RawMessage(call.arguments)); done.err != nil {
		return
	}
	if done.answer, done.err = result.encode(s.redact); done.err != nil {
		done.err = failf(OutputInvalid, "the result of the tool %q is invalid: %v", call.tool.Name, done.err)
	}
}

func (s *session) answer(done outcome) error {
	if done.err != nil {
		return done.err
	}
	s.calls.unanswered--
	done.call.answer = done.answer
	for _, id := range done.call.waiting {
		if err := s.link.send(jsonrpc.Message{ID: id, Result: done.answer}); err != nil {
			return err
		}
	}
	return nil
}
