package collector

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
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
	// KeyParts makes a cut-off key or token count as a leak: any 12 bytes in a row
	// of a stretch of 16 or more letters and digits that looks random.
	KeyParts bool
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
	// fragment means that all of text is still only a part of the secret.
	fragment bool
}

var longStretch = regexp.MustCompile(`[A-Za-z0-9]{16,}`)

func (s Secret) needles(index int) []needle {
	const keyPart = 12
	part := len(s.Text)
	if s.MinPart > 0 {
		part = min(s.MinPart, part)
	}
	all := spell(needle{secret: index, text: s.Text, least: part})
	if s.KeyParts {
		for _, stretch := range longStretch.FindAllString(s.Text, -1) {
			if looksRandom(stretch) {
				all = append(all, spell(needle{secret: index, text: stretch, least: keyPart, fragment: stretch != s.Text})...)
			}
		}
	}
	return all
}

// looksRandom tells keys from names such as "customerAccount2024" by how often
// letters and digits take turns.
func looksRandom(stretch string) bool {
	const leastTurns = 3
	turns := 0
	for i := 1; i < len(stretch); i++ {
		if (stretch[i] <= '9') != (stretch[i-1] <= '9') {
			turns++
		}
	}
	return turns >= leastTurns
}

// spell writes a plain needle in the ways that programs print bytes. Escapes are
// handled from the other side, by undoing them in the data.
func spell(plain needle) []needle {
	secret, part := plain.text, plain.least
	var all []needle
	seen := map[string]bool{}
	add := func(form, text string, least int) {
		if part == len(secret) {
			least = len(text)
		}
		if !seen[text] && len(text) >= MinSecretBytes {
			seen[text] = true
			n := plain
			n.form, n.text, n.least = form, text, min(least, len(text))
			all = append(all, n)
		}
	}
	add("", secret, part)
	if utf8.ValidString(secret) {
		add("upper case", strings.ToUpper(secret), part)
		add("lower case", strings.ToLower(secret), part)
		add("UTF-16", inUTF16(secret), 2*part-1)
	}
	add("hex", hex.EncodeToString([]byte(secret)), 2*part)
	add("hex", strings.ToUpper(hex.EncodeToString([]byte(secret))), 2*part)
	for shift := range 3 {
		// Only the characters that depend on no neighbouring byte.
		shifted := make([]byte, shift, shift+len(secret))
		shifted = append(shifted, secret...)
		from, to := (8*shift+5)/6, 8*len(shifted)/6
		add("base64", base64.RawStdEncoding.EncodeToString(shifted)[from:to], (8*part-4)/6)
		add("base64", base64.RawURLEncoding.EncodeToString(shifted)[from:to], (8*part-4)/6)
	}
	for _, list := range byteLists {
		text, least := list.spell(secret, part)
		add("a list of bytes", text, least)
	}
	return all
}

// inUTF16 is little-endian. Without its last zero, ASCII text matches big-endian too.
func inUTF16(secret string) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune(secret)) {
		data = binary.LittleEndian.AppendUint16(data, unit)
	}
	return strings.TrimSuffix(string(data), "\x00")
}

// byteList is how a language prints a byte buffer.
type byteList struct {
	hex       bool
	separator string
}

// Rust's Debug, JSON arrays, Go's %v and Node's Buffer.
var byteLists = []byteList{{false, ", "}, {false, ","}, {false, " "}, {true, " "}}

// spell also returns the shortest spelling of any part bytes in a row.
func (l byteList) spell(secret string, part int) (string, int) {
	var text []byte
	ends := make([]int, len(secret)+1)
	for i := range len(secret) {
		if l.hex {
			text = hex.AppendEncode(text, []byte{secret[i]})
		} else {
			text = strconv.AppendUint(text, uint64(secret[i]), 10)
		}
		text = append(text, l.separator...)
		ends[i+1] = len(text)
	}
	least := len(text)
	for i := part; i < len(ends); i++ {
		least = min(least, ends[i]-ends[i-part])
	}
	return string(text[:len(text)-len(l.separator)]), least - len(l.separator)
}
