package collector

import (
	"fmt"
	"slices"
	"strings"
)

const (
	gramBytes = 8
	// Of the pieces that start at every fourth byte, one lies within any gram.
	stride     = 4
	pieceBytes = gramBytes - stride + 1
	filterBits = 20
)

// matcher finds every needle in one pass over the data, however many there are.
// It indexes eight-byte grams of each, spaced so that any match holds one.
type matcher struct {
	secrets []Secret
	needles []needle
	// short are the needles with no such gram.
	short []int
	// last maps a gram's bytes to its latest entry in grams, counted from 1.
	last  map[uint64]int32
	grams []gram
	// The filters say which pieces and grams cannot be in any needle.
	pieces, wholeGrams filter
	// Every needle matches once enough of its bytes do, and none is longer than longest.
	enough, longest int
	// besideSpace marks the bytes that some needle has next to a space.
	besideSpace [256]bool
}

type gram struct{ needle, offset, previous int32 }

type filter [1 << filterBits / 64]uint64

// slot is Fibonacci hashing.
func slot(word uint64) uint64 { return word * 0x9e3779b97f4a7c15 >> (64 - filterBits) }

func (f *filter) add(word uint64) { f[slot(word)/64] |= 1 << (slot(word) % 64) }

func (f *filter) mayHold(word uint64) bool { return f[slot(word)/64]&(1<<(slot(word)%64)) != 0 }

// piece keeps the first bytes of a word.
func piece(word uint64) uint64 { return word & (1<<(8*pieceBytes) - 1) }

func load(s string) uint64 {
	_ = s[7]
	return uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
		uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
}

// hit is the best match of one secret in one piece of data.
type hit struct {
	secret  int
	form    string
	partial bool
	// offset is -1 if escapes had to be undone first.
	offset int
}

func newMatcher(secrets []Secret) (*matcher, error) {
	m := &matcher{secrets: secrets, last: make(map[uint64]int32, 100*len(secrets))}
	for i, secret := range secrets {
		if len(secret.Text) < MinSecretBytes || (secret.MinPart != 0 && secret.MinPart < MinSecretBytes) {
			return nil, fmt.Errorf("secret %q: fewer than %d bytes cannot be told from chance", secret.Label, MinSecretBytes)
		}
		m.needles = append(m.needles, secret.needles(i)...)
	}
	for i, n := range m.needles {
		m.index(i, n)
	}
	return m, nil
}

func (m *matcher) index(i int, n needle) {
	m.enough, m.longest = max(m.enough, n.least), max(m.longest, len(n.text))
	for at := 1; at < len(n.text); at++ {
		if n.text[at] == ' ' || n.text[at-1] == ' ' {
			m.besideSpace[n.text[at]], m.besideSpace[n.text[at-1]] = true, true
		}
	}
	if n.least < gramBytes {
		m.short = append(m.short, i)
		return
	}
	for offset := 0; offset+gramBytes <= len(n.text); offset += n.least - gramBytes + 1 {
		word := load(n.text[offset:])
		m.grams = append(m.grams, gram{int32(i), int32(offset), m.last[word]})
		m.last[word] = int32(len(m.grams))
		m.wholeGrams.add(word)
		for shift := range stride {
			m.pieces.add(piece(word >> (8 * shift)))
		}
	}
}

// scan adds the matches in data as it is. How names what was undone to get the data.
func (m *matcher) scan(data string, hits []hit, how string) []hit {
	if len(data) >= gramBytes {
		end := len(data) - gramBytes
		for at := m.nextPiece(data, 0); at <= end; at = m.nextPiece(data, at+stride) {
			hits = m.scanGrams(data, max(at-stride+1, 0), at, hits, how)
		}
		// These grams have their piece too near the end to be loaded.
		hits = m.scanGrams(data, end-end%stride+1, end, hits, how)
	}
	for _, i := range m.short {
		n := &m.needles[i]
		for offset := 0; offset+n.least <= len(n.text); offset++ {
			part := n.text[offset : offset+n.least]
			if at := strings.Index(data, part); at >= 0 {
				hits = n.extend(data, at, offset, hits, how)
			}
		}
	}
	return hits
}

// nextPiece is the loop that nearly all data goes through, and no further.
func (m *matcher) nextPiece(data string, at int) int {
	pieces := &m.pieces
	for at+gramBytes <= len(data) && !pieces.mayHold(piece(load(data[at:at+gramBytes]))) {
		at += stride
	}
	return at
}

func (m *matcher) scanGrams(data string, first, last int, hits []hit, how string) []hit {
	for at := first; at <= last; at++ {
		if word := load(data[at:]); m.wholeGrams.mayHold(word) {
			for i := m.last[word]; i != 0; i = m.grams[i-1].previous {
				g := m.grams[i-1]
				hits = m.needles[g.needle].extend(data, at, int(g.offset), hits, how)
			}
		}
	}
	return hits
}

// extend grows a match of data[at:] and n.text[offset:] both ways. Each secret
// keeps one hit: the first whole one, or else the first.
func (n *needle) extend(data string, at, offset int, hits []hit, how string) []hit {
	// What cannot improve on a hit is skipped, or a long match would cost its square.
	earlier := slices.IndexFunc(hits, func(old hit) bool { return old.secret == n.secret })
	if earlier >= 0 && (!hits[earlier].partial || n.fragment || offset > 0) {
		return hits
	}
	for at > 0 && offset > 0 && data[at-1] == n.text[offset-1] {
		at, offset = at-1, offset-1
	}
	length := commonPrefix(data[at:], n.text[offset:])
	if length < n.least {
		return hits
	}
	h := hit{secret: n.secret, form: n.form, partial: n.fragment || length < len(n.text), offset: at}
	if how != "" {
		h.form, h.offset = strings.TrimSpace(how+" "+n.form), -1
	}
	if earlier < 0 {
		return append(hits, h)
	}
	if !h.partial {
		hits[earlier] = h
	}
	return hits
}

func commonPrefix(a, b string) int {
	length := 0
	for length < len(a) && length < len(b) && a[length] == b[length] {
		length++
	}
	return length
}
