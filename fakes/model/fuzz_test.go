package model_test

import (
	"bytes"
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/peerproof/peerproof/fakes/internal/scripttest"
	"github.com/peerproof/peerproof/fakes/model"
	"github.com/peerproof/peerproof/fakes/script"
)

func FuzzParse(f *testing.F) {
	scripttest.FuzzParse(f, model.Parse,
		`responses: [[{shell: ls, arguments: {a: 1}}, {usage: {input: 1}}], [{expect-output: a}, {say: "${output}", chunk: 2, pause: 1ms}]]`,
		`on: [{prompt: {$contains: a}, request: {model: b}, times: 1, steps: [{gate: g}, {http-error: 429, retry-after: 1s}]}]`,
		`otherwise: [{think: a}, {tool: t, arguments: "{"}, {cell: "1"}, {item: {type: a}}, {event: {type: b}}, {cut: stream}]`,
	)
}

// FuzzRequests wants any body to be refused as no JSON object, or else journalled and
// answered with a well-formed stream that carries the text.
func FuzzRequests(f *testing.F) {
	f.Add(`{"model":"m","input":[{"role":"user","content":[{"text":"hi"}]}]}`, "a\n\ndata: é", uint8(1))
	f.Add("{\"model\": [\n1], \"input\":[{\"type\":\"function_call_output\",\"output\":[{\"text\":\"${a}\"}]}]}\n", "${b}", uint8(0))
	f.Add(`{"model":{"a":1,"a":"\ud800"},"model":2}`, "a", uint8(0))
	f.Add(`[]`, "", uint8(3))
	f.Fuzz(func(t *testing.T, body, text string, chunk uint8) {
		text = strings.ToValidUTF8(text, "?")
		say := script.Steps{model.Say{Text: script.Literal(text), Chunk: int(chunk)}}
		var journal bytes.Buffer
		m, err := model.New(model.Script{On: []model.Handler{{Prompt: `"hi"`, Steps: say, Optional: true}}, Otherwise: say}, model.Options{Journal: &journal})
		if err != nil {
			t.Fatal(err)
		}
		got := ask(m, body)
		m.Close()
		var object map[string]json.RawMessage
		if json.Unmarshal([]byte(body), &object) != nil || object == nil || !utf8.ValidString(body) {
			if got.status != http.StatusBadRequest || m.Verify() == nil {
				t.Fatalf("%q got %+v", body, got)
			}
			return
		}
		var deltas string
		for i, event := range got.events() {
			if !json.Valid([]byte(event)) || event.Get("sequence_number") != script.JSONOf(i) {
				t.Fatalf("event %d is %s", i, event)
			}
			deltas += event.Get("delta").Text()
		}
		if !got.last().Fits(`{"type":"response.completed"}`) || got.said() != text || deltas != text || m.Verify() != nil {
			t.Fatalf("%q got %+v; %v", body, got, m.Verify())
		}
		if line := journal.Bytes(); !json.Valid(line) || bytes.Count(line, []byte("\n")) != 1 {
			t.Fatalf("%q is journalled as %q", body, line)
		}
	})
}
