package collector

import (
	"fmt"
	"slices"
	"strings"
)

const (
	gramBytes  = 8
	filterBits = 20
)

// matcher finds every needle in one pass over the data, however many there are.
// It indexes eight-byte pieces of each, spaced so that any match holds one.
type matcher struct {
	needles []needle
	// short are the needles with no such piece.
	short  []int
	grams  map[uint64][]gram
	filter []uint64
}

type gram struct{ needle, offset int }

// hit is the best match of one secret in one piece of data.
type hit struct {
	secret  int
	form    string
	partial bool
	// offset is -1 if escapes had to be undone first.
	offset int
}

func newMatcher(secrets []Secret) (*matcher, error) {
	m := &matcher{grams: map[uint64][]gram{}, filter: make([]uint64, 1<<filterBits/64)}
	for i, secret := range secrets {
		if len(secret.Text) < MinSecretBytes || (secret.MinPart != 0 && secret.MinPart < MinSecretBytes) {
			return nil, fmt.Errorf("secret %q: fewer than %d bytes cannot be told from chance", secret.Label, MinSecretBytes)
		}
		m.needles = append(m.needles, secret.needles(i)...)
	}
	for i, n := range m.needles {
		if n.least < gramBytes {
			m.short = append(m.short, i)
			continue
		}
		for offset := 0; offset+gramBytes <= len(n.text); offset += n.least - gramBytes + 1 {
			word := load(n.text[offset:])
			m.grams[word] = append(m.grams[word], gram{i, offset})
			m.filter[slot(word)/64] |= 1 << (slot(word) % 64)
		}
	}
	return m, nil
}

func load(s string) uint64 {
	_ = s[7]
	return uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
		uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
}

// slot is Fibonacci hashing.
func slot(word uint64) uint64 { return word * 0x9e3779b97f4a7c15 >> (64 - filterBits) }

// search looks at the data as it is, and then with each layer of escapes undone.
func (m *matcher) search(data string) []hit {
	const layers = 4
	hits := m.scan(data, nil, false)
	for range layers {
		// Each kind is also undone alone: the secret itself may look like the other.
		backslashes, percents := unescapeBackslashes(data), unescapePercents(data, false)
		both := unescapePercents(backslashes, false)
		tried := []string{data}
		for _, view := range []string{backslashes, percents, both, unescapePercents(data, true)} {
			if !slices.Contains(tried, view) {
				tried, hits = append(tried, view), m.scan(view, hits, true)
			}
		}
		if both == data {
			break
		}
		data = both
	}
	return hits
}

func (m *matcher) scan(data string, hits []hit, unescaped bool) []hit {
	found := func(n needle, at, offset int) {
		for at > 0 && offset > 0 && data[at-1] == n.text[offset-1] {
			at, offset = at-1, offset-1
		}
		length := commonPrefix(data[at:], n.text[offset:])
		if length < n.least {
			return
		}
		h := hit{secret: n.secret, form: n.form, partial: length < len(n.text), offset: at}
		if unescaped {
			h.form, h.offset = strings.TrimSpace("escaped "+n.form), -1
		}
		hits = keepBest(hits, h)
	}
	for at := 0; at+gramBytes <= len(data); at++ {
		if word := load(data[at:]); m.filter[slot(word)/64]&(1<<(slot(word)%64)) != 0 {
			for _, g := range m.grams[word] {
				found(m.needles[g.needle], at, g.offset)
			}
		}
	}
	for _, i := range m.short {
		n := m.needles[i]
		for offset := 0; offset+n.least <= len(n.text); offset++ {
			if at := strings.Index(data, n.text[offset:offset+n.least]); at >= 0 {
				found(n, at, offset)
			}
		}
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

// keepBest holds one hit for each secret: the first whole one, or the first.
func keepBest(hits []hit, h hit) []hit {
	i := slices.IndexFunc(hits, func(old hit) bool { return old.secret == h.secret })
	if i < 0 {
		return append(hits, h)
	}
	if hits[i].partial && !h.partial {
		hits[i] = h
	}
	return hits
}
