package cells

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/peerproof/peerproof/spec/codewire"
)

const (
	bytesPerToken = 4
	defaultTokens = 10_000
)

func tokensIn(bytes int) int { return (bytes + bytesPerToken - 1) / bytesPerToken }

func textItem(text string) codewire.Item { return codewire.Item{Kind: codewire.Text, Value: text} }

// truncated cuts an outcome's items down to a budget of tokens.
func truncated(outcome codewire.Outcome, tokens *uint64) codewire.Outcome {
	budget := defaultTokens
	if tokens != nil {
		budget = int(min(*tokens, math.MaxInt32/bytesPerToken))
	}
	if outcome.Error != nil {
		outcome.Items = append(slices.Clip(outcome.Items), textItem("Script error:\n"+*outcome.Error))
	}
	if texts := outcome.Texts(); len(texts) < len(outcome.Items) {
		outcome.Items = truncateEach(outcome.Items, budget)
	} else if all := strings.Join(texts, "\n"); tokensIn(len(all)) > budget {
		lines := strings.Count(strings.TrimSuffix(all, "\n"), "\n") + 1
		outcome.Items = []codewire.Item{textItem(fmt.Sprintf(
			"Warning: truncated output (original token count: %d)\nTotal output lines: %d\n\n%s", tokensIn(len(all)), lines, withoutMiddle(all, budget)))}
	}
	return outcome
}

// truncateEach keeps text while the budget lasts. Other items are free.
func truncateEach(items []codewire.Item, budget int) (kept []codewire.Item) {
	omitted := 0
	for _, item := range items {
		switch cost := tokensIn(len(item.Value)); {
		case item.Kind != codewire.Text:
			kept = append(kept, item)
		case budget == 0:
			omitted++
		case cost <= budget:
			kept, budget = append(kept, item), budget-cost
		default:
			kept, budget = append(kept, textItem(withoutMiddle(item.Value, budget))), 0
		}
	}
	if omitted > 0 {
		kept = append(kept, textItem(fmt.Sprintf("[omitted %d text items ...]", omitted)))
	}
	return kept
}

// withoutMiddle needs text that is over the budget.
func withoutMiddle(text string, budget int) string {
	allowed := budget * bytesPerToken
	head, tail := allowed/2, len(text)-allowed/2
	for head > 0 && !utf8.RuneStart(text[head]) {
		head--
	}
	for tail < len(text) && !utf8.RuneStart(text[tail]) {
		tail++
	}
	return fmt.Sprintf("%s…%d tokens truncated…%s", text[:head], tokensIn(len(text)-allowed), text[tail:])
}
