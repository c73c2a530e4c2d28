package engine

import (
	"cmp"
	"fmt"
	"iter"
	"reflect"
	"strings"

	"github.com/peerproof/peerproof/fakes/script"
	"github.com/peerproof/peerproof/internal/datafile"
	"github.com/peerproof/peerproof/internal/text"
)

// placed is a step that was read from a file.
type placed struct {
	script.Step
	place string
}

func (p placed) MarshalJSON() ([]byte, error) { return datafile.Marshal(p.Step) }

func bare(step script.Step) script.Step {
	if wrapped, ok := step.(placed); ok {
		return wrapped.Step
	}
	return step
}

// describe names a step for a person, as in: a.yaml:3: {"say":"hi"}
func describe(step script.Step) string {
	written, _ := datafile.Marshal(bare(step)) // A step that cannot be written still has its place.
	if wrapped, ok := step.(placed); ok {
		return wrapped.place + ": " + text.Clip(written, 160)
	}
	return text.Clip(written, 160)
}

// VerbOf is the key that names a step in a file.
func VerbOf(step script.Step) string {
	first := reflect.TypeOf(bare(step)).Field(0)
	for first.Anonymous { // The step builds on another.
		first = first.Type.Field(0)
	}
	return keyOf(first)
}

func keyOf(field reflect.StructField) string {
	key, _, _ := strings.Cut(field.Tag.Get("yaml"), ",")
	return key
}

// All yields each step, and those inside a together step, as its own type.
func All(steps script.Steps) iter.Seq[script.Step] {
	return func(yield func(script.Step) bool) {
		walk(steps, func(step script.Step) bool { return yield(bare(step)) })
	}
}

func walk(steps script.Steps, yield func(script.Step) bool) bool {
	for _, step := range steps {
		group, _ := bare(step).(script.Together)
		if !yield(step) || !walk(group.Steps, yield) {
			return false
		}
	}
	return true
}

// CheckEach calls check on what [All] yields. It returns the first error, after the file
// and line of its step.
func CheckEach(steps script.Steps, check func(script.Step) error) (err error) {
	walk(steps, func(step script.Step) bool {
		if err = check(bare(step)); err != nil {
			wrapped, _ := step.(placed)
			err = fmt.Errorf("%s: %s: %w", cmp.Or(wrapped.place, "script"), VerbOf(step), err)
		}
		return err == nil
	})
	return err
}
