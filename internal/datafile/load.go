// Package datafile reads the YAML and JSON files that users write. It accepts
// them as editors really save them, decodes them strictly, and reports a mistake
// with its file, line and cause.
package datafile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// The limits on one file.
const (
	MaxBytes = 16 << 20
	MaxDepth = 100
	// MaxValues counts values after aliases are expanded.
	MaxValues = 1_000_000
)

// Error is a mistake in a file. Line is 0 when no line is to blame.
type Error struct {
	File  string
	Line  int
	Cause error
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return fmt.Sprintf("%s: %v", e.File, e.Cause)
	}
	return fmt.Sprintf("%s:%d: %v", e.File, e.Line, e.Cause)
}

func (e *Error) Unwrap() error { return e.Cause }

// File is a file that was loaded, kept to place later errors.
type File struct {
	name string
	root *yaml.Node
	into any
}

// Load reads the file at path into the struct that into points to. The file must
// have a "version" key from 1 to newest, and the struct needs no field for it.
//
// Keys are the fields' yaml tags; the option "required" makes one so. A field
// may be a string, bool, number, time.Duration, pointer, slice, map, struct or
// [Decoder].
func Load(path string, newest int, into any) (*File, error) {
	data, err := Read(path)
	if err != nil {
		return nil, err
	}
	return Parse(path, data, newest, into)
}

// Parse is [Load] for data that is already in memory.
func Parse(name string, data []byte, newest int, into any) (*File, error) {
	file := &File{name: name, into: into}
	data, err := file.toUTF8(data)
	if err != nil {
		return nil, err
	}
	if file.root, err = file.parse(data); err != nil {
		return nil, err
	}
	if _, err := file.measure(file.root, 1, map[*yaml.Node]extent{}); err != nil {
		return nil, err
	}
	root := Value{file: file, node: file.root}
	if err := root.checkVersion(newest); err != nil {
		return nil, err
	}
	return file, root.decodeStruct(reflect.ValueOf(into).Elem(), "version")
}

// At places a cause on the line of the deepest part of the path that exists. A
// path is made of keys and of list indexes written as digits.
func (f *File) At(cause error, path ...string) error {
	value, line := Value{file: f, node: f.root}, f.root.Line
	for _, step := range path {
		entries, _ := value.Entries()
		for _, entry := range entries {
			if entry.Key == step {
				value, line = entry.Value, entry.line
			}
		}
		if i, err := strconv.Atoi(step); err == nil && value.IsList() && i < len(value.node.Content) {
			value = value.child(value.node.Content[i], step)
			line = value.node.Line
		}
	}
	return &Error{File: f.name, Line: line, Cause: cause}
}

func (f *File) errorf(line int, format string, args ...any) error {
	return &Error{File: f.name, Line: line, Cause: fmt.Errorf(format, args...)}
}

// Read returns a file as it was saved, but stops just past [MaxBytes].
func Read(path string) ([]byte, error) {
	data, err := readBounded(path)
	if err != nil {
		return nil, &Error{File: path, Cause: err}
	}
	return data, nil
}

func readBounded(path string) ([]byte, error) {
	var data []byte
	file, err := os.Open(path)
	if err == nil {
		defer file.Close()
		data, err = io.ReadAll(io.LimitReader(file, MaxBytes+1))
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, pathErr.Err
	}
	return data, err
}

var (
	yamlError        = regexp.MustCompile(`^yaml: (?:line (\d+): )?(.*)`)
	unquotedVariable = regexp.MustCompile(`[{\[][^"'\n]*\$\{`)
)

func (f *File) parse(data []byte) (*yaml.Node, error) {
	if json.Valid(data) {
		return f.parseJSON(data)
	}
	var root *yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF) && root == nil:
			return nil, f.errorf(0, "the file is empty")
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, f.syntaxError(err, data)
		case len(document.Content) == 0 || document.Content[0].Tag == "!!null":
		case root != nil:
			return nil, f.errorf(document.Line, "a second document starts here; a file holds only one")
		default:
			root = document.Content[0]
		}
	}
}

func (f *File) syntaxError(err error, data []byte) error {
	match := yamlError.FindStringSubmatch(err.Error())
	if match == nil {
		return f.errorf(0, "not valid YAML or JSON: %w", err)
	}
	line, _ := strconv.Atoi(match[1])
	line = max(line, 1) // The library leaves out line 1.
	if lines := bytes.Split(data, []byte("\n")); line <= len(lines) && strings.HasPrefix(strings.TrimLeft(string(lines[line-1]), " "), "\t") {
		return f.errorf(line, "not valid YAML: indent with spaces, not tabs")
	}
	if unquotedVariable.Match(data) && strings.Contains(match[2], "did not find expected ','") {
		return f.errorf(line, `not valid YAML: inside {...} or [...], a variable needs quotes, as in "${name}"`)
	}
	return f.errorf(line, "not valid YAML or JSON: %s", match[2])
}

func (v Value) checkVersion(newest int) error {
	entries, err := v.Entries()
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if entry.Key != "version" {
			continue
		}
		var version int
		if err := entry.Value.Decode(&version); err != nil {
			return err
		}
		if version < 1 || version > newest {
			return entry.Value.Errorf("%d is not a version that this Peerproof reads; its newest is %d", version, newest)
		}
		return nil
	}
	return v.Errorf(`missing key "version"; begin the file with "version: %d"`, newest)
}
