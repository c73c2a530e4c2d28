package report

import (
	"slices"
	"strings"

	"github.com/peerproof/peerproof/internal/text"
)

// marked is a text in pieces. The template escapes each, so no markup is built here.
type marked []piece

type piece struct {
	Text string
	// Planted names the leak that the piece spells, if it does.
	Planted string
}

// HasMark reports whether the text holds a leak.
func (m marked) HasMark() bool {
	return slices.ContainsFunc(m, func(p piece) bool { return p.Planted != "" })
}

// marker holds the spellings of a finding's leaks, the longest first.
type marker []piece

func newMarker(leaks []Leak) (m marker) {
	for _, leak := range leaks {
		for _, mark := range leak.Marks {
			if mark != "" {
				m = append(m, piece{Text: mark, Planted: leak.Planted})
			}
		}
	}
	slices.SortStableFunc(m, func(a, b piece) int { return len(b.Text) - len(a.Text) })
	return m
}

func (m marker) mark(s string) marked {
	if s == "" {
		return nil
	}
	for i, spelling := range m {
		if !strings.Contains(s, spelling.Text) {
			continue
		}
		var pieces marked
		for between := range strings.SplitSeq(s, spelling.Text) {
			pieces = append(append(pieces, m[i+1:].mark(between)...), piece{text.Printable(spelling.Text), spelling.Planted})
		}
		return pieces[:len(pieces)-1]
	}
	return marked{{Text: text.Printable(s)}}
}
