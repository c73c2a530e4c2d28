package record

import (
	"encoding/hex"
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

func TestHowLongASecretMustBe(t *testing.T) {
	const random = "z9y8x7w6v5u4t3s2r1q0pAbC"
	letters := strings.Repeat("qz", 10)
	for _, test := range []struct {
		name, value, text string
		hidden            bool
	}{
		{"key", random[:16], random[:16], true},
		{"key", random[:15], random[:15], false},
		{"note", "password=" + random[:8], random[:8], true},
		{"note", "password=" + random[:7], random[:7], false},
		{"note", "password=" + letters, letters, true},
		{"note", "password=" + letters[:19], letters[:19], false},
		{"apiKey", random[:8], hex.EncodeToString([]byte(random[:8])), true},
		{"apiKey", random[:7], hex.EncodeToString([]byte(random[:7])), false},
		{"apiKey", random, random[:12], true},
		{"apiKey", random, random[:11], false},
		{"apiKey", random[:23], random[:12], false},
	} {
		found, hide := secrets{}, &redactor{}
		found.addNamed(test.name, test.value)
		if hide.learn(found); (hide.text(test.text) == mask) != test.hidden {
			t.Errorf("%+v: got %s", test, hide.text(test.text))
		}
	}
}
