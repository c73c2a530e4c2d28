package datafile

import "strings"

// Lines reads a plain text file, in the encodings and within the size that [Load]
// accepts. Its errors never quote the contents.
func Lines(path string) ([]string, error) {
	data, err := readBounded(path)
	if err != nil {
		return nil, &Error{File: path, Cause: err}
	}
	if data, err = (&File{name: path}).toUTF8(data); err != nil {
		return nil, err
	}
	return strings.Split(string(data), "\n"), nil
}
