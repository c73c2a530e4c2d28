package collector

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/hex"
	"strconv"
	"strings"
)

// MinSecretBytes is the shortest secret, or part of one, that can be searched for.
// Anything shorter turns up by chance.
const MinSecretBytes = 4

// Secret is text that must not be exported.
type Secret struct {
	// Label names the input that the text was given as. Findings show it.
	Label string
	Text  string
	// MinPart, if set, makes any run of that many bytes count as a leak. Set it
	// only for random text: parts of words and paths turn up by chance.
	MinPart int
}

// NewCanary makes a secret of 24 random lower-case letters and digits, which is
// valid as a file name, a variable name or an id. Any 8 in a row count as a leak.
func NewCanary(label string) Secret {
	const length, part = 24, 8
	return Secret{Label: label, Text: "c" + strings.ToLower(rand.Text()[:length-1]), MinPart: part}
}

// needle is one spelling of a secret.
type needle struct {
	secret int
	form   string
	text   string
	// least is how much of text must match.
	least int
}

// needles spells a secret in the ways that programs print bytes. Escapes are
// handled from the other side, by undoing them in the data.
func (s Secret) needles(index int) []needle {
	part := len(s.Text)
	if s.MinPart > 0 {
		part = min(s.MinPart, part)
	}
	var all []needle
	seen := map[string]bool{}
	add := func(form, text string, least int) {
		if !seen[text] {
			seen[text] = true
			all = append(all, needle{secret: index, form: form, text: text, least: min(least, len(text))})
		}
	}
	add("", s.Text, part)
	add("upper case", strings.ToUpper(s.Text), part)
	add("hex", hex.EncodeToString([]byte(s.Text)), 2*part)
	add("hex", strings.ToUpper(hex.EncodeToString([]byte(s.Text))), 2*part)
	for shift := range 3 {
		// Only the characters that depend on no neighbouring byte.
		shifted := make([]byte, shift, shift+len(s.Text))
		shifted = append(shifted, s.Text...)
		from, to := (8*shift+5)/6, 8*len(shifted)/6
		least := (8*part - 4) / 6
		if part == len(s.Text) {
			least = to - from
		}
		add("base64", base64.RawStdEncoding.EncodeToString(shifted)[from:to], least)
		add("base64", base64.RawURLEncoding.EncodeToString(shifted)[from:to], least)
	}
	for _, list := range byteLists {
		text, least := list.spell(s.Text, part)
		add("a list of bytes", text, least)
	}
	return all
}

// byteList is how a language prints a byte buffer.
type byteList struct {
	base      int
	separator string
}

// Rust's Debug, JSON arrays, Go's %v and Node's Buffer.
var byteLists = []byteList{{10, ", "}, {10, ","}, {10, " "}, {16, " "}}

// spell also returns the shortest spelling of any part bytes in a row.
func (l byteList) spell(secret string, part int) (string, int) {
	numbers := make([]string, len(secret))
	ends := make([]int, len(secret)+1)
	for i := range len(secret) {
		numbers[i] = strconv.FormatUint(uint64(secret[i]), l.base)
		ends[i+1] = ends[i] + len(numbers[i]) + len(l.separator)
	}
	least := ends[len(secret)]
	for i := part; i < len(ends); i++ {
		least = min(least, ends[i]-ends[i-part])
	}
	return strings.Join(numbers, l.separator), least - len(l.separator)
}
