package datafile

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
)

// toUTF8 undoes what editors and shells add: UTF-16, a byte-order mark, CRLF.
func (f *File) toUTF8(data []byte) ([]byte, error) {
	if len(data) > MaxBytes {
		return nil, f.errorf(0, "the file is larger than %d MiB", MaxBytes>>20)
	}
	if order, isUTF16 := utf16Order(data); isUTF16 {
		decoded, err := unicode.UTF16(order, unicode.UseBOM).NewDecoder().Bytes(data)
		if err != nil || len(data)%2 != 0 {
			return nil, f.errorf(0, "the file starts as UTF-16, but is not")
		}
		data = decoded
	}
	data = bytes.TrimLeft(data, "\ufeff")
	data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	data = bytes.ReplaceAll(data, []byte("\r"), []byte("\n"))
	for i, line := range bytes.Split(data, []byte("\n")) {
		if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return nil, f.errorf(i+1, "this line is not UTF-8 text; save the file as UTF-8")
		}
	}
	return data, nil
}

// utf16Order goes by the mark or, without one, by the zero half of an ASCII character.
func utf16Order(data []byte) (unicode.Endianness, bool) {
	switch {
	case len(data) < 2:
		return unicode.LittleEndian, false
	case data[0] == 0xfe && data[1] == 0xff, data[0] == 0 && data[1] != 0:
		return unicode.BigEndian, true
	default:
		return unicode.LittleEndian, (data[0] == 0xff && data[1] == 0xfe) || (data[0] != 0 && data[1] == 0)
	}
}

// Lines reads a plain text file, in the encodings and within the size that [Load]
// accepts. Its errors never quote the contents.
func Lines(path string) ([]string, error) {
	data, err := Read(path)
	if err == nil {
		data, err = (&File{name: path}).toUTF8(data)
	}
	return strings.Split(string(data), "\n"), err
}
