package appclient

import (
	"context"
	"encoding/json"

	"github.com/peerproof/peerproof/internal/buildinfo"
	"github.com/peerproof/peerproof/spec/jsonrpc"
)

func (s *session) converse(ctx context.Context) error {
	for _, step := range []func(context.Context) error{s.initialize, s.readConfig, s.logIn, s.readAccount, s.startThread, s.startTurn} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return s.serveUntil(ctx, func() bool { return s.turn.completed })
}

func (s *session) initialize(ctx context.Context) error {
	// Dynamic tools are experimental.
	params := initializeParams{clientInfo{Name: "peerproof", Version: buildinfo.Version()}, capabilities{ExperimentalAPI: true}}
	return call(ctx, s, "initialize", params, func(json.RawMessage) error {
		return s.link.send(jsonrpc.Message{Method: "initialized", Params: json.RawMessage("{}")})
	})
}

func (s *session) readConfig(ctx context.Context) error {
	return call(ctx, s, "config/read", configReadParams{}, func(result configReadResult) error {
		var config table
		_ = json.Unmarshal(result.Config, &config) // Anything but an object lacks every setting.
		return checkConfig(s.request.Auth, config)
	})
}

func (s *session) logIn(ctx context.Context) error {
	if s.request.Auth == Subscription {
		return nil
	}
	return call(ctx, s, "account/login/start", loginParams{Type: "apiKey", APIKey: s.request.APIKey}, s.checkAccount)
}

func (s *session) readAccount(ctx context.Context) error {
	return call(ctx, s, "account/read", accountReadParams{}, func(result accountReadResult) error { return s.checkAccount(result.Account) })
}

// checkAccount keeps a turn from being billed to an account that the caller did not choose.
func (s *session) checkAccount(actual account) error {
	want := "apiKey"
	if s.request.Auth == Subscription {
		want = "chatgpt"
	}
	switch {
	case actual.Type == want:
		return nil
	case actual.Type == "" && s.request.Auth == Subscription:
		return failf(RuntimeUnsafe, "Codex is not logged in; run `codex login`")
	default:
		return failf(RuntimeUnsafe, "Codex's account has type %s, not %q", s.quote(actual.Type), want)
	}
}

func (s *session) startThread(ctx context.Context) error {
	params := threadStartParams{
		Model: s.request.Model, ModelProvider: "openai",
		Ephemeral: true, Cwd: s.workspace, Sandbox: "read-only", ApprovalPolicy: "never",
		BaseInstructions: s.request.Instructions, DeveloperInstructions: s.request.DeveloperInstructions,
	}
	for _, tool := range s.request.Tools {
		declared := dynamicTool{Type: "function", Name: tool.Name, Description: tool.Description, InputSchema: tool.InputSchema}
		if len(declared.InputSchema) == 0 {
			declared.InputSchema = json.RawMessage(`{"type":"object"}`)
		}
		params.DynamicTools = append(params.DynamicTools, declared)
	}
	return call(ctx, s, "thread/start", params, func(result threadStartResult) error {
		if s.turn.threadID = result.Thread.ID; s.turn.threadID == "" {
			return failf(OutputInvalid, "Codex started a thread with no id")
		}
		return nil
	})
}

func (s *session) startTurn(ctx context.Context) error {
	params := turnStartParams{ThreadID: s.turn.threadID, Model: s.request.Model, Input: []input{{Type: "text", Text: &s.request.Prompt}}}
	for _, image := range s.request.Images {
		params.Input = append(params.Input, input{Type: "image", URL: image.url()})
	}
	s.turn.requested = true
	return call(ctx, s, "turn/start", params, s.turn.started)
}
