package jsonrpc

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"
)

// The limits on one message, which are those of Codex's exec server.
const (
	// MaxBytes is the longest message.
	MaxBytes = 64 << 20
	// MaxDepth is the deepest nesting of objects and arrays.
	MaxDepth = 127
	// MaxValues is the largest count of JSON values.
	MaxValues = 262144
)

// checkLimits also refuses invalid JSON and duplicate keys at any depth.
func checkLimits(data []byte) error {
	// The decoder reads a bytes.Buffer in place, with no copy.
	decoder := jsontext.NewDecoder(bytes.NewBuffer(data))
	for values := 0; ; {
		container, tokens := decoder.StackIndex(decoder.StackDepth())
		token, err := decoder.ReadToken()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("invalid JSON: %w", err)
		}
		isName := container == '{' && tokens%2 == 0
		if !isName && token.Kind() != ']' {
			values++
		}
		if values > MaxValues {
			return fmt.Errorf("more than %d JSON values", MaxValues)
		}
		if decoder.StackDepth() > MaxDepth {
			return fmt.Errorf("nested more than %d levels deep", MaxDepth)
		}
	}
}
