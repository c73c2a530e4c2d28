package text

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// CheckName returns nil if name is known. Otherwise its error names the kind of
// thing and offers the nearest known name, or all of them when they are few.
func CheckName[T ~string](kind string, name T, known []T) error {
	if slices.Contains(known, name) {
		return nil
	}
	const few = 12
	unknown := fmt.Sprintf("unknown %s %q", kind, Clip(string(name), 200))
	if nearest, found := Nearest(string(name), known); found {
		return fmt.Errorf("%s; did you mean %q?", unknown, nearest)
	}
	if len(known) > 0 && len(known) <= few {
		return fmt.Errorf("%s; the choices are %s", unknown, Join(slices.Sorted(slices.Values(known)), ", "))
	}
	return fmt.Errorf("%s", unknown)
}

// Nearest finds the known name that a mistyped one most likely stands for. A
// name with slashes is also recognised by its last part.
func Nearest[T ~string](name string, known []T) (T, bool) {
	name = strings.ToLower(Clip(name, 200))
	var nearest T
	least := max(2, len(name)/3) + 1
	for _, candidate := range slices.Sorted(slices.Values(known)) {
		whole := strings.ToLower(string(candidate))
		last := whole[strings.LastIndexByte(whole, '/')+1:]
		if distance := min(levenshtein.ComputeDistance(name, whole), levenshtein.ComputeDistance(name, last)); distance < least {
			nearest, least = candidate, distance
		}
	}
	return nearest, nearest != ""
}
