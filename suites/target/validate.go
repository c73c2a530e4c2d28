package target

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/peerproof/peerproof/internal/launchenv"
	"github.com/peerproof/peerproof/internal/text"
	"github.com/peerproof/peerproof/spec"
)

// Validate finds the first mistake in a target. [Load] has already done so.
func (t Target) Validate() error {
	if wrong := t.check(); wrong != nil {
		return wrong.cause
	}
	for _, id := range slices.Sorted(maps.Keys(t.Baseline)) {
		if err := checkKnown(id, t.Baseline[id]); err != nil {
			return fmt.Errorf("baseline: %w", err)
		}
	}
	return nil
}

// mistake is a cause with the keys that lead to it in a file.
type mistake struct {
	cause error
	path  []string
}

func at(cause error, path ...string) *mistake {
	if cause == nil {
		return nil
	}
	return &mistake{cause: cause, path: path}
}

func (t Target) check() *mistake {
	const smallestScale, largestScale = 0.01, 1000
	if len(t.Roles) == 0 {
		return at(fmt.Errorf("no role is named; the choices are %s", text.Join(spec.Roles(), ", ")), "roles")
	}
	if t.TimeScale != 0 && !(t.TimeScale >= smallestScale && t.TimeScale <= largestScale) {
		return at(fmt.Errorf("the time scale must be from %v to %v", smallestScale, largestScale), "time-scale")
	}
	for i, glob := range t.Skip {
		if _, err := spec.Matching(glob); err != nil {
			return at(err, "skip", strconv.Itoa(i))
		}
	}
	for _, role := range slices.Sorted(maps.Keys(t.Roles)) {
		wrong := at(text.CheckName("role", role, spec.Roles()))
		if profile, known := spec.ProfileOf(role); known {
			wrong = t.Roles[role].check(profile)
		}
		if wrong != nil {
			return at(wrong.cause, append([]string{"roles", string(role)}, wrong.path...)...)
		}
	}
	return nil
}

func (p Program) check(profile spec.Profile) *mistake {
	if p.URL == "" && p.InProcess == "" && (len(p.Command) == 0 || p.Command[0] == "") {
		return at(errors.New("a command is needed, as in: command: [./my-server, --flag]"), "command")
	}
	if p.Transports != nil && len(p.Transports) == 0 {
		return at(errors.New("at least one transport is needed"), "transports")
	}
	return cmp.Or(
		p.checkAttachment(profile),
		checkItems("transports", "transport", p.Transports, profile.Transports),
		checkItems("features", "feature", p.Features, profile.Features),
		checkItems("without", "feature", p.Without, profile.Features),
		checkKeys("args", "purpose", p.Args, profile.Args),
		checkKeys("timings", "timing", p.Timings, profile.Timings),
		p.checkVariables(),
		p.checkPlaceholders(profile))
}

func checkItems[T ~string](key, kind string, items, known []T) *mistake {
	for i, item := range items {
		if err := text.CheckName(kind, item, known); err != nil {
			return at(err, key, strconv.Itoa(i))
		}
	}
	return nil
}

func checkKeys[V any](key, kind string, entries, known map[string]V) *mistake {
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		if err := text.CheckName(kind, name, slices.Collect(maps.Keys(known))); err != nil {
			return at(err, key, name)
		}
	}
	return nil
}

func (p Program) checkVariables() *mistake {
	for _, name := range slices.Sorted(maps.Keys(p.Env)) {
		if name == "" || strings.Contains(name, "=") {
			return at(fmt.Errorf("%q is not the name of a variable; write NAME: value", name), "env", name)
		}
	}
	return nil
}

// A $ before the brace makes it the shell's.
var placeholder = regexp.MustCompile(`(?:^|[^$])\{([a-zA-Z_-]+)\}`)

func (p Program) checkPlaceholders(profile spec.Profile) *mistake {
	known := append([]string{launchenv.Collector, launchenv.Home, launchenv.CodexHome, launchenv.Tmp}, profile.Placeholders...)
	var first *mistake
	// The command is left out: braces there may well be code.
	check := func(value string, path ...string) {
		for _, match := range placeholder.FindAllStringSubmatch(value, -1) {
			first = cmp.Or(first, at(text.CheckName("placeholder", match[1], known), path...))
		}
	}
	for _, purpose := range slices.Sorted(maps.Keys(p.Args)) {
		for i, arg := range p.Args[purpose] {
			check(arg, "args", purpose, strconv.Itoa(i))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.Env)) {
		if value := p.Env[name]; value != nil {
			check(*value, "env", name)
		}
	}
	if p.Config != nil {
		check(*p.Config, "config")
	}
	return first
}
