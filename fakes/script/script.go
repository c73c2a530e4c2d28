// Package script is the language that every scripted fake shares, and the engine that
// plays it: steps, patterns, variables and the report of what a script wanted in vain.
//
// A step is a struct. The yaml tag of its first field is its verb, and the other fields
// are its options. A fake adds verbs of its own to [Verbs], makes a [Session], feeds each
// [Peer] what it receives, and calls [Run.Play].
package script

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/peerproof/peerproof/internal/datafile"
	"github.com/peerproof/peerproof/internal/text"
)

// Version is the newest version of the script format.
const Version = 1

// Step is one thing that a script does. If it also has a method Check() error, that is
// called when the script is loaded.
type Step interface {
	Play(context.Context, *Run) error
}

// Steps are played in order.
type Steps []Step

// Document is a pointer to the struct that holds the whole script of one kind of fake.
type Document interface {
	// Verbs returns a zero value of each step that the fake knows.
	Verbs() []Step
}

// Verbs returns the steps that every fake knows, followed by its own.
func Verbs(own ...Step) []Step {
	return append([]Step{
		Expect{}, Reply{}, Fail{}, Notify{}, Request{}, Await{}, Send{},
		Write{}, Together{}, Sleep{}, Gate{}, Hang{},
	}, own...)
}

// Verb is the key that names a step in a file.
func Verb(step Step) string {
	first := reflect.Indirect(reflect.ValueOf(bare(step))).Type().Field(0)
	for first.Anonymous { // The step builds on another.
		first = first.Type.Field(0)
	}
	verb, _, _ := strings.Cut(first.Tag.Get("yaml"), ",")
	return verb
}

// Parse reads a YAML or JSON script. An error gives the name, the line and the cause.
func Parse(name string, data []byte, into Document) error {
	_, err := datafile.Parse(name, data, Version, into)
	return err
}

// Format writes a script as JSON that [Parse] reads back.
func Format(document Document) ([]byte, error) { return datafile.Format(Version, document) }

// placed is a step that was read from a file.
type placed struct {
	Step
	place string
}

func bare(step Step) Step {
	if wrapped, ok := step.(placed); ok {
		return wrapped.Step
	}
	return step
}

// describe names a step for a person, as in: a.yaml:3: {"say":"hi"}
func describe(step Step) string {
	written, _ := datafile.Marshal(bare(step)) // A step that cannot be written still has its place.
	if wrapped, ok := step.(placed); ok {
		return wrapped.place + ": " + text.Clip(written, 160)
	}
	return text.Clip(written, 160)
}

// All yields each step, and those inside a [Together], as its own type.
func (s Steps) All() iter.Seq[Step] {
	return func(yield func(Step) bool) { s.walk(yield) }
}

func (s Steps) walk(yield func(Step) bool) bool {
	for _, step := range s {
		group, _ := bare(step).(Together)
		if !yield(bare(step)) || !group.Steps.walk(yield) {
			return false
		}
	}
	return true
}

// Check calls check on what [Steps.All] yields. It returns the first error, after the
// file and line of its step.
func (s Steps) Check(check func(Step) error) error {
	for _, step := range s {
		if err := check(bare(step)); err != nil {
			wrapped, _ := step.(placed)
			return fmt.Errorf("%s: %s: %w", cmp.Or(wrapped.place, "script"), Verb(step), err)
		}
		group, _ := bare(step).(Together)
		if err := group.Steps.Check(check); err != nil {
			return err
		}
	}
	return nil
}

// MarshalJSON writes the steps as a file holds them.
func (s Steps) MarshalJSON() ([]byte, error) {
	steps := make([]Step, len(s))
	for i, step := range s {
		steps[i] = bare(step)
	}
	return datafile.Marshal(steps)
}

// DecodeValue is for the file loader.
func (s *Steps) DecodeValue(value datafile.Value) error {
	if value.IsMapping() {
		return value.Errorf(`expected a list of steps; begin each with "- "`)
	}
	items, err := value.Items()
	if err != nil {
		return err
	}
	verbs := map[string]Step{}
	for _, step := range value.Document().(Document).Verbs() {
		verbs[Verb(step)] = step
	}
	*s = make(Steps, len(items))
	for i, item := range items {
		step, err := decodeStep(item, verbs)
		if err != nil {
			return err
		}
		(*s)[i] = placed{step, item.Place()}
	}
	return nil
}

func decodeStep(item datafile.Value, verbs map[string]Step) (Step, error) {
	if item.IsList() {
		return nil, item.Errorf("expected a step, found another list")
	}
	entries, err := item.Entries()
	if err != nil {
		return nil, err
	}
	verb, err := verbAmong(entries, verbs)
	if err != nil {
		return nil, item.Errorf("%w", err)
	}
	into := reflect.New(reflect.TypeOf(verbs[verb]))
	if err := item.Decode(into.Interface()); err != nil {
		return nil, err
	}
	if checked, ok := into.Interface().(interface{ Check() error }); ok {
		if err := checked.Check(); err != nil {
			return nil, item.Errorf("%s: %w", verb, err)
		}
	}
	return into.Elem().Interface().(Step), nil
}

// verbAmong finds the key that is the verb. One step's option may be another's verb.
func verbAmong(entries []datafile.Entry, verbs map[string]Step) (string, error) {
	var found []string
	for _, entry := range entries {
		if verbs[entry.Key] != nil {
			found = append(found, entry.Key)
		}
	}
	for _, verb := range found {
		fields := reflect.VisibleFields(reflect.TypeOf(verbs[verb]))
		foreign := func(key string) bool {
			return !slices.ContainsFunc(fields, func(f reflect.StructField) bool { return strings.HasPrefix(f.Tag.Get("yaml")+",", key+",") })
		}
		if !slices.ContainsFunc(found, foreign) {
			return verb, nil
		}
	}
	switch {
	case len(found) > 1:
		return "", fmt.Errorf(`%q and %q are two steps; begin each with "- "`, found[0], found[1])
	case len(entries) == 0:
		return "", errors.New("this step is empty")
	default:
		return "", text.CheckName("step", entries[0].Key, slices.Sorted(maps.Keys(verbs)))
	}
}
