package engine_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/peerproof/peerproof/fakes/internal/engine"
	"github.com/peerproof/peerproof/fakes/script"
)

// FuzzParse wants an error to name the file, and a script to read the same once written out.
func FuzzParse(f *testing.F) {
	for _, steps := range []string{
		`[{expect: a, params: {b: {$regex: "^c"}}, as: d}, {reply: {e: "${d.id}"}}]`,
		`[{together: [{write: {hex: ff00}, repeat: 2}, {notify: a}], split: 1, pause: 1ms}]`,
		`[{request: a, envelope: {id: 9007199254740993}, as: r, no-wait: true}, {await: r, error: {}}]`,
		`[{fail: no, code: -1, data: ~}, {send: [1.0]}, {sleep: 1000ms}, {gate: g}, {hang: forever}]`,
	} {
		f.Add("version: 1\nsteps: " + steps)
	}
	f.Fuzz(func(t *testing.T, source string) {
		var first, second document
		if _, err := engine.Shared.Parse("f", []byte(source), &first); err != nil {
			if !strings.HasPrefix(err.Error(), "f:") {
				t.Fatal(err)
			}
			return
		}
		engine.Claims(first.Steps)
		once, err := engine.Format(&first)
		if err == nil {
			_, err = engine.Shared.Parse("written", once, &second)
		}
		if twice, _ := engine.Format(&second); err != nil || !bytes.Equal(once, twice) {
			t.Fatalf("%s became %s: %v", once, twice, err)
		}
	})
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
