package grpchost

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"github.com/google/uuid"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"

	"github.com/peerproof/peerproof/internal/millis"
	"github.com/peerproof/peerproof/spec/codewire"
	"github.com/peerproof/peerproof/spec/codewire/codepb"
)

const maxIDBytes = 256

func invalid(format string, args ...any) error {
	return codewire.Errorf(codes.InvalidArgument, format, args...)
}

func checkID(what, id string) error {
	if id == "" {
		return invalid("code-mode %s must not be empty", what)
	}
	if len(id) > maxIDBytes {
		return invalid("code-mode %s exceeds %d bytes", what, maxIDBytes)
	}
	return nil
}

// parseUUID returns the id in its usual spelling.
func parseUUID(what, id string) (string, error) {
	if err := checkID(what, id); err != nil {
		return "", err
	}
	parsed, err := uuid.Parse(id)
	if err != nil {
		return "", invalid("code-mode %s must be a UUID", what)
	}
	return parsed.String(), nil
}

func checkJSON(problem string, data []byte) error {
	if err := json.Unmarshal(data, new(json.RawMessage)); err != nil {
		return invalid("%s: %v", problem, err)
	}
	return nil
}

func sessionOptions(request *codepb.OpenSessionRequest) (codewire.SessionOptions, error) {
	limits, truncation := request.GetCellExecutionLimits(), request.GetOutputTruncation()
	options := codewire.SessionOptions{
		MaxHeapBytes: limits.GetMaxHeapSizeBytes(), MaxPendingCalls: request.GetMaxPendingDelegateCalls(),
		Truncate: truncation == codepb.OutputTruncation_OUTPUT_TRUNCATION_SERVER,
	}
	if limits != nil && limits.MaxYieldTimeMs != nil {
		// On the wire, zero is a limit too.
		options.MaxYieldTime = max(millis.Duration(limits.GetMaxYieldTimeMs()), time.Nanosecond)
	}
	if _, known := codepb.OutputTruncation_name[int32(truncation)]; !known {
		return options, invalid("unknown code-mode output truncation mode")
	}
	if request.MaxPendingDelegateCalls != nil && options.MaxPendingCalls == 0 {
		return options, invalid("callback capacity must be positive")
	}
	return options, nil
}

func checkTool(tool *codepb.ToolDefinition) error {
	err := checkID("tool definition name", tool.GetName())
	if tool.GetToolName() == nil {
		return cmp.Or(err, invalid("tool definition is missing its tool name"))
	}
	err = cmp.Or(err, checkToolName(tool.GetToolName()))
	if tool.GetKind().Decode() == "" {
		return cmp.Or(err, invalid("tool definition has an invalid kind"))
	}
	if tool.InputSchemaJson != nil {
		err = cmp.Or(err, checkJSON("invalid tool input schema", tool.GetInputSchemaJson()))
	}
	if tool.OutputSchemaJson != nil {
		err = cmp.Or(err, checkJSON("invalid tool output schema", tool.GetOutputSchemaJson()))
	}
	return err
}

func checkToolName(name *codepb.ToolName) error {
	if name.GetNamespace() == "" {
		return checkID("tool name", name.GetName())
	}
	return cmp.Or(checkID("tool name", name.GetName()), checkID("tool namespace", name.GetNamespace()))
}

// catalog is the tools of the highest revision so far.
type catalog struct {
	revision uint64
	tools    []*codepb.ToolDefinition
}

// resolve returns the tools of an Execute, and records them if their revision is new.
func (c *catalog) resolve(request *codepb.ExecuteRequest) ([]codewire.Tool, error) {
	definitions := request.GetEnabledTools()
	for _, tool := range definitions {
		if err := checkTool(tool); err != nil {
			return nil, err
		}
	}
	refuse := func(problem string) ([]codewire.Tool, error) {
		return nil, codewire.Errorf(codes.FailedPrecondition, "%s code-mode catalog revision", problem)
	}
	same := func(a, b *codepb.ToolDefinition) bool { return proto.Equal(a, b) }
	switch revision := request.GetCatalogRevision(); {
	case request.CatalogRevision == nil:
	case revision == 0:
		return refuse("invalid")
	case len(definitions) == 0 && revision != c.revision:
		return refuse("unknown")
	case len(definitions) == 0:
		definitions = c.tools
	case revision == c.revision && !slices.EqualFunc(definitions, c.tools, same):
		return refuse("conflicting")
	case revision > c.revision:
		c.revision, c.tools = revision, definitions
	}
	tools := make([]codewire.Tool, len(definitions))
	for i, definition := range definitions {
		tools[i] = definition.Decode()
	}
	return tools, nil
}
