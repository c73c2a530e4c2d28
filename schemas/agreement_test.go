package schemas_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/peerproof/peerproof/fakes/script"
	"github.com/peerproof/peerproof/internal/datafile"
)

// place is one value of a format, reached in a document that has only what is required.
type place struct {
	*schema
	// within puts a value there.
	within func(script.JSON) script.JSON
}

// explorer knows only the schema, as an editor does.
type explorer struct{ root *schema }

func (e explorer) resolve(s *schema) *schema {
	return cmp.Or(e.root.Definitions[strings.TrimPrefix(s.Ref, "#/definitions/")], s)
}

// least is the smallest value that the schema allows.
func (e explorer) least(s *schema) script.JSON {
	switch s = e.resolve(s); {
	case s.AnyOf != nil:
		return e.least(s.AnyOf[0])
	case s.Enum != nil:
		return script.JSONOf(s.Enum[0])
	case s.Pattern != "":
		return `"1s"`
	case s.Type == nil || (s.Required != nil && s.Properties == nil):
		return `{"type":"ab"}`
	case s.Properties != nil:
		value := script.JSON(`{}`)
		for _, name := range s.Required {
			value = value.Merge(script.JSONf(`{%v:%v}`, name, e.least(s.Properties[name])))
		}
		return value
	default:
		return map[string]script.JSON{"string": `"abcd"`, "integer": `1`, "number": `1.5`, "boolean": `true`, "array": `[]`, "object": `{}`}[s.Type[0]]
	}
}

// places lists each value below one. A definition is entered once.
func (e explorer) places(at place, seen map[string]bool) []place {
	all := []place{at}
	if at.Ref != "" && seen[at.Ref] {
		return all
	}
	seen[at.Ref] = true
	s := e.resolve(at.schema)
	below := func(inner *schema, wrap func(script.JSON) script.JSON) {
		all = append(all, e.places(place{inner, func(value script.JSON) script.JSON { return at.within(wrap(value)) }}, seen)...)
	}
	for _, alternative := range s.AnyOf {
		below(alternative, func(value script.JSON) script.JSON { return value })
	}
	if s.Items != nil {
		below(s.Items, func(value script.JSON) script.JSON { return "[" + value + "]" })
	}
	if member, isMap := s.Others.(*schema); isMap {
		below(member, func(value script.JSON) script.JSON {
			return script.JSONf(`{%v:%v}`, e.least(cmp.Or(s.Keys, of("string"))), value)
		})
	}
	for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
		below(s.Properties[name], func(value script.JSON) script.JSON { return with(e.least(s), name, value) })
	}
	return all
}

// with sets a member or, for "", removes it.
func with(object script.JSON, name string, value script.JSON) script.JSON {
	var members map[string]script.JSON
	_ = json.Unmarshal([]byte(object), &members)
	if members[name] = value; value == "" {
		delete(members, name)
	}
	encoded, _ := json.Marshal(members)
	return script.JSON(encoded)
}

// aboutShape matches the errors that a schema can foresee. The others are about meaning,
// such as a step out of order, and come only once the shape has been accepted.
var aboutShape = regexp.MustCompile(`unknown (key|step|stop|account|stream|status|callback)|missing key|: expected |is empty|is not a version|two steps`)

// TestSchemasAndLoadersAgree tries right and wrong values at every place of every format.
func TestSchemasAndLoadersAgree(t *testing.T) {
	for name, format := range sources {
		if format.written {
			continue
		}
		t.Run(name, func(t *testing.T) {
			validate, path := validator(t, name), filepath.Join(t.TempDir(), "f.json")
			load := func(document script.JSON) error {
				if err := os.WriteFile(path, []byte(document), 0o600); err != nil {
					t.Fatal(err)
				}
				return format.load(path)
			}
			e := explorer{format.generate()}
			for _, at := range e.places(place{e.root, func(value script.JSON) script.JSON { return value }}, map[string]bool{}) {
				s, least := e.resolve(at.schema), e.least(at.schema)
				values := []script.JSON{least, `null`, `[[]]`, `{"zz":[]}`, `"zz"`, `1.5`, `true`}
				for _, name := range s.Required {
					values = append(values, with(least, name, ""))
				}
				for _, name := range s.Enum {
					values = append(values, script.JSONOf(name))
				}
				for _, value := range values {
					document := at.within(value)
					refused, invalid := load(document), validate([]byte(document))
					if invalid == nil && refused != nil && aboutShape.MatchString(refused.Error()) {
						t.Errorf("only the schema accepts %s: %v", document, refused)
					}
					if invalid != nil && (refused == nil || value == least) {
						t.Errorf("the schema refuses %s: %v", document, invalid)
					}
				}
				if s.Properties != nil && s.Properties["hex"] == nil && s.Properties["base64"] == nil {
					sameKeys(t, s, load(at.within(with(least, "zz", "1"))))
				}
			}
		})
	}
}

func sameKeys(t *testing.T, s *schema, refusal error) {
	t.Helper()
	described := slices.Sorted(maps.Keys(s.Properties))
	unknown, ok := errors.AsType[*datafile.UnknownKeyError](refusal)
	if !ok {
		t.Errorf("an unknown key beside %v gives: %v", described, refusal)
	} else if known := slices.Sorted(slices.Values(unknown.Known)); !slices.Equal(known, described) {
		t.Errorf("the loader knows %v, and the schema %v", known, described)
	}
}
