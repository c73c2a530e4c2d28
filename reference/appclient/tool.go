package appclient

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/peerproof/peerproof/spec/jsonrpc"
)

// Tool is a function that the model may call.
type Tool struct {
	Name        string
	Description string
	// InputSchema is a JSON Schema for the arguments. If empty, any object will do.
	InputSchema json.RawMessage
	// Run gets a JSON object that has not been checked against the schema. Calls may
	// overlap. An error ends the turn and is returned unchanged; for one that the model
	// should see, set IsError. When the turn ends the context is cancelled, before the
	// server is signalled, and Run is not waited for.
	Run func(ctx context.Context, arguments json.RawMessage) (ToolResult, error)
}

// ToolResult is what the model is told.
type ToolResult struct {
	Content []Block
	// IsError marks a failure that the model may recover from.
	IsError bool
}

// Block is an image if Image is set, and otherwise text.
type Block struct {
	Text  string
	Image *Image
}

// Image is a picture in a prompt or a tool's result.
type Image struct {
	// MediaType is image/png, image/jpeg or image/webp.
	MediaType string
	Data      []byte
}

func (i Image) validate() error {
	switch {
	case i.MediaType != "image/png" && i.MediaType != "image/jpeg" && i.MediaType != "image/webp":
		return fmt.Errorf("its type must be image/png, image/jpeg or image/webp, not %.40q", i.MediaType)
	case len(i.Data) == 0 || len(i.Data) > MaxImageBytes:
		return fmt.Errorf("it must have from 1 to %d bytes, not %d", MaxImageBytes, len(i.Data))
	}
	return nil
}

func (i Image) url() string {
	return "data:" + i.MediaType + ";base64," + base64.StdEncoding.EncodeToString(i.Data)
}

func validateTools(tools []Tool) error {
	if len(tools) > MaxTools {
		return failf(RequestInvalid, "the request has %d tools, and the limit is %d", len(tools), MaxTools)
	}
	seen := map[string]bool{}
	for i, tool := range tools {
		switch schema := jsontext.Value(tool.InputSchema); {
		case tool.Name == "" || tool.Run == nil:
			return failf(RequestInvalid, "tool %d needs a name and a function to run", i+1)
		case seen[tool.Name]:
			return failf(RequestInvalid, "two tools are named %q", tool.Name)
		case len(schema) > 0 && (schema.Kind() != '{' || !schema.IsValid()):
			return failf(RequestInvalid, "the schema of tool %q is not a JSON object", tool.Name)
		}
		seen[tool.Name] = true
	}
	return nil
}

// encode makes the answer to item/tool/call. Text passes through clean first.
func (r ToolResult) encode(clean func(string) string) (json.RawMessage, error) {
	if len(r.Content) > MaxBlocks {
		return nil, fmt.Errorf("it has %d blocks, and the limit is %d", len(r.Content), MaxBlocks)
	}
	answer := toolAnswer{Success: !r.IsError}
	for i, block := range r.Content {
		if block.Image != nil {
			if err := block.Image.validate(); err != nil {
				return nil, fmt.Errorf("the image in block %d: %w", i+1, err)
			}
			answer.ContentItems = append(answer.ContentItems, input{Type: "inputImage", ImageURL: block.Image.url()})
			continue
		}
		if length := utf8.RuneCountInString(block.Text); length > MaxTextLength {
			return nil, fmt.Errorf("block %d has %d characters, and the limit is %d", i+1, length, MaxTextLength)
		}
		answer.ContentItems = append(answer.ContentItems, input{Type: "inputText", Text: new(clean(block.Text))})
	}
	return jsonrpc.Marshal(answer)
}
