package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"
)

// maxRepeated is the most bytes that a step's repeat option may make.
const maxRepeated = 256 << 20

// CheckRepeat bounds a repeat option.
func CheckRepeat[T ~string](unit T, repeat int) error {
	if repeat < 0 || (repeat > 1 && repeat > maxRepeated/max(len(unit), 1)) {
		return fmt.Errorf("repeat must not be negative, nor make more than %d MiB", maxRepeated>>20)
	}
	return nil
}

// Repeat expands a text and repeats it. Its variables may take it past the limit.
func (r *Run) Repeat(template string, repeat int) (string, error) {
	unit, err := r.ExpandText(template)
	if err = cmp.Or(err, CheckRepeat(unit, repeat)); err != nil {
		return "", err
	}
	return strings.Repeat(unit, max(repeat, 1)), nil
}

// CheckSay bounds the options of a say step.
func CheckSay(text string, repeat, chunk int) error {
	if chunk < 0 {
		return errors.New("chunk must not be negative")
	}
	return CheckRepeat(text, repeat)
}

// Stream sends a text in deltas of that many characters, or in one for zero, with a pause
// between them.
func (r *Run) Stream(ctx context.Context, text string, chunk int, pause time.Duration, send func(delta string) error) error {
	for text != "" {
		size := 0
		for count := 0; count < chunk && size < len(text); count++ {
			_, width := utf8.DecodeRuneInString(text[size:])
			size += width
		}
		size = cmp.Or(size, len(text))
		err := send(text[:size])
		if text = text[size:]; err == nil && text != "" && pause > 0 {
			err = r.Sleep(ctx, pause)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
