package collector

import (
	"strconv"
	"strings"
	"unicode/utf16"
)

// These decoders run on anything, binary included. So, unlike the standard
// library's, they leave what is not a valid escape as it is.

// unescapePercents undoes %41 and, for a form, the + that stands for a space.
func unescapePercents(data string, form bool) string {
	if form {
		data = strings.ReplaceAll(data, "+", " ")
	}
	return unescape(data, "%", func(rest string) (string, int) {
		if value, valid := hexValue(rest, 2); valid {
			return string([]byte{byte(value)}), 2
		}
		return "", 0
	})
}

// unescapeBackslashes undoes the escapes of JSON, and \x41.
func unescapeBackslashes(data string) string {
	return unescape(data, `\`, func(rest string) (string, int) {
		const escapes, meanings = `"\/'bfnrt`, "\"\\/'\b\f\n\r\t"
		if i := strings.IndexByte(escapes, rest[0]); i >= 0 {
			return meanings[i : i+1], 1
		}
		if value, valid := hexValue(rest[1:], 2); valid && rest[0] == 'x' {
			return string([]byte{byte(value)}), 3
		}
		first, valid := hexValue(rest[1:], 4)
		if !valid || rest[0] != 'u' {
			return "", 0
		}
		if next, follows := strings.CutPrefix(rest[5:], `\u`); follows && utf16.IsSurrogate(first) {
			if second, valid := hexValue(next, 4); valid {
				return string(utf16.DecodeRune(first, second)), 11
			}
		}
		return string(first), 5
	})
}

// unescape calls decode on what follows each mark. It returns the meaning and
// the bytes used, which are none if that is no escape.
func unescape(data, mark string, decode func(rest string) (string, int)) string {
	if !strings.Contains(data, mark) {
		return data
	}
	var out strings.Builder
	out.Grow(len(data))
	for {
		before, rest, _ := strings.Cut(data, mark)
		if rest == "" {
			out.WriteString(data)
			return out.String()
		}
		meaning, used := decode(rest)
		if used == 0 {
			meaning = mark
		}
		out.WriteString(before)
		out.WriteString(meaning)
		data = rest[used:]
	}
}

func hexValue(s string, digits int) (rune, bool) {
	if len(s) < digits || strings.Trim(s[:digits], "0123456789abcdefABCDEF") != "" {
		return 0, false
	}
	value, err := strconv.ParseUint(s[:digits], 16, 16)
	return rune(value), err == nil
}
