package engine

import (
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/peerproof/peerproof/fakes/script"
	"github.com/peerproof/peerproof/internal/datafile"
	"github.com/peerproof/peerproof/internal/text"
)

// Load gives the contents of a file to parse.
func Load[S any](path string, parse func(name string, data []byte) (S, error)) (s S, _ error) {
	data, err := datafile.Read(path)
	if err != nil {
		return s, err
	}
	return parse(path, data)
}

// Parse reads a YAML or JSON script into a struct. An error gives the name, the line and the cause.
func (l Language) Parse(name string, data []byte, into any, own ...datafile.Reader) (*datafile.File, error) {
	shared := []datafile.Reader{datafile.ReaderOf(l.readSteps), datafile.ReaderOf(readJSON), datafile.ReaderOf(readBytes)}
	return datafile.Parse(name, data, script.Version, into, append(shared, own...)...)
}

// Format writes a script as JSON that [Language.Parse] reads back.
func Format(document any) ([]byte, error) { return datafile.Format(script.Version, document) }

func (l Language) readSteps(value datafile.Value) (script.Steps, error) {
	if value.IsMapping() {
		return nil, value.Errorf(`expected a list of steps; begin each with "- "`)
	}
	items, err := value.Items()
	if err != nil {
		return nil, err
	}
	types := map[string]reflect.Type{}
	for _, step := range l.Steps() {
		types[VerbOf(step)] = reflect.TypeOf(step)
	}
	steps := make(script.Steps, len(items))
	for i, item := range items {
		step, err := l.readStep(item, types)
		if err != nil {
			return nil, err
		}
		steps[i] = placed{step, item.Place()}
	}
	return steps, nil
}

func (l Language) readStep(item datafile.Value, types map[string]reflect.Type) (script.Step, error) {
	if item.IsList() {
		return nil, item.Errorf("expected a step, found another list")
	}
	entries, err := item.Entries()
	if err != nil {
		return nil, err
	}
	t, err := typeAmong(entries, types)
	if err != nil {
		return nil, item.Errorf("%w", noStepError{err, l})
	}
	into := reflect.New(t)
	if err := item.Decode(into.Interface()); err != nil {
		return nil, err
	}
	step := into.Elem().Interface().(script.Step)
	if err := l.Check(step); err != nil {
		return nil, item.Errorf("%w", err)
	}
	return step, nil
}

// noStepError also tells the steps that there are, from which the schemas are made.
type noStepError struct {
	error
	Language
}

// typeAmong goes by the key that is the verb. One step's option may be another's verb.
func typeAmong(entries []datafile.Entry, types map[string]reflect.Type) (reflect.Type, error) {
	var found []string
	for _, entry := range entries {
		if types[entry.Key] != nil {
			found = append(found, entry.Key)
		}
	}
	for _, verb := range found {
		if !slices.ContainsFunc(found, func(key string) bool { return !hasKey(types[verb], key) }) {
			return types[verb], nil
		}
	}
	switch {
	case len(found) > 1:
		return nil, fmt.Errorf(`%q and %q are two steps; begin each with "- "`, found[0], found[1])
	case len(entries) == 0:
		return nil, errors.New("this step is empty")
	}
	verbs := slices.Sorted(maps.Keys(types))
	var owners []string
	for _, verb := range verbs {
		if !slices.ContainsFunc(entries, func(entry datafile.Entry) bool { return !hasKey(types[verb], entry.Key) }) {
			owners = append(owners, verb)
		}
	}
	if owners != nil {
		return nil, fmt.Errorf(`%q is no step, but an option of %s; put it below its step, with no "- "`, entries[0].Key, strings.Join(owners, ", "))
	}
	return nil, text.CheckName("step", entries[0].Key, verbs)
}

func hasKey(step reflect.Type, key string) bool {
	return key != "" && slices.ContainsFunc(reflect.VisibleFields(step), func(f reflect.StructField) bool { return keyOf(f) == key })
}

func readJSON(value datafile.Value) (script.JSON, error) {
	data, err := value.JSON()
	return script.JSON(data), err
}

func readBytes(value datafile.Value) (script.Bytes, error) {
	if !value.IsMapping() {
		var plain string
		err := value.Decode(&plain)
		return script.Bytes(plain), err
	}
	var encoded struct {
		Hex    *string `yaml:"hex"`
		Base64 *string `yaml:"base64"`
	}
	if err := value.Decode(&encoded); err != nil || (encoded.Hex == nil) == (encoded.Base64 == nil) {
		return "", value.Errorf("expected text, {hex: ...} or {base64: ...}; put quotes round text that starts with a brace")
	}
	decode := base64.StdEncoding.DecodeString
	if encoded.Hex != nil {
		decode = hex.DecodeString
	}
	data, err := decode(strings.Join(strings.Fields(*cmp.Or(encoded.Hex, encoded.Base64)), ""))
	if err != nil {
		return "", value.Errorf("%w", err)
	}
	// Encoded bytes are exact, so they hold no variable.
	return script.Literal(script.Bytes(data)), nil
}

// CheckPatterns finds an operator with an operand that it cannot take.
func CheckPatterns(patterns ...script.JSON) error {
	for _, pattern := range patterns {
		if err := checkPattern(gjson.Parse(string(pattern))); err != nil {
			return err
		}
	}
	return nil
}

func checkPattern(pattern gjson.Result) (err error) {
	if pattern.Type != gjson.JSON {
		return nil
	}
	isOperator := len(pattern.Map()) == 1
	for key, member := range pattern.ForEach {
		switch {
		case isOperator && key.Str == "$exact":
		case isOperator && key.Str == "$present" && !member.IsBool():
			err = fmt.Errorf("$present takes true or false, not %.60s", member.Raw)
		case isOperator && key.Str == "$regex" && member.Type != gjson.String:
			err = fmt.Errorf("$regex takes text, not %.60s", member.Raw)
		case isOperator && key.Str == "$regex":
			_, err = regexp.Compile(member.Str)
		default:
			err = cmp.Or(err, checkPattern(member))
		}
	}
	return err
}
