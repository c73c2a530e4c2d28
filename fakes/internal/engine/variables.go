package engine

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/peerproof/peerproof/fakes/script"
	"github.com/peerproof/peerproof/internal/text"
)

// In "$${", the first $ keeps what follows from being a variable.
var (
	reference    = regexp.MustCompile(`\$\$\{|\$\{([^{}]*)\}`)
	variableName = regexp.MustCompile(`^[A-Za-z_][\w-]*$`)
)

// Set gives a value to a variable of the whole session.
func (s *Session) Set(name string, value script.JSON) {
	s.state.Lock()
	defer s.state.Unlock()
	s.variables[name] = value
}

// With returns a copy of the run that has one more variable of its own.
func (r *Run) With(name string, value script.JSON) *Run {
	inner := *r
	inner.variables = map[string]script.JSON{}
	maps.Copy(inner.variables, r.variables)
	inner.variables[name] = value
	return &inner
}

// Lookup gives the value of a reference such as "request.params.threadId".
func (r *Run) Lookup(ref string) (script.JSON, error) {
	r.state.Lock()
	known := maps.Clone(r.Session.variables)
	r.state.Unlock()
	maps.Copy(known, r.variables)
	if r.Request != nil {
		known["request"] = r.Request.Message
	}
	name, path, hasPath := strings.Cut(strings.TrimSpace(ref), ".")
	value, isSet := known[name]
	switch {
	case !isSet:
		return "", unknownVariable(ref, name, maps.Keys(known))
	case !hasPath:
		return value, nil
	case value.Get(path) == "":
		return "", fmt.Errorf("${%s}: there is no %s in %s", ref, path, text.Clip(string(value), shownBytes))
	default:
		return value.Get(path), nil
	}
}

// ExpandText replaces each ${reference} with its text.
func (r *Run) ExpandText(template string) (expanded string, err error) {
	if !strings.Contains(template, "${") {
		return template, nil
	}
	expanded = reference.ReplaceAllStringFunc(template, func(match string) string {
		if match == "$${" || err != nil {
			return "${"
		}
		var value script.JSON
		value, err = r.Lookup(match[2 : len(match)-1])
		return value.Text()
	})
	return expanded, err
}

// Expand does [Run.ExpandText] in each string. A string that is one reference and no
// more becomes the value itself, of whatever type.
func (r *Run) Expand(template script.JSON) (script.JSON, error) {
	return mapTemplates(template, func(s string, isKey bool) (script.JSON, error) {
		if match := reference.FindStringSubmatch(s); !isKey && match != nil && match[0] == s && s != "$${" {
			return r.Lookup(match[1])
		}
		expanded, err := r.ExpandText(s)
		return script.JSONOf(expanded), err
	})
}

// wildcarded makes a pattern usable before its variables are known.
func wildcarded(pattern script.JSON) script.JSON {
	open, _ := mapTemplates(pattern, func(s string, isKey bool) (script.JSON, error) {
		if isKey {
			return script.JSONOf(s), nil
		}
		return `{"$present":true}`, nil
	})
	return open
}

// mapTemplates replaces the strings that hold "${", and leaves every other byte alone.
func mapTemplates(value script.JSON, replace func(s string, isKey bool) (script.JSON, error)) (script.JSON, error) {
	rest := string(value)
	var out strings.Builder
	for strings.Contains(rest, "${") && strings.Contains(rest, `"`) {
		start := strings.IndexByte(rest, '"')
		token := script.JSON(gjson.Parse(rest[start:]).Raw)
		out.WriteString(rest[:start])
		if rest = rest[start+len(token):]; strings.Contains(string(token), "${") {
			var err error
			if token, err = replace(token.Text(), strings.HasPrefix(strings.TrimSpace(rest), ":")); err != nil {
				return "", err
			}
		}
		out.WriteString(string(token))
	}
	return script.JSON(out.String() + rest), nil
}

// CheckVariable checks the name of a variable. It allows "".
func CheckVariable(name string) error {
	if name != "" && (!variableName.MatchString(name) || name == "request") {
		return fmt.Errorf(`%q cannot name a variable; use letters, digits, - and _, and not "request"`, name)
	}
	return nil
}

// Variables are the names that a script may use. The tag `variable` marks a step's field
// that "sets" one, that "names" one with no ${}, or that "never" holds one.
type Variables map[string]bool

// VariablesOf has the given names, and those that any of the steps sets.
func VariablesOf(steps script.Steps, given ...string) Variables {
	known := Variables{"request": true}
	for _, name := range given {
		known[name] = true
	}
	for step := range All(steps) {
		for use, value := range fieldsOf(step) {
			if use == "sets" && value.String() != "" {
				known[value.String()] = true
			}
		}
	}
	return known
}

// Check finds another name in a step, for [CheckEach].
func (known Variables) Check(step script.Step) error {
	for use, value := range fieldsOf(step) {
		for _, ref := range referencesIn(use, value.Interface()) {
			if name, _, _ := strings.Cut(strings.TrimSpace(ref), "."); !known[name] {
				if use == "names" {
					return text.CheckName("variable", name, slices.Sorted(maps.Keys(known)))
				}
				return unknownVariable(ref, name, maps.Keys(known))
			}
		}
	}
	return nil
}

func unknownVariable(ref, name string, known iter.Seq[string]) error {
	return fmt.Errorf("${%s}: %w (for plain text, write $${)", text.Clip(ref, shownBytes), text.CheckName("variable", name, slices.Sorted(known)))
}

func fieldsOf(step script.Step) iter.Seq2[string, reflect.Value] {
	return func(yield func(string, reflect.Value) bool) {
		value := reflect.ValueOf(step)
		for _, field := range reflect.VisibleFields(value.Type()) {
			if keyOf(field) != "" && !yield(field.Tag.Get("variable"), value.FieldByIndex(field.Index)) {
				return
			}
		}
	}
}

func referencesIn(use string, field any) (refs []string) {
	var templates []string
	switch field := field.(type) {
	case string:
		if templates = []string{field}; use == "names" && field != "" {
			return templates
		}
	case []string:
		templates = field
	case script.Bytes:
		templates = []string{string(field)}
	case *script.Bytes:
		templates = []string{string(*cmp.Or(field, new(script.Bytes)))}
	case script.JSON:
		_, _ = mapTemplates(field, func(s string, _ bool) (script.JSON, error) {
			templates = append(templates, s)
			return "", nil
		})
	}
	for _, template := range templates {
		for _, match := range reference.FindAllStringSubmatch(template, -1) {
			if match[0] != "$${" && use != "never" {
				refs = append(refs, match[1])
			}
		}
	}
	return refs
}
