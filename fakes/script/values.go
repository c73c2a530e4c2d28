package script

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf8"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/peerproof/peerproof/spec/jsonrpc"
)

// JSON is the text of a JSON value, so numbers stay exact. Empty means absent.
type JSON string

// JSONOf encodes a Go value. It panics on one that JSON cannot hold, such as a channel.
func JSONOf(value any) JSON {
	if raw, ok := value.(JSON); ok {
		return cmp.Or(raw, "null")
	}
	// A message inside the value is as its peer wrote it, repeated keys included.
	encoded, err := jsonv2.Marshal(value, jsonv2.Deterministic(true), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	if err != nil {
		panic(err)
	}
	return JSON(encoded)
}

// JSONf puts each value, encoded as JSON, in the place of a %v.
func JSONf(format string, values ...any) JSON {
	encoded := make([]any, len(values))
	for i, value := range values {
		encoded[i] = JSONOf(value)
	}
	return JSON(fmt.Sprintf(format, encoded...))
}

// Get follows a path of keys and indexes, such as "params.input.0.text".
func (j JSON) Get(path string) JSON { return JSON(gjson.Get(string(j), path).Raw) }

// Text is a string without its quotes, "" for null, and any other value as it is.
func (j JSON) Text() string {
	if value := j.parse(); value.Type == gjson.String || value.Type == gjson.Null {
		return value.Str
	}
	return string(j)
}

// Merge lays a patch over the value: objects merge, and all else replaces.
func (j JSON) Merge(patch JSON) JSON {
	if !j.parse().IsObject() || !patch.parse().IsObject() {
		return cmp.Or(patch, j)
	}
	var members []string
	changes := patch.parse().Map()
	for key, value := range j.parse().ForEach {
		members = append(members, key.Raw+":"+string(JSON(value.Raw).Merge(JSON(changes[key.Str].Raw))))
		delete(changes, key.Str)
	}
	for key, value := range patch.parse().ForEach {
		if _, isNew := changes[key.Str]; isNew {
			members = append(members, key.Raw+":"+value.Raw)
		}
	}
	return JSON("{" + strings.Join(members, ",") + "}")
}

func (j JSON) parse() gjson.Result { return gjson.Parse(string(j)) }

// MarshalJSON writes the value.
func (j JSON) MarshalJSON() ([]byte, error) {
	var compact bytes.Buffer
	if err := json.Compact(&compact, []byte(cmp.Or(j, "null"))); err != nil {
		return nil, fmt.Errorf("%.60q is not JSON: %w", string(j), err)
	}
	return compact.Bytes(), nil
}

// UnmarshalJSON keeps the value as it is.
func (j *JSON) UnmarshalJSON(data []byte) error {
	*j = JSON(data)
	return nil
}

// Bytes are any bytes. A file gives them as text, as {hex: ...} or as {base64: ...}.
// Only UTF-8 text can hold variables.
type Bytes string

// MarshalJSON writes text if the bytes are UTF-8, and base64 if not.
func (b Bytes) MarshalJSON() ([]byte, error) {
	if utf8.ValidString(string(b)) {
		return jsonrpc.Marshal(string(b))
	}
	return jsonrpc.Marshal(map[string][]byte{"base64": []byte(strings.ReplaceAll(string(b), "$${", "${"))})
}

// Literal protects text or JSON, so that nothing in it is taken for a variable.
func Literal[T ~string](s T) T { return T(strings.ReplaceAll(string(s), "${", "$${")) }
