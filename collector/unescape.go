package collector

import (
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
	return unescape(data, '%', decodePercent)
}

// unescapeBackslashes undoes the escapes of JSON, \x41, and Rust's \u{41}.
func unescapeBackslashes(data string) string { return unescape(data, '\\', decodeBackslash) }

// unescape calls decode on what follows each mark. It returns the meaning and
// the bytes used, which are none if that is no escape.
func unescape(data string, mark byte, decode func(rest string) (string, int)) string {
	var out strings.Builder
	kept := 0
	for at := 0; ; {
		skipped := strings.IndexByte(data[at:], mark)
		if skipped < 0 {
			break
		}
		at += skipped + 1
		if meaning, used := decode(data[at:]); used > 0 {
			if kept == 0 {
				out.Grow(len(data))
			}
			out.WriteString(data[kept : at-1])
			out.WriteString(meaning)
			at += used
			kept = at
		}
	}
	if kept == 0 {
		return data
	}
	out.WriteString(data[kept:])
	return out.String()
}

func decodePercent(rest string) (string, int) {
	if value, valid := hexValue(rest, 2); valid {
		return string([]byte{byte(value)}), 2
	}
	return "", 0
}

func decodeBackslash(rest string) (string, int) {
	const escapes, meanings = `"\/'bfnrt`, "\"\\/'\b\f\n\r\t"
	switch {
	case rest == "":
	case rest[0] == 'u':
		return decodeUnicode(rest)
	case rest[0] == 'x':
		if meaning, used := decodePercent(rest[1:]); used > 0 {
			return meaning, 1 + used
		}
	default:
		if i := strings.IndexByte(escapes, rest[0]); i >= 0 {
			return meanings[i : i+1], 1
		}
	}
	return "", 0
}

func decodeUnicode(rest string) (string, int) {
	if braced, found := strings.CutPrefix(rest, "u{"); found {
		digits := strings.IndexByte(braced[:min(len(braced), len("10ffff}"))], '}')
		if value, valid := hexValue(braced, digits); valid {
			return string(value), len("u{}") + digits
		}
	}
	first, valid := hexValue(rest[1:], 4)
	if !valid {
		return "", 0
	}
	if next, follows := strings.CutPrefix(rest[5:], `\u`); follows && utf16.IsSurrogate(first) {
		if second, valid := hexValue(next, 4); valid {
			return string(utf16.DecodeRune(first, second)), 11
		}
	}
	return string(first), 5
}

func hexValue(s string, digits int) (value rune, valid bool) {
	if digits < 1 || len(s) < digits {
		return 0, false
	}
	for _, digit := range []byte(s[:digits]) {
		switch lower := digit | 0x20; {
		case digit >= '0' && digit <= '9':
			value = value<<4 | rune(digit-'0')
		case lower >= 'a' && lower <= 'f':
			value = value<<4 | rune(lower-'a'+10)
		default:
			return 0, false
		}
	}
	return value, true
}
