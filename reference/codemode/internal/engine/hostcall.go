package engine

import (
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/peerproof/peerproof/spec/codewire"
)

// maxDepth is the deepest JSON that Codex's client reads.
const maxDepth = 127

// serveCall is the prelude's host function. The first argument names what is wanted.
func (s *script) serveCall(args []any) (any, error) {
	var padded [4]any
	copy(padded[:], args)
	text := func(i int) string {
		value, _ := padded[i].(string)
		return value
	}
	switch text(0) {
	case "output":
		s.host.send(Message{Kind: Output, Item: codewire.Item{Kind: codewire.ItemKind(text(1)), Value: text(2), Detail: text(3)}})
	case "yield":
		s.host.send(Message{Kind: Yield})
	case "notify":
		s.host.send(Message{Kind: Notify, Text: text(1)})
	case "call":
		return s.sendJSON(Message{Kind: Call, ID: int(number(padded[1])), Tool: int(number(padded[2])), Text: text(3)}), nil
	case "store":
		return s.sendJSON(Message{Kind: Store, Key: text(1), Text: text(2)}), nil
	case "load":
		s.host.send(Message{Kind: Load, Key: text(1)})
		return <-s.host.loaded, nil
	case "now":
		return float64(time.Since(s.born)) / float64(time.Millisecond), nil
	case "exit":
		// The process ends here, so no catch or finally can run.
		s.host.send(Message{Kind: Done, Spent: true})
	case "spare":
		// Describing a failure takes memory, which may be what has run out.
		s.vm.SetMemoryLimit(min(s.heap, math.MaxInt/2) + minHeapBytes)
	case "settle":
		if _, failed := padded[1].(string); s.verdict == nil {
			s.verdict = &Message{Kind: Done, Failed: failed, Text: text(1)}
		}
	}
	return nil, nil
}

// sendJSON returns why the message's JSON cannot leave the engine, or sends it and returns "".
func (s *script) sendJSON(message Message) string {
	if err := checkJSON(message.Text); err != nil {
		return "failed to serialize JavaScript value: " + err.Error()
	}
	s.host.send(message)
	return ""
}

func checkJSON(value string) error {
	if len(value) <= 2*maxDepth && !strings.Contains(value, `\ud`) {
		return nil
	}
	for decoder := jsontext.NewDecoder(strings.NewReader(value)); decoder.StackDepth() <= maxDepth; {
		if _, err := decoder.ReadToken(); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			// Nothing else that JSON.stringify writes is invalid.
			return errors.New("a string holds a lone surrogate")
		}
	}
	return fmt.Errorf("it is nested more than %d levels deep", maxDepth)
}

func number(value any) float64 {
	if whole, ok := value.(int); ok {
		return float64(whole)
	}
	fraction, _ := value.(float64)
	return fraction
}
