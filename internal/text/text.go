// Package text prepares other people's text for messages, terminals and commands.
package text

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Printable escapes everything but newlines, tabs and visible characters, so
// that the text cannot drive a terminal or break an XML document.
func Printable(s string) string {
	var out strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		switch {
		case r == utf8.RuneError && size == 1:
			fmt.Fprintf(&out, `\x%02x`, s[0])
		case r == '\n' || r == '\t' || unicode.IsGraphic(r) || unicode.Is(unicode.Join_Control, r):
			out.WriteRune(r)
		default:
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
		s = s[size:]
	}
	return out.String()
}

// Clip shortens text to at most limit bytes and an ellipsis, between characters.
func Clip[T string | []byte](s T, limit int) string {
	if len(s) <= limit {
		return string(s)
	}
	for back := 0; back < utf8.UTFMax && limit > 0 && !utf8.RuneStart(s[limit]); back++ {
		limit--
	}
	return string(s[:limit]) + "..."
}

var plainWord = regexp.MustCompile(`^[\w@%+:,./-][\w@%+=:,./-]*$`)

// Command joins arguments so that a POSIX shell splits them the same way again.
func Command(argv ...string) string {
	words := make([]string, len(argv))
	for i, arg := range argv {
		if words[i] = arg; !plainWord.MatchString(arg) {
			words[i] = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}

// Count writes "1 rule" or "2 rules".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// Join lists names of any string type.
func Join[T ~string](names []T, separator string) string {
	plain := make([]string, len(names))
	for i, name := range names {
		plain[i] = string(name)
	}
	return strings.Join(plain, separator)
}

// Field is one labelled line of a finding; further lines of the value stay in its
// column. It is empty for an empty value.
func Field(label, value string) string {
	const column = "          "
	if value == "" {
		return ""
	}
	return fmt.Sprintf("%-*s %s", len(column)-1, label, strings.ReplaceAll(value, "\n", "\n"+column))
}
