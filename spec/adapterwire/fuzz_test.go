package adapterwire_test

import (
	"bytes"
	"testing"

	"github.com/peerproof/peerproof/spec/adapterwire"
)

func FuzzDecode(f *testing.F) {
	for _, message := range []adapterwire.Message{
		adapterwire.Hello{}, adapterwire.Run{}, adapterwire.ToolResult{}, adapterwire.ToolAborted{}, adapterwire.Cancel{}, adapterwire.Done{},
	} {
		line, err := adapterwire.Encode(message)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(line)
	}
	f.Add([]byte(`{"type":"tool","id":1,"name":"observe","arguments":{"a":[1]}}`))
	f.Fuzz(func(t *testing.T, line []byte) {
		message, err := adapterwire.Decode(line)
		if err != nil || message == nil {
			return
		}
		encoded, err := adapterwire.Encode(message)
		if err != nil || bytes.ContainsRune(bytes.TrimSpace(encoded), '\n') {
			t.Fatalf("accepted, but encodes as %q, %v", encoded, err)
		}
		if again, err := adapterwire.Decode(encoded); err != nil || again.Type() != message.Type() {
			t.Fatalf("%s reads back as %+v, %v", encoded, again, err)
		}
	})
}
