package datafile

import (
	"fmt"
	"reflect"

	"go.yaml.in/yaml/v3"

	"github.com/peerproof/peerproof/internal/text"
)

// Reader reads a type in its own way, for instance because it has two forms.
type Reader struct {
	of   reflect.Type
	read func(Value) (any, error)
}

// ReaderOf makes the [Reader] for each value of type T in a file.
func ReaderOf[T any](read func(Value) (T, error)) Reader {
	return Reader{reflect.TypeFor[T](), func(v Value) (any, error) { return read(v) }}
}

// Value is a place in a file.
type Value struct {
	file *File
	node *yaml.Node
	// key is the nearest key above, which errors name.
	key string
}

// Entry is one key of a mapping.
type Entry struct {
	Key   string
	Value Value
	line  int
}

// IsList reports whether the value is a sequence.
func (v Value) IsList() bool { return v.node.Kind == yaml.SequenceNode }

// IsMapping reports whether the value has keys.
func (v Value) IsMapping() bool { return v.node.Kind == yaml.MappingNode }

// IsNull reports whether the value is null or was left empty.
func (v Value) IsNull() bool { return v.node.Tag == "!!null" }

// Items lists a sequence.
func (v Value) Items() ([]Value, error) {
	if !v.IsList() && !v.IsNull() {
		return nil, v.mismatch("a list such as [a, b]")
	}
	items := make([]Value, len(v.node.Content))
	for i, item := range v.node.Content {
		items[i] = v.child(item, v.key)
	}
	return items, nil
}

// Place is the value's file and line, as in "a.yaml:3".
func (v Value) Place() string { return fmt.Sprintf("%s:%d", v.file.name, v.node.Line) }

// Errorf makes an error that names the value's file, line and key.
func (v Value) Errorf(format string, args ...any) error {
	if v.key == "" {
		return v.file.errorf(v.node.Line, format, args...)
	}
	return v.file.errorf(v.node.Line, "%s: %w", v.key, fmt.Errorf(format, args...))
}

func (v Value) child(node *yaml.Node, key string) Value {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	return Value{file: v.file, node: node, key: key}
}

// Entries lists a mapping in order, followed by what its merge keys add.
func (v Value) Entries() ([]Entry, error) {
	if !v.IsMapping() && !v.IsNull() {
		return nil, v.mismatch("keys with values")
	}
	var entries, merged []Entry
	lines := map[string]int{}
	for i := 0; i < len(v.node.Content); i += 2 {
		key := v.child(v.node.Content[i], v.key)
		value := v.child(v.node.Content[i+1], key.node.Value)
		if key.node.Kind != yaml.ScalarNode {
			return nil, key.mismatch("a key")
		}
		if key.node.Tag == "!!merge" {
			more, err := value.mergedEntries()
			if err != nil {
				return nil, err
			}
			merged = append(merged, more...)
			continue
		}
		if first, repeated := lines[value.key]; repeated {
			return nil, key.Errorf("the key %q is already set on line %d", value.key, first)
		}
		lines[value.key] = key.node.Line
		entries = append(entries, Entry{Key: value.key, Value: value, line: key.node.Line})
	}
	for _, entry := range merged {
		if _, set := lines[entry.Key]; !set {
			lines[entry.Key] = entry.line
			entries = append(entries, entry)
		}
	}
	return entries, nil
}

func (v Value) mergedEntries() ([]Entry, error) {
	if !v.IsList() {
		return v.Entries()
	}
	var all []Entry
	for _, source := range v.node.Content {
		entries, err := v.child(source, v.key).Entries()
		if err != nil {
			return nil, err
		}
		all = append(all, entries...)
	}
	return all, nil
}

func (v Value) mismatch(expected string) error {
	switch {
	case v.IsList():
		return v.Errorf("expected %s, found a list", expected)
	case v.IsMapping() && v.node.Style == yaml.FlowStyle:
		return v.Errorf("expected %s, found {...}; put quotes round text that starts with a brace", expected)
	case v.IsMapping():
		return v.Errorf(`expected %s, found keys with values; put quotes round text that holds ": "`, expected)
	case v.IsNull():
		return v.Errorf("expected %s, found nothing", expected)
	default:
		return v.Errorf("expected %s, found %q", expected, text.Clip(v.node.Value, 80))
	}
}
