package collector

import (
	"regexp"
	"slices"
	"strings"
)

// Locator tells which bytes of a text spell a secret, so that they can be marked or
// hidden. It knows the forms that [Collector.Leaks] knows, and suits short texts.
type Locator struct{ matcher *matcher }

// Range is the bytes from Start up to End.
type Range struct{ Start, End int }

// NewLocator prepares a search for the secrets.
func NewLocator(secrets ...Secret) (*Locator, error) {
	m, err := newMatcher(secrets)
	if err != nil {
		return nil, err
	}
	return &Locator{matcher: m}, nil
}

// Locate returns every spelling in the text, in order. Those that touch are joined.
func (l *Locator) Locate(text string) []Range {
	hits := l.matcher.search(text)
	if len(hits) == 0 {
		return nil
	}
	covered := make([]bool, len(text))
	for _, v := range viewsOf(text) {
		for _, n := range l.matcher.needles {
			if slices.ContainsFunc(hits, func(h hit) bool { return h.secret == n.secret }) {
				v.cover(n, covered)
			}
		}
	}
	var ranges []Range
	for i := range covered {
		switch {
		case !covered[i]:
		case i > 0 && covered[i-1]:
			ranges[len(ranges)-1].End++
		default:
			ranges = append(ranges, Range{i, i + 1})
		}
	}
	return ranges
}

// Withhold replaces each spelling in the text by "[withheld]". If a secret could
// still be found after that, it replaces all of the text.
func (l *Locator) Withhold(text string) string {
	var out strings.Builder
	done := 0
	for _, found := range l.Locate(text) {
		out.WriteString(text[done:found.Start] + withheld)
		done = found.End
	}
	if text = out.String() + text[done:]; l.matcher.holds(text) {
		return withheld
	}
	return text
}

// view is a text with some escapes undone. Byte i of it, or its end, was at origin[i].
type view struct {
	text   string
	origin []int
}

var (
	percentEscape   = regexp.MustCompile(`%[[:xdigit:]]{2}`)
	lineBreak       = regexp.MustCompile(`\r?\n`)
	formEscape      = regexp.MustCompile(`%[[:xdigit:]]{2}|\+`)
	backslashEscape = regexp.MustCompile(`\\(?:u[dD][89abAB][[:xdigit:]]{2}\\u[[:xdigit:]]{4}|u[[:xdigit:]]{4}|u\{[[:xdigit:]]{1,6}\}|x[[:xdigit:]]{2}|["\\/'bfnrt])`)
)

// viewsOf gives the views that the matcher searches.
func viewsOf(text string) []view {
	percents := func(s string) string { return unescapePercents(s, true) }
	v := view{text: text, origin: make([]int, len(text)+1)}
	for i := range v.origin {
		v.origin[i] = i
	}
	views := []view{v}
	if unwrap(text) != text {
		views = append(views, v.undo(lineBreak, func(string) string { return "" }))
	}
	for range escapeLayers {
		backslashes := v.undo(backslashEscape, unescapeBackslashes)
		both := backslashes.undo(percentEscape, percents)
		for _, next := range []view{backslashes, both, v.undo(percentEscape, percents), v.undo(formEscape, percents)} {
			if !slices.ContainsFunc(views, func(old view) bool { return old.text == next.text }) {
				views = append(views, next)
			}
		}
		v = both
	}
	return views
}

func (v view) undo(escape *regexp.Regexp, meaningOf func(string) string) view {
	var text strings.Builder
	var origin []int
	done := 0
	for _, at := range escape.FindAllStringIndex(v.text, -1) {
		meaning := meaningOf(v.text[at[0]:at[1]])
		text.WriteString(v.text[done:at[0]] + meaning)
		origin = append(append(origin, v.origin[done:at[0]]...), slices.Repeat(v.origin[at[0]:at[0]+1], len(meaning))...)
		done = at[1]
	}
	return view{text: text.String() + v.text[done:], origin: append(origin, v.origin[done:]...)}
}

func (v view) cover(n needle, covered []bool) {
	next := 0
	for at := 0; at+n.least <= len(v.text); at++ {
		if strings.Contains(n.text, v.text[at:at+n.least]) {
			for next = max(next, v.origin[at]); next < v.origin[at+n.least]; next++ {
				covered[next] = true
			}
		}
	}
}
