package record

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/peerproof/peerproof/internal/seeded"
)

func TestWhereATextIsCutChangesNothing(t *testing.T) {
	const secret = "z9y8x7w6v5"
	hide := &redactor{paths: []path{{real: "/srv/alice", plain: plainWork, reference: "${cwd}"}}}
	hide.learn(secrets{secret: true})
	expand := strings.NewReplacer("$${", "${", "${cwd}", plainWork).Replace
	rapid.Check(t, func(t *rapid.T) {
		words := rapid.SliceOf(rapid.SampledFrom([]string{secret + " ", "/srv/alice/", "$", "{", "${cwd}", "é", " "})).Draw(t, "words")
		whole := strings.Join(words, "")
		var pieces []string
		for rest := []rune(whole); len(rest) > 0; {
			size := rapid.IntRange(1, min(len(rest), 12)).Draw(t, "size")
			pieces, rest = append(pieces, string(rest[:size])), rest[size:]
		}
		var replayed string
		for _, template := range hide.pieces(pieces) {
			replayed += expand(template)
		}
		if want := strings.NewReplacer(secret, mask, "/srv/alice", plainWork).Replace(whole); replayed != want {
			t.Fatalf("got %q, want %q", replayed, want)
		}
	})
}
