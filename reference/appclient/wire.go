package appclient

import "encoding/json"

// What the client sends.
type (
	initializeParams struct {
		ClientInfo   clientInfo   `json:"clientInfo"`
		Capabilities capabilities `json:"capabilities"`
	}
	clientInfo struct {
		Name    string `json:"name"`
		Version string `json:"version"`
	}
	capabilities struct {
		ExperimentalAPI bool `json:"experimentalApi"`
	}
	configReadParams struct {
		IncludeLayers bool `json:"includeLayers"`
	}
	loginParams struct {
		Type   string `json:"type"`
		APIKey string `json:"apiKey"`
	}
	accountReadParams struct {
		RefreshToken bool `json:"refreshToken"`
	}
	threadStartParams struct {
		Model                      string        `json:"model"`
		ModelProvider              string        `json:"modelProvider"`
		AllowProviderModelFallback bool          `json:"allowProviderModelFallback"`
		Ephemeral                  bool          `json:"ephemeral"`
		Cwd                        string        `json:"cwd"`
		Sandbox                    string        `json:"sandbox"`
		ApprovalPolicy             string        `json:"approvalPolicy"`
		BaseInstructions           string        `json:"baseInstructions"`
		DeveloperInstructions      string        `json:"developerInstructions"`
		DynamicTools               []dynamicTool `json:"dynamicTools"`
		Environments               none          `json:"environments"`
		RuntimeWorkspaceRoots      none          `json:"runtimeWorkspaceRoots"`
		SelectedCapabilityRoots    none          `json:"selectedCapabilityRoots"`
	}
	// none is sent as [], because Codex fills a missing list with its defaults.
	none        [0]struct{}
	dynamicTool struct {
		Type        string          `json:"type"`
		Name        string          `json:"name"`
		Description string          `json:"description"`
		InputSchema json.RawMessage `json:"inputSchema"`
	}
	turnStartParams struct {
		ThreadID     string  `json:"threadId"`
		Model        string  `json:"model"`
		Input        []input `json:"input"`
		Environments none    `json:"environments"`
	}
	// input is a part of a prompt, whose image is in URL, or of a tool's answer.
	input struct {
		Type     string  `json:"type"`
		Text     *string `json:"text,omitzero"`
		URL      string  `json:"url,omitzero"`
		ImageURL string  `json:"imageUrl,omitzero"`
	}
	toolAnswer struct {
		Success      bool    `json:"success"`
		ContentItems []input `json:"contentItems"`
	}
)

// What the client reads. A field is required unless its tag has omitzero.
type (
	configReadResult struct {
		Config json.RawMessage `json:"config,omitzero"`
	}
	account struct {
		Type string `json:"type,omitzero"`
	}
	accountReadResult struct {
		Account account `json:"account,omitzero"`
	}
	threadStartResult struct {
		Thread struct {
			ID string `json:"id"`
		} `json:"thread"`
	}
	// turnEvent is the result of turn/start, or turn/started or turn/completed.
	turnEvent struct {
		Turn struct {
			ID     string    `json:"id"`
			Status string    `json:"status,omitzero"`
			Items  []item    `json:"items,omitzero"`
			Error  turnError `json:"error,omitzero"`
		} `json:"turn"`
	}
	scope struct {
		ThreadID string `json:"threadId,omitzero"`
		TurnID   string `json:"turnId,omitzero"`
	}
	item struct {
		Type string `json:"type"`
		ID   string `json:"id,omitzero"`
		Text string `json:"text,omitzero"`
	}
	itemEvent struct {
		Item item `json:"item"`
	}
	deltaEvent struct {
		ItemID string `json:"itemId,omitzero"`
		Delta  string `json:"delta"`
	}
	usageEvent struct {
		TokenUsage struct {
			Total Usage `json:"total"`
		} `json:"tokenUsage"`
	}
	errorEvent struct {
		Error     turnError `json:"error,omitzero"`
		WillRetry bool      `json:"willRetry,omitzero"`
	}
	toolCallParams struct {
		scope
		CallID    string          `json:"callId"`
		Namespace *string         `json:"namespace"`
		Tool      string          `json:"tool"`
		Arguments json.RawMessage `json:"arguments"`
	}
)
