package engine_test

import (
	"testing"

	"github.com/peerproof/peerproof/fakes/internal/engine"
	"github.com/peerproof/peerproof/fakes/internal/scripttest"
	"github.com/peerproof/peerproof/fakes/script"
)

func FuzzParse(f *testing.F) {
	parse := func(name string, data []byte) (s document, err error) {
		if _, err = engine.Shared.Parse(name, data, &s); err == nil {
			engine.Claims(s.Steps)
		}
		return s, err
	}
	scripttest.FuzzParse(f, parse,
		`steps: [{expect: a, params: {b: {$regex: "^c"}}, as: d}, {reply: {e: "${d.id}"}}]`,
		`steps: [{together: [{write: {hex: ff00}, repeat: 2}, {notify: a}], split: 1, pause: 1ms}]`,
		`steps: [{request: a, envelope: {id: 9007199254740993}, as: r, no-wait: true}, {await: r, error: {}}]`,
		`steps: [{fail: no, code: -1, data: ~}, {send: [1.0]}, {sleep: 1000ms}, {gate: g}, {hang: forever}]`,
	)
}

// FuzzPatterns wants any pattern and template to be safe against any message.
func FuzzPatterns(f *testing.F) {
	f.Add(`{"a":{"$contains":{"$exact":[1]}},"b":"${m.b} $${"}`, `{"a":[[1]],"b":"\u0024{"}`)
	f.Fuzz(func(t *testing.T, pattern, message string) {
		run := &engine.Run{Session: engine.NewSession(engine.Options{Language: engine.Shared})}
		peer := run.NewPeer("", nil)
		if peer.Receive([]byte(pattern)) == nil || peer.Receive([]byte(message)) == nil {
			return
		}
		run.Set("m", script.JSON(message))
		engine.Nearest(script.JSON(pattern), []script.JSON{script.JSON(message)})
		if expanded, err := run.Expand(script.Literal(script.JSON(pattern))); err != nil || peer.Receive([]byte(expanded)) == nil {
			t.Fatalf("%s became %s: %v", pattern, expanded, err)
		}
	})
}
