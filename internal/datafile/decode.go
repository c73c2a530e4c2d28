package datafile

import (
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/peerproof/peerproof/internal/text"
)

// Decode reads the value into what into points to, as [Load] describes.
func (v Value) Decode(into any) error { return v.decode(reflect.ValueOf(into).Elem()) }

func (v Value) decode(into reflect.Value) error {
	for _, reader := range v.file.readers {
		if reader.of == into.Type() {
			value, err := reader.read(v)
			into.Set(reflect.ValueOf(value))
			return err
		}
	}
	switch into.Kind() {
	case reflect.Pointer:
		if v.IsNull() {
			return nil
		}
		into.Set(reflect.New(into.Type().Elem()))
		return v.decode(into.Elem())
	case reflect.Struct:
		return v.decodeStruct(into)
	case reflect.Map:
		return v.decodeMap(into)
	case reflect.Slice:
		return v.decodeSlice(into)
	default:
		return v.decodeScalar(into)
	}
}

func (v Value) decodeStruct(into reflect.Value, handled ...string) error {
	entries, err := v.Entries()
	if err != nil {
		return err
	}
	fields := map[string][]int{}
	var missing []string
	for _, field := range reflect.VisibleFields(into.Type()) {
		if name, option, _ := strings.Cut(field.Tag.Get("yaml"), ","); name != "" && name != "-" {
			fields[name] = field.Index
			if option == "required" {
				missing = append(missing, name)
			}
		}
	}
	known := slices.AppendSeq(handled, maps.Keys(fields))
	for _, entry := range entries {
		// Keys that begin with "x-" give anchors a place to live, and "$schema" is for editors.
		if strings.HasPrefix(entry.Key, "x-") || entry.Key == "$schema" {
			continue
		}
		if err := text.CheckName("key", entry.Key, known); err != nil {
			return &Error{File: v.file.name, Line: entry.line, Cause: &UnknownKeyError{err, known}}
		}
		missing = slices.DeleteFunc(missing, func(name string) bool { return name == entry.Key })
		if index, isField := fields[entry.Key]; isField {
			if err := entry.Value.decode(into.FieldByIndex(index)); err != nil {
				return err
			}
		}
	}
	if len(missing) > 0 {
		return v.Errorf("missing key %q", missing[0])
	}
	return nil
}

func (v Value) decodeMap(into reflect.Value) error {
	entries, err := v.Entries()
	if err != nil {
		return err
	}
	into.Set(reflect.MakeMapWithSize(into.Type(), len(entries)))
	for _, entry := range entries {
		value := reflect.New(into.Type().Elem()).Elem()
		if err := entry.Value.decode(value); err != nil {
			return err
		}
		into.SetMapIndex(reflect.ValueOf(entry.Key).Convert(into.Type().Key()), value)
	}
	return nil
}

func (v Value) decodeSlice(into reflect.Value) error {
	items, err := v.Items()
	if err != nil || v.IsNull() {
		return err
	}
	into.Set(reflect.MakeSlice(into.Type(), len(items), len(items)))
	for i, item := range items {
		if err := item.decode(into.Index(i)); err != nil {
			return err
		}
	}
	return nil
}

// decodeScalar lets the field's type, not YAML's guess, decide what the text
// means: 010 and 1.10 stay as written in a string, and "no" is not a bool.
func (v Value) decodeScalar(into reflect.Value) error {
	if v.node.Style&yaml.TaggedStyle != 0 && !slices.Contains([]string{"!!str", "!!int", "!!float", "!!bool"}, v.node.Tag) {
		return v.Errorf("the tag %s means nothing here", v.node.Tag)
	}
	written := v.node.Value
	expected, valid := "text", v.node.Kind == yaml.ScalarNode && !v.IsNull()
	switch {
	case into.Type() == reflect.TypeFor[time.Duration]():
		duration, err := time.ParseDuration(strings.ReplaceAll(written, " ", ""))
		into.SetInt(int64(duration))
		expected, valid = "a time with its unit, such as 500ms or 2s", valid && err == nil && duration >= 0
	case into.Kind() == reflect.Bool:
		into.SetBool(strings.EqualFold(written, "true"))
		expected, valid = "true or false", valid && (into.Bool() || strings.EqualFold(written, "false"))
	case into.CanInt():
		n, err := strconv.ParseInt(strings.TrimSuffix(written, ".0"), 10, into.Type().Bits())
		into.SetInt(n)
		expected, valid = "a whole number", valid && err == nil
	case into.CanFloat():
		n, err := strconv.ParseFloat(written, 64)
		into.SetFloat(n)
		expected, valid = "a number such as 1.5", valid && err == nil && !math.IsNaN(n) && !math.IsInf(n, 0)
	default:
		into.SetString(written)
	}
	if !valid {
		return v.mismatch(expected)
	}
	return nil
}
