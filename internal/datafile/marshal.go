package datafile

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"time"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Format writes a whole file, as indented JSON, that [Parse] reads back.
func Format(version int, document any) ([]byte, error) {
	out, err := appendFields(fmt.Appendf(nil, `{"version":%d`, version), reflect.Indirect(reflect.ValueOf(document)))
	if err != nil {
		return nil, err
	}
	formatted := jsontext.Value(out)
	if err := formatted.Indent(jsontext.WithIndent("  ")); err != nil {
		return nil, err
	}
	return append(formatted, '\n'), nil
}

// Marshal is the reverse of [Value.Decode], as compact JSON. It leaves out zero fields
// that are not required. A type with a [Reader] may need to be a [json.Marshaler].
func Marshal(value any) ([]byte, error) { return appendValue(nil, reflect.ValueOf(value)) }

func appendValue(out []byte, value reflect.Value) (_ []byte, err error) {
	var encoded []byte
	switch custom := value.Interface().(type) {
	case json.Marshaler:
		encoded, err = custom.MarshalJSON()
		return append(out, encoded...), err
	case time.Duration:
		return appendQuoted(out, custom.String()), nil
	}
	switch kind := value.Kind(); {
	case (kind == reflect.Pointer || kind == reflect.Interface) && !value.IsNil():
		return appendValue(out, value.Elem())
	case kind == reflect.Struct:
		return appendFields(append(out, '{'), value)
	case kind == reflect.Slice:
		out = append(out, '[')
		for i := 0; i < value.Len() && err == nil; i++ {
			out, err = appendValue(separated(out), value.Index(i))
		}
		return append(out, ']'), err
	case kind == reflect.Map:
		members := map[string]jsontext.Value{}
		for key, member := range value.Seq2() {
			if members[key.String()], err = appendValue(nil, member); err != nil {
				return nil, err
			}
		}
		encoded, err = jsonv2.Marshal(members, jsonv2.Deterministic(true))
	default:
		encoded, err = jsonv2.Marshal(value.Interface())
	}
	return append(out, encoded...), err
}

// appendFields continues an object that is already open, and closes it.
func appendFields(out []byte, value reflect.Value) (_ []byte, err error) {
	for _, field := range reflect.VisibleFields(value.Type()) {
		name, option, _ := strings.Cut(field.Tag.Get("yaml"), ",")
		if member := value.FieldByIndex(field.Index); name != "" && name != "-" && (option == "required" || !member.IsZero()) {
			if out, err = appendValue(append(appendQuoted(separated(out), name), ':'), member); err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
		}
	}
	return append(out, '}'), nil
}

func separated(out []byte) []byte {
	if last := out[len(out)-1]; last == '{' || last == '[' {
		return out
	}
	return append(out, ',')
}
