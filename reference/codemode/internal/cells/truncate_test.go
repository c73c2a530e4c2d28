package cells

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	_ "github.com/peerproof/peerproof/internal/seeded"
	"github.com/peerproof/peerproof/spec/codewire"
)

func TestTruncationKeepsToItsBudget(t *testing.T) {
	ours := regexp.MustCompile(`^Warning: .*\n.*\n\n|…\d+ tokens truncated…|^\[omitted \d+ text items \.\.\.]$`)
	isImage := func(item codewire.Item) bool { return item.Kind == codewire.Image }
	items := rapid.OneOf(
		rapid.Map(rapid.StringOfN(rapid.SampledFrom([]rune("a\né€😀")), 0, 40, -1), textItem),
		rapid.Just(codewire.Item{Kind: codewire.Image, Value: "data:,"}))
	rapid.Check(t, func(t *rapid.T) {
		whole, budget := codewire.Outcome{Items: rapid.SliceOfN(items, 0, 5).Draw(t, "items")}, rapid.Uint64Range(0, 30).Draw(t, "budget")
		cut := truncated(whole, &budget)

		kept := 0
		for _, text := range cut.Texts() {
			if kept += len(ours.ReplaceAllString(text, "")); !utf8.ValidString(text) {
				t.Fatalf("a character is cut: %q", text)
			}
		}
		if kept > int(budget)*bytesPerToken || len(cut.Items)-len(cut.Texts()) != len(whole.Items)-len(whole.Texts()) {
			t.Fatalf("%d bytes are kept, or an image is not: %q", kept, cut.Items)
		}
		fits := !slices.ContainsFunc(whole.Items, isImage) && len(strings.Join(whole.Texts(), "\n")) <= int(budget)*bytesPerToken
		if fits && !slices.Equal(cut.Items, whole.Items) {
			t.Fatalf("output that fits became %q", cut.Items)
		}
	})
}

func TestTheDefaultBudget(t *testing.T) {
	for bytes, whole := range map[int]bool{40_000: true, 40_001: false} {
		text := strings.Repeat("a", bytes)
		if got := truncated(codewire.Outcome{Items: []codewire.Item{textItem(text)}}, nil); (got.Texts()[0] == text) != whole {
			t.Errorf("%d bytes became %d", bytes, len(got.Texts()[0]))
		}
	}
}
