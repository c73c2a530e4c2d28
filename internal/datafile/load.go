// Package datafile reads the YAML and JSON files that users write. It accepts
// them as editors really save them, decodes them strictly, and reports a mistake
// with its file, line and cause.
package datafile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"reflect"
	"strconv"

	"go.yaml.in/yaml/v3"
)

// The limits on one file.
const (
	MaxBytes = 16 << 20
	MaxDepth = 100
	// MaxValues counts values after aliases are expanded.
	MaxValues = 1_000_000
	// MaxExpandedBytes counts the text of all keys and values after aliases are expanded.
	MaxExpandedBytes = 64 << 20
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

// UnknownKeyError is the cause of an [Error] for a key that the format does not have.
type UnknownKeyError struct {
	error
	// Known are the keys that it has there.
	Known []string
}

// File is a file that was loaded, kept to place later errors.
type File struct {
	name    string
	root    *yaml.Node
	readers []Reader
}

// Load reads the file at path into the struct that into points to. The file must
// have a "version" key from 1 to newest, and the struct needs no field for it.
//
// Keys are the fields' yaml tags; the option "required" makes one so. A field
// may be a string, bool, number, time.Duration, pointer, slice, map or struct.
func Load(path string, newest int, into any) (*File, error) {
	data, err := Read(path)
	if err != nil {
		return nil, err
	}
	return Parse(path, data, newest, into)
}

// Parse is [Load] for data that is already in memory, and for types that need readers.
func Parse(name string, data []byte, newest int, into any, readers ...Reader) (*File, error) {
	root, err := Root(name, data)
	if err != nil {
		return nil, err
	}
	root.file.readers = readers
	if err := root.checkVersion(newest); err != nil {
		return nil, err
	}
	return root.file, root.decodeStruct(reflect.ValueOf(into).Elem(), "version")
}

// Root reads a file whose format is not known yet. It checks only syntax and limits.
func Root(name string, data []byte) (Value, error) {
	file := &File{name: name}
	data, err := file.toUTF8(data)
	if err == nil {
		file.root, err = file.parse(unfenced(data))
	}
	if err == nil {
		_, err = file.measure(file.root, 1, map[*yaml.Node]extent{})
	}
	if err == nil {
		err = file.checkTyping(file.root)
	}
	return Value{file: file, node: file.root}, err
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
	var data []byte
	file, err := os.Open(path)
	if err == nil {
		defer file.Close()
		data, err = io.ReadAll(io.LimitReader(file, MaxBytes+1))
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if err != nil {
		return nil, &Error{File: path, Cause: err}
	}
	return data, nil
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
