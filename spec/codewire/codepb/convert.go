// Package codepb is the gRPC form of the code-mode protocol: the code that
// `make generate` makes of code_mode.proto, and conversions to package codewire.
package codepb

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/peerproof/peerproof/spec/codewire"
)

// HeldForHeader is the response header that says how long a result waited to be collected.
const HeldForHeader = "codex-code-mode-result-buffered-for-ns"

// ResultFormatMCP is the result_format of an MCP result.
const ResultFormatMCP = 1

// Each list is indexed by the values of an enum.
var (
	toolKinds    = []codewire.ToolKind{"", codewire.Function, codewire.Freeform}
	imageDetails = []string{"", "auto", "low", "high", "original"}
)

func nameOf[T ~string](names []T, value int32) T {
	if value < 0 || int(value) >= len(names) {
		return ""
	}
	return names[value]
}

// NewToolKind encodes a kind.
func NewToolKind(kind codewire.ToolKind) ToolKind {
	return ToolKind(max(slices.Index(toolKinds, kind), 0))
}

// Decode gives "" for a kind that is unspecified or unknown.
func (x ToolKind) Decode() codewire.ToolKind { return nameOf(toolKinds, int32(x)) }

// NewToolName encodes a name.
func NewToolName(name codewire.ToolName) *ToolName {
	encoded := &ToolName{Name: name.Name}
	if name.Namespace != "" {
		encoded.Namespace = &name.Namespace
	}
	return encoded
}

// Decode is the reverse of [NewToolName].
func (x *ToolName) Decode() codewire.ToolName {
	return codewire.ToolName{Name: x.GetName(), Namespace: x.GetNamespace()}
}

// NewTools encodes definitions.
func NewTools(tools ...codewire.Tool) []*ToolDefinition {
	var encoded []*ToolDefinition
	for _, tool := range tools {
		encoded = append(encoded, &ToolDefinition{
			Name: tool.Name, ToolName: NewToolName(tool.ToolName), Description: tool.Description, Kind: NewToolKind(tool.Kind),
			InputSchemaJson: tool.InputSchema, OutputSchemaJson: tool.OutputSchema, Signature: tool.Signature,
		})
	}
	return encoded
}

// Decode is the reverse of [NewTools], for one tool.
func (x *ToolDefinition) Decode() codewire.Tool {
	return codewire.Tool{
		Name: x.GetName(), ToolName: x.GetToolName().Decode(), Description: x.GetDescription(), Kind: x.GetKind().Decode(),
		InputSchema: x.GetInputSchemaJson(), OutputSchema: x.GetOutputSchemaJson(), Signature: x.GetSignature(),
	}
}

// Decode gives what a delegate sees of a call.
func (x *ToolCall) Decode() codewire.ToolCall {
	return codewire.ToolCall{
		CellID: x.GetCellId(), ID: x.GetRuntimeToolCallId(), Tool: x.GetToolName().Decode(), Kind: x.GetToolKind().Decode(), Input: x.GetInputJson(),
	}
}

// NewOutcome encodes the outcome of a call that took the given time.
func NewOutcome(outcome codewire.Outcome, took time.Duration) *ExecutionOutcome {
	encoded := &ExecutionOutcome{CellId: outcome.CellID, CodeModeHostDurationNs: uint64(took)}
	for _, item := range outcome.Items {
		encoded.ContentItems = append(encoded.ContentItems, newItem(item))
	}
	switch outcome.State {
	case codewire.Completed:
		encoded.Outcome = &ExecutionOutcome_Completed{Completed: &ExecutionCompleted{ErrorText: outcome.Error}}
	case codewire.Terminated:
		encoded.Outcome = &ExecutionOutcome_Terminated{Terminated: &Empty{}}
	default:
		encoded.Outcome = &ExecutionOutcome_Yielded{Yielded: &Empty{}}
	}
	return encoded
}

func newItem(item codewire.Item) *ContentItem {
	switch item.Kind {
	case codewire.Image:
		image := &ImageContent{ImageUrl: item.Value}
		if detail := slices.Index(imageDetails, item.Detail); detail > 0 {
			image.Detail = new(ImageDetail(detail))
		}
		return &ContentItem{Item: &ContentItem_Image{Image: image}}
	case codewire.Audio:
		return &ContentItem{Item: &ContentItem_Audio{Audio: &AudioContent{AudioUrl: item.Value}}}
	default:
		return &ContentItem{Item: &ContentItem_Text{Text: &TextContent{Text: item.Value}}}
	}
}

// Decode is the reverse of [NewOutcome].
func (x *ExecutionOutcome) Decode() (codewire.Outcome, error) {
	outcome := codewire.Outcome{CellID: x.GetCellId()}
	switch state := x.GetOutcome().(type) {
	case *ExecutionOutcome_Yielded:
		outcome.State = codewire.Yielded
	case *ExecutionOutcome_Terminated:
		outcome.State = codewire.Terminated
	case *ExecutionOutcome_Completed:
		outcome.State, outcome.Error = codewire.Completed, state.Completed.ErrorText
	default:
		return outcome, errors.New("the outcome is none of yielded, terminated and completed")
	}
	for i, item := range x.GetContentItems() {
		switch item := item.GetItem().(type) {
		case *ContentItem_Text:
			outcome.Items = append(outcome.Items, codewire.Item{Kind: codewire.Text, Value: item.Text.GetText()})
		case *ContentItem_Image:
			detail := nameOf(imageDetails, int32(item.Image.GetDetail()))
			outcome.Items = append(outcome.Items, codewire.Item{Kind: codewire.Image, Value: item.Image.GetImageUrl(), Detail: detail})
		case *ContentItem_Audio:
			outcome.Items = append(outcome.Items, codewire.Item{Kind: codewire.Audio, Value: item.Audio.GetAudioUrl()})
		default:
			return outcome, fmt.Errorf("content item %d is none of text, image and audio", i+1)
		}
	}
	return outcome, nil
}

// NewWaitResponse encodes the answer to a Wait or a Terminate.
func NewWaitResponse(outcome codewire.Outcome, took time.Duration) *WaitResponse {
	if outcome.Missing {
		return &WaitResponse{State: &WaitResponse_MissingCell{MissingCell: NewOutcome(outcome, took)}}
	}
	return &WaitResponse{State: &WaitResponse_LiveCell{LiveCell: NewOutcome(outcome, took)}}
}

// Decode is the reverse of [NewWaitResponse].
func (x *WaitResponse) Decode() (codewire.Outcome, error) {
	if x.GetMissingCell() == nil {
		return x.GetLiveCell().Decode()
	}
	outcome, err := x.GetMissingCell().Decode()
	outcome.Missing = true
	return outcome, err
}
