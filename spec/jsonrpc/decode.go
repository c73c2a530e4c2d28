package jsonrpc

import (
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Decode reads params or a result into the value that into points to, as
// strictly as Codex does. A struct field is required unless its tag has
// omitzero; names are case-sensitive; null stands only for an optional field,
// a pointer or raw JSON; unknown members are ignored. Absent data counts as null.
func Decode(data []byte, into any) error {
	if len(data) == 0 {
		data = []byte("null")
	}
	return decodeValue(data, reflect.ValueOf(into).Elem())
}

func decodeValue(data jsontext.Value, into reflect.Value) error {
	if into.Kind() == reflect.Pointer {
		if data.Kind() == 'n' {
			return nil
		}
		into.Set(reflect.New(into.Type().Elem()))
		return decodeValue(data, into.Elem())
	}
	switch custom := into.Addr().Interface().(type) {
	case json.Unmarshaler:
		return custom.UnmarshalJSON(data)
	case encoding.TextUnmarshaler:
		var text string
		if err := Decode(data, &text); err != nil {
			return err
		}
		return custom.UnmarshalText([]byte(text))
	}
	switch kind := into.Kind(); {
	case kind == reflect.Struct:
		members, err := objectMembers(data)
		if err != nil {
			return err
		}
		return decodeFields(members, into)
	case kind == reflect.Map:
		return decodeMap(data, into)
	case kind == reflect.Slice && into.Type().Elem().Kind() != reflect.Uint8:
		return decodeSlice(data, into)
	case data.Kind() == 'n' || jsonv2.Unmarshal(data, into.Addr().Interface()) != nil:
		return fmt.Errorf("expected %s", describeKind(into))
	}
	return nil
}

func objectMembers(data jsontext.Value) (map[string]jsontext.Value, error) {
	if data.Kind() != '{' {
		return nil, errors.New("expected an object")
	}
	var members map[string]jsontext.Value
	if err := jsonv2.Unmarshal(data, &members); err != nil {
		return nil, fmt.Errorf("invalid JSON: %w", err)
	}
	return members, nil
}

func decodeFields(members map[string]jsontext.Value, into reflect.Value) error {
	for _, field := range reflect.VisibleFields(into.Type()) {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "" || name == "-" {
			continue
		}
		data, present := members[name]
		if strings.Contains(options, "omitzero") && (!present || data.Kind() == 'n') {
			continue
		}
		if !present {
			if field.Type.Kind() == reflect.Pointer {
				continue
			}
			return fmt.Errorf("missing field `%s`", name)
		}
		if err := decodeValue(data, into.FieldByIndex(field.Index)); err != nil {
			return fmt.Errorf("field `%s`: %w", name, err)
		}
	}
	return nil
}

func decodeMap(data jsontext.Value, into reflect.Value) error {
	members, err := objectMembers(data)
	if err != nil {
		return err
	}
	into.Set(reflect.MakeMapWithSize(into.Type(), len(members)))
	for name, member := range members {
		value := reflect.New(into.Type().Elem()).Elem()
		if err := decodeValue(member, value); err != nil {
			return fmt.Errorf("in a value: %w", err)
		}
		into.SetMapIndex(reflect.ValueOf(name).Convert(into.Type().Key()), value)
	}
	return nil
}

func decodeSlice(data jsontext.Value, into reflect.Value) error {
	var items []jsontext.Value
	if data.Kind() != '[' || jsonv2.Unmarshal(data, &items) != nil {
		return errors.New("expected an array")
	}
	into.Set(reflect.MakeSlice(into.Type(), len(items), len(items)))
	for i, item := range items {
		if err := decodeValue(item, into.Index(i)); err != nil {
			return fmt.Errorf("item %d: %w", i, err)
		}
	}
	return nil
}

func describeKind(value reflect.Value) string {
	switch {
	case value.CanInt():
		return "an integer"
	case value.CanUint():
		return "an integer that is not negative"
	case value.CanFloat():
		return "a number"
	case value.Kind() == reflect.Bool:
		return "true or false"
	case value.Kind() == reflect.Slice:
		return "padded standard base64"
	default:
		return "a string"
	}
}
