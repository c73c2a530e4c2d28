package schemas_test

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/peerproof/peerproof/fakes/script"
)

// fill gives a value to all that can be written.
func fill(value reflect.Value) {
	switch t := value.Type(); {
	case !value.CanSet():
	case t == reflect.TypeFor[time.Time]():
		value.Set(reflect.ValueOf(time.Unix(1, 0)))
	case t == reflect.TypeFor[script.JSON]():
		value.SetString(`1`)
	case choices[t] != nil:
		value.SetString(choices[t].Enum[0])
	case t.Kind() == reflect.Struct:
		for _, field := range value.Fields() {
			fill(field)
		}
	case t.Kind() == reflect.Pointer:
		value.Set(reflect.New(t.Elem()))
		fill(value.Elem())
	case t.Kind() == reflect.Slice:
		value.Set(reflect.MakeSlice(t, 1, 1))
		fill(value.Index(0))
	case t.Kind() == reflect.Map:
		key, member := reflect.New(t.Key()).Elem(), reflect.New(t.Elem()).Elem()
		fill(key)
		fill(member)
		value.Set(reflect.MakeMap(t))
		value.SetMapIndex(key, member)
	case t.Kind() == reflect.Bool:
		value.SetBool(true)
	case t.Kind() == reflect.String:
		value.SetString("a")
	default:
		value.Set(reflect.ValueOf(1).Convert(t))
	}
}

// sameMembers follows a full document down the schema.
func (e explorer) sameMembers(t *testing.T, s *schema, value gjson.Result) {
	t.Helper()
	switch s = e.resolve(s); {
	case s.AnyOf != nil:
		e.sameMembers(t, s.AnyOf[0], value)
	case s.Items != nil:
		e.sameMembers(t, s.Items, value.Get("0"))
	case s.Properties != nil:
		written, described := slices.Sorted(maps.Keys(value.Map())), slices.Sorted(maps.Keys(s.Properties))
		if !slices.Equal(written, described) {
			t.Errorf("the file has %v, and the schema %v", written, described)
		}
		for name, property := range s.Properties {
			e.sameMembers(t, property, value.Get(name))
		}
	}
}

func TestWrittenFilesHaveJustWhatTheirSchemasSay(t *testing.T) {
	for name, s := range sources {
		if !s.written {
			continue
		}
		validate, e := validator(t, name), explorer{s.generate()}
		document := reflect.New(reflect.TypeOf(s.document).Elem())
		document.Elem().FieldByName("Version").SetInt(1)
		emptiest, _ := json.Marshal(document.Interface())
		fill(document.Elem())
		fullest, _ := json.Marshal(document.Interface())
		for _, written := range [][]byte{emptiest, fullest} {
			if err := validate(written); err != nil {
				t.Errorf("%s: %s: %v", name, written, err)
			}
		}
		e.sameMembers(t, e.root, gjson.ParseBytes(fullest))
		if validate([]byte(with(script.JSON(fullest), "version", `"1"`))) == nil {
			t.Errorf("%s: the schema accepts anything", name)
		}
	}
}
