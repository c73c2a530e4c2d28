package script

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/peerproof/peerproof/internal/text"
)

// In "$${", the first $ keeps what follows from being a variable.
var (
	reference    = regexp.MustCompile(`\$\$\{|\$\{([^{}]*)\}`)
	variableName = regexp.MustCompile(`^[A-Za-z_][\w-]*$`)
)

// Literal protects text or JSON, so that nothing in it is taken for a variable.
func Literal[T ~string](s T) T { return T(strings.ReplaceAll(string(s), "${", "$${")) }

// Set gives a value to a variable of the whole session.
func (s *Session) Set(name string, value JSON) {
	s.state.Lock()
	defer s.state.Unlock()
	s.variables[name] = value
}

// With returns a copy of the run that has one more variable of its own.
func (r *Run) With(name string, value JSON) *Run {
	inner := *r
	inner.variables = map[string]JSON{}
	maps.Copy(inner.variables, r.variables)
	inner.variables[name] = value
	return &inner
}

// Lookup gives the value of a reference such as "request.params.threadId".
func (r *Run) Lookup(ref string) (JSON, error) {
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
		return "", fmt.Errorf("${%s}: %w (for plain text, write $${)", ref, text.CheckName("variable", name, slices.Sorted(maps.Keys(known))))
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
		var value JSON
		value, err = r.Lookup(match[2 : len(match)-1])
		return value.Text()
	})
	return expanded, err
}

// Expand does [Run.ExpandText] in each string. A string that is one reference and no
// more becomes the value itself, of whatever type.
func (r *Run) Expand(template JSON) (JSON, error) {
	return mapTemplates(template, func(s string, isKey bool) (JSON, error) {
		if match := reference.FindStringSubmatch(s); !isKey && match != nil && match[0] == s && s != "$${" {
			return r.Lookup(match[1])
		}
		expanded, err := r.ExpandText(s)
		return JSONOf(expanded), err
	})
}

// wildcarded makes a pattern usable before its variables are known.
func wildcarded(pattern JSON) JSON {
	open, _ := mapTemplates(pattern, func(s string, isKey bool) (JSON, error) {
		if isKey {
			return JSONOf(s), nil
		}
		return `{"$present":true}`, nil
	})
	return open
}

// mapTemplates replaces the strings that hold "${", and leaves every other byte alone.
func mapTemplates(value JSON, replace func(s string, isKey bool) (JSON, error)) (JSON, error) {
	rest := string(value)
	var out strings.Builder
	for strings.Contains(rest, "${") && strings.Contains(rest, `"`) {
		start := strings.IndexByte(rest, '"')
		token := JSON(JSON(rest[start:]).parse().Raw)
		out.WriteString(rest[:start])
		if rest = rest[start+len(token):]; strings.Contains(string(token), "${") {
			var err error
			if token, err = replace(token.Text(), strings.HasPrefix(strings.TrimSpace(rest), ":")); err != nil {
				return "", err
			}
		}
		out.WriteString(string(token))
	}
	return JSON(out.String() + rest), nil
}

// CheckVariable is for the Check of a step that names a variable. It allows "".
func CheckVariable(name string) error {
	if name != "" && (!variableName.MatchString(name) || name == "request") {
		return fmt.Errorf(`%q cannot name a variable; use letters, digits, - and _, and not "request"`, name)
	}
	return nil
}
