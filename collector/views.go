package collector

import (
	"slices"
	"strings"
)

const (
	// escapeLayers is how many times over text may have been escaped.
	escapeLayers = 4
	// longestEscape is a surrogate pair, \ud83d\ude00.
	longestEscape = 12
	// Base64 is wrapped at 60 columns by Ruby, at 64 for PEM and at 76 for MIME.
	narrowestWrap = 60
)

// search finds the secrets in a value.
func (m *matcher) search(data string) []hit {
	hits := m.searchBody(data)
	if len(data) > narrowestWrap {
		if joined := unwrap(data); len(joined) < len(data) {
			hits = m.scan(joined, hits, "wrapped")
		}
	}
	return hits
}

// searchBody looks at the data as it is, and then undoes the escapes. It copies
// only the stretches round them, since a body is large and has few.
func (m *matcher) searchBody(data string) []hit {
	hits := m.scan(data, nil, "")
	// Short stretches show whether there is a match; only long ones, whether it is whole.
	if len(m.scanEscapes(data, m.enough, nil)) > 0 {
		hits = m.scanEscapes(data, m.longest, hits)
	}
	return hits
}

func (m *matcher) scanEscapes(data string, reach int, hits []hit) []hit {
	// Undoing one layer can complete an escape of the next, a little further out.
	reach += escapeLayers * longestEscape
	escapes := escapeFinder{matcher: m, data: data}
	for first := escapes.next(0); first < len(data); {
		last, following := first, escapes.next(first+1)
		for following < len(data) && following-last <= 2*reach {
			last, following = following, escapes.next(following+1)
		}
		hits = m.scanUnescaped(data[max(first-reach, 0):min(last+reach, len(data))], hits)
		first = following
	}
	return hits
}

func (m *matcher) scanUnescaped(data string, hits []hit) []hit {
	for range escapeLayers {
		// Each kind is also undone alone: the secret itself may look like the other.
		backslashes, percents := unescapeBackslashes(data), unescapePercents(data, false)
		both, form := percents, percents
		if backslashes != data {
			both = unescapePercents(backslashes, false)
		}
		if pluses := (escapeFinder{matcher: m, data: percents}); pluses.find('+', 0) < len(percents) {
			form = unescapePercents(data, true)
		}
		views := []string{data, backslashes, percents, both, form}
		for i := 1; i < len(views); i++ {
			if !slices.Contains(views[:i], views[i]) {
				hits = m.scan(views[i], hits, "escaped")
			}
		}
		if both == data {
			break
		}
		data = both
	}
	return hits
}

const escapeMarks = `\%+`

// escapeFinder walks the escapes of all kinds in order, reading the data once for each.
type escapeFinder struct {
	matcher *matcher
	data    string
	// after is one past the next escape of each kind, or 0 before the first look.
	after [len(escapeMarks)]int
}

// next returns the first escape from an offset on, or the length of the data.
func (f *escapeFinder) next(from int) int {
	for kind := range f.after {
		if f.after[kind] <= from {
			f.after[kind] = f.find(escapeMarks[kind], from) + 1
		}
	}
	return min(f.after[0], f.after[1], f.after[2]) - 1
}

func (f *escapeFinder) find(mark byte, at int) int {
	for ; ; at++ {
		skipped := strings.IndexByte(f.data[at:], mark)
		if skipped < 0 {
			return len(f.data)
		}
		if at += skipped; f.isEscape(at) {
			return at
		}
	}
}

func (f *escapeFinder) isEscape(at int) bool {
	rest, used := f.data[at+1:], 0
	switch f.data[at] {
	case '\\':
		_, used = decodeBackslash(rest)
	case '%':
		_, used = decodePercent(rest)
	default:
		// A plus matters only where the space that it stands for could be in a needle.
		beside := &f.matcher.besideSpace
		return (at > 0 && beside[f.data[at-1]]) || (rest != "" && (beside[rest[0]] || rest[0] == '+'))
	}
	return used > 0
}

// unwrap removes each line break that follows a full line of base64 or hex.
func unwrap(data string) string {
	var joined strings.Builder
	kept := 0
	for end := 0; ; end++ {
		length := strings.IndexByte(data[end:], '\n')
		if length < 0 {
			break
		}
		line := strings.TrimSuffix(data[end:end+length], "\r")
		if len(line) >= narrowestWrap && isBase64(line[len(line)-narrowestWrap:]) {
			joined.WriteString(data[kept : end+len(line)])
			kept = end + length + 1
		}
		end += length
	}
	if kept == 0 {
		return data
	}
	return joined.String() + data[kept:]
}

func isBase64(s string) bool {
	return strings.Trim(s, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/-_") == ""
}
