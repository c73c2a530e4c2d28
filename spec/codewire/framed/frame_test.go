package framed_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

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
			t.Errorf("reading %d bytes: %v", length, err)
		}
		body, err := framed.Encode(framed.Message{Type: strings.Repeat("t", length-len(`{"type":""}`))})
		if (err == nil && len(body) == length) != fits {
			t.Errorf("writing %d bytes: %.100v", length, err)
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

// Read takes just one frame off the stream. A message in it can be written, and then
// reads the same, and so does its outcome.
func FuzzFrames(f *testing.F) {
	for _, sample := range samples {
		f.Add(framed.Frame([]byte(sample)))
		f.Add([]byte(sample))
	}
	f.Fuzz(func(t *testing.T, stream []byte) {
		rest := bytes.NewReader(stream)
		body, err := framed.Read(rest)
		if whole := len(stream) >= 4 && int64(binary.LittleEndian.Uint32(stream)) <= int64(len(stream)-4); (err == nil) != whole {
			t.Fatalf("the frame is whole: %v, and the error is %v", whole, err)
		} else if !whole {
			// Few mutations keep the length true, so the rest are tried as a body.
			body = stream
		} else if !bytes.Equal(framed.Frame(body), stream[:len(stream)-rest.Len()]) {
			t.Fatalf("the body is %q, and %d bytes are left", body, rest.Len())
		}
		message, err := framed.Decode(body)
		if err != nil {
			return
		}
		first, err := framed.Encode(message)
		if err != nil {
			t.Fatal(err)
		}
		again, err := framed.Decode(first)
		if second, _ := framed.Encode(again); err != nil || !bytes.Equal(first, second) || again.Type != message.Type {
			t.Fatalf("%s became %s: %v", first, second, err)
		}
		if diff := cmp.Diff(outcomesOf(message), outcomesOf(again)); diff != "" {
			t.Error(diff)
		}
	})
}

func outcomesOf(message framed.Message) (outcomes []codewire.Outcome) {
	value, _ := message.Result.Decode()
	for _, decode := range []func() (codewire.Outcome, error){value.Decode, value.Waited.Decode} {
		if outcome, err := decode(); err == nil {
			outcomes = append(outcomes, outcome)
		}
	}
	return outcomes
}

func Example() {
	body, _ := framed.Encode(framed.Message{Type: framed.TypeHello, SupportedVersions: []int{framed.Version}})
	stream := bytes.NewReader(framed.Frame(body))

	body, _ = framed.Read(stream)
	fmt.Printf("%s\n", body)
	// Output: {"type":"connection/hello","supportedVersions":[1]}
}
