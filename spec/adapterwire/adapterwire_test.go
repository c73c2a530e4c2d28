package adapterwire_test

import (
	"bytes"
	"encoding/json"
	"reflect"
	"testing"

	"github.com/peerproof/peerproof/spec/adapterwire"
)

// messages has each type, with every member set.
var messages = []adapterwire.Message{
	adapterwire.Hello{Version: 1, Features: []string{"tools"}, Marker: "[m] "},
	adapterwire.Run{
		Codex: "/bin/codex", Env: map[string]string{"A": "é\n"}, Auth: adapterwire.APIKey, Model: "m", Instructions: "i", Prompt: "p",
		Images: []string{"data:,"}, Tools: []adapterwire.ToolDefinition{{Name: "t", Description: "d", InputSchema: []byte(`{}`)}},
		TimeoutMs: -1, GraceMs: 2, FailUsage: true,
	},
	adapterwire.Tool{ID: 1, Name: "t", Arguments: []byte(`{"a":[1]}`)},
	adapterwire.ToolResult{ID: 1, Content: []adapterwire.Block{{Type: "text", Text: "t", URL: "u"}}, IsError: true, Fatal: "f"},
	adapterwire.ToolAborted{ID: 1},
	adapterwire.Cancel{Reason: "r"},
	adapterwire.Done{
		Output: "o", Usage: adapterwire.Usage{InputTokens: 1, OutputTokens: 2},
		Receipts: []adapterwire.Receipt{{Source: "s", Accounting: "a", Usage: adapterwire.Usage{InputTokens: 1}}},
		Error:    &adapterwire.Error{Class: "c", Code: "C", Token: "t", Text: "x"},
	},
	adapterwire.Done{},
}

// roundTrip wants one line, and returns it with what it reads back as.
func roundTrip(t testing.TB, message adapterwire.Message) ([]byte, adapterwire.Message) {
	line, err := adapterwire.Encode(message)
	if err != nil || bytes.IndexByte(line, '\n') != len(line)-1 {
		t.Fatalf("%+v encodes as %q, %v", message, line, err)
	}
	again, err := adapterwire.Decode(line)
	if err != nil || again == nil {
		t.Fatalf("%s reads back as %+v, %v", line, again, err)
	}
	return line, again
}

func TestEveryMemberSurvives(t *testing.T) {
	for _, message := range messages {
		if line, again := roundTrip(t, message); !reflect.DeepEqual(message, again) {
			t.Errorf("%s reads back as %+v", line, again)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, message := range messages {
		line, _ := roundTrip(f, message)
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line []byte) {
		message, err := adapterwire.Decode(line)
		if err != nil || message == nil {
			return
		}
		if !json.Valid(line) {
			t.Fatalf("it is not JSON, but reads as %+v", message)
		}
		// Raw members lose their white space the first time.
		_, once := roundTrip(t, message)
		if _, twice := roundTrip(t, once); once.Type() != message.Type() || !reflect.DeepEqual(once, twice) {
			t.Fatalf("%+v becomes %+v, and then %+v", message, once, twice)
		}
	})
}
