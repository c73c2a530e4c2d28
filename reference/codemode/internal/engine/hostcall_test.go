package engine

import (
	"encoding/json"
	"strings"
	"testing"
)

// Only nesting counts against the limit, whatever a string at the bottom looks like.
func FuzzNesting(f *testing.F) {
	f.Add(`[[{"\ud800`, uint8(127), uint64(0))
	f.Add("😀", uint8(128), uint64(5))
	f.Fuzz(func(t *testing.T, text string, depth uint8, objects uint64) {
		var value any = text
		for level := range depth {
			if objects>>(level%64)&1 == 1 {
				value = map[string]any{text: value}
			} else {
				value = []any{value}
			}
		}
		encoded, err := json.Marshal(value)
		if err != nil {
			t.Fatal(err)
		}
		if err := checkJSON(string(encoded)); (err == nil) != (depth <= 127) || (err != nil && !strings.Contains(err.Error(), "nested")) {
			t.Errorf("%d levels: %v", depth, err)
		}
	})
}
