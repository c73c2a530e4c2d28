package framed_test

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/peerproof/peerproof/spec/codewire"
	"github.com/peerproof/peerproof/spec/codewire/framed"
)

// The first two are as Codex 0.159.2 writes them.
var samples = []string{
	`{"type":"execute/initialResponse","id":3,"result":{"status":"ok","value":{"Result":{"cell_id":"1","content_items":[{"type":"input_text","text":"a"}],"error_text":null,"code_mode_host_duration_ns":1}}}}`,
	`{"type":"delegate/request","id":1,"sessionId":"s","request":{"type":"tool/invoke","invocation":{"cell_id":"1","runtime_tool_call_id":"tool-1","tool_name":{"name":"echo","namespace":null},"tool_kind":"freeform","input":null}}}`,
	`{"type":"operation/response","id":1,"result":{"status":"ok","value":{"type":"wait/completed","outcome":{"LiveCell":{"Yielded":{"content_items":[{"type":"input_image"}]}}}}}}`,
}

func TestTheLimitOnAFrame(t *testing.T) {
	for length, fits := range map[int]bool{codewire.MaxMessageBytes: true, codewire.MaxMessageBytes + 1: false} {
		if body, err := framed.Read(bytes.NewReader(framed.Frame(make([]byte, length)))); (err == nil && len(body) == length) != fits {
			t.Errorf("%d bytes: %v", length, err)
		}
	}
}

func TestOnlyAnEndBetweenFramesIsEOF(t *testing.T) {
	frame := framed.Frame([]byte("{}"))
	for length := range frame {
		if _, err := framed.Read(bytes.NewReader(frame[:length])); err == nil || errors.Is(err, io.EOF) != (length == 0) {
			t.Errorf("after %d bytes: %v", length, err)
		}
	}
}

func TestWhatIsNoMessage(t *testing.T) {
	deep := `{"type":"t","result":{"value":{"result":` + strings.Repeat("[", 1e6) + `}}}`
	for _, body := range []string{``, `[]`, `{}`, `{"Type":"t"}`, `{"type":"t","type":"u"}`, `{"type":"t","id":"1"}`, "{\"type\":\"\xff\"}", deep} {
		if _, err := framed.Decode([]byte(body)); err == nil {
			t.Errorf("%.60q was accepted", body)
		}
	}
}

// Whatever is read can be written, and then reads the same.
func FuzzFrames(f *testing.F) {
	for _, sample := range samples {
		f.Add(framed.Frame([]byte(sample)))
	}
	f.Fuzz(func(t *testing.T, stream []byte) {
		body, _ := framed.Read(bytes.NewReader(stream))
		message, err := framed.Decode(body)
		if err != nil {
			return
		}
		if value, err := message.Result.Decode(); err == nil {
			_, _ = value.Decode()
			_, _ = value.Waited.Decode()
		}
		first, err := framed.Encode(message)
		if err != nil {
			t.Fatal(err)
		}
		message, _ = framed.Decode(first)
		if second, _ := framed.Encode(message); !bytes.Equal(first, second) {
			t.Errorf("%s became %s", first, second)
		}
	})
}
