package schemas_test

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/peerproof/peerproof/fakes/script"
)

// schema is as much of JSON Schema draft 7, which every editor knows, as the formats need.
type schema struct {
	Dialect     string             `json:"$schema,omitzero"`
	Title       string             `json:"title,omitzero"`
	Description string             `json:"description,omitzero"`
	Ref         string             `json:"$ref,omitzero"`
	Type        []string           `json:"type,omitzero"`
	Enum        []string           `json:"enum,omitzero"`
	Pattern     string             `json:"pattern,omitzero"`
	Minimum     *int               `json:"minimum,omitzero"`
	Maximum     *int               `json:"maximum,omitzero"`
	AnyOf       []*schema          `json:"anyOf,omitzero"`
	Items       *schema            `json:"items,omitzero"`
	Required    []string           `json:"required,omitzero"`
	Keys        *schema            `json:"propertyNames,omitzero"`
	Properties  map[string]*schema `json:"properties,omitzero"`
	Patterned   map[string]*schema `json:"patternProperties,omitzero"`
	// Others is false or a schema.
	Others      any                `json:"additionalProperties,omitzero"`
	Definitions map[string]*schema `json:"definitions,omitzero"`
}

func of(types ...string) *schema { return &schema{Type: types} }

func choice[T ~string](names ...T) *schema {
	s := &schema{}
	for _, name := range names {
		s.Enum = append(s.Enum, string(name))
	}
	return s
}

// generator makes the schema of one format from its Go type.
type generator struct {
	source
	definitions map[string]*schema
}

func (s source) generate() *schema {
	g := generator{source: s, definitions: map[string]*schema{}}
	root := g.object(reflect.TypeOf(s.document).Elem())
	root.Dialect, root.Title, root.Type = "http://json-schema.org/draft-07/schema#", "Peerproof "+s.title, of("object").Type
	root.Properties["version"] = &schema{Description: "The version of the format.", Type: of("integer").Type, Minimum: new(1), Maximum: new(1)}
	if !s.written {
		root.Required = append([]string{"version"}, root.Required...)
	}
	if len(g.definitions) > 0 {
		root.Definitions = g.definitions
	}
	return root
}

// define also ends the recursion of a type that holds itself.
func (g generator) define(name string, build func() *schema) *schema {
	if g.definitions[name] == nil {
		g.definitions[name] = &schema{}
		g.definitions[name] = build()
	}
	return &schema{Ref: "#/definitions/" + name}
}

func (g generator) schemaOf(t reflect.Type) *schema {
	if names, isChoice := choices[t]; isChoice {
		return new(*names)
	}
	switch t {
	case reflect.TypeFor[script.JSON]():
		return &schema{}
	case reflect.TypeFor[script.Bytes]():
		return g.define("bytes", g.bytes)
	case reflect.TypeFor[script.Steps]():
		return &schema{Type: of("array", "null").Type, Items: g.define("step", g.step)}
	case reflect.TypeFor[time.Duration]():
		return &schema{Type: of("string", "integer").Type, Minimum: new(0), Maximum: new(0), Pattern: `^ *(0|([0-9]*\.?[0-9]+ *(ns|us|µs|ms|s|m|h) *)+)$`}
	case reflect.TypeFor[time.Time]():
		return &schema{Type: of("string").Type, Pattern: `^\d{4}-\d\d-\d\dT`}
	case reflect.TypeFor[[]byte]():
		return of("string")
	}
	return g.schemaOfKind(t)
}

func (g generator) schemaOfKind(t reflect.Type) *schema {
	switch t.Kind() {
	case reflect.Pointer:
		return &schema{AnyOf: []*schema{g.schemaOf(t.Elem()), of("null")}}
	case reflect.Struct:
		return g.define(cmp.Or(strings.ToLower(t.Name()), "entry"), func() *schema { return g.object(t) })
	case reflect.Slice:
		return &schema{Type: of("array", "null").Type, Items: g.schemaOf(t.Elem())}
	case reflect.Map:
		return &schema{Type: of("object", "null").Type, Keys: choices[t.Key()], Others: g.schemaOf(t.Elem())}
	case reflect.Bool:
		return of("boolean")
	case reflect.Float64:
		return of("number")
	case reflect.String:
		if g.written {
			return of("string")
		}
		return of("string", "number", "boolean") // The loader keeps 8080 or true as text.
	default:
		return of("integer")
	}
}

// object lets a file that Peerproof writes have more members, since later versions add some.
func (g generator) object(t reflect.Type) *schema {
	s := &schema{Type: of("object").Type, Properties: map[string]*schema{}}
	if !g.written {
		s.Patterned, s.Others = map[string]*schema{`^(x-|\$schema$)`: {}}, false
	}
	g.addFields(s, t, true)
	if s.Required == nil && !g.written {
		s.Type = append(s.Type, "null")
	}
	return s
}

func (g generator) addFields(s *schema, t reflect.Type, isPresent bool) {
	for field := range t.Fields() {
		name, option, _ := strings.Cut(field.Tag.Get(map[bool]string{true: "json", false: "yaml"}[g.written]), ",")
		switch {
		case field.Anonymous && field.Type.Kind() == reflect.Pointer:
			g.addFields(s, field.Type.Elem(), false)
		case field.Anonymous:
			g.addFields(s, field.Type, isPresent)
		case name != "" && name != "-":
			property := g.schemaOf(field.Type)
			if names := g.choices[name]; names != nil {
				property = new(*names)
			}
			property.Description = describeField(t, field.Name, name)
			if s.Properties[name] = property; option == "required" || (g.written && option == "" && isPresent) {
				s.Required = append(s.Required, name)
			}
		}
	}
}

func (g generator) step() *schema {
	s := &schema{}
	for _, step := range g.steps() {
		t := reflect.TypeOf(step)
		fields := slices.DeleteFunc(reflect.VisibleFields(t), func(field reflect.StructField) bool { return field.Anonymous })
		verb := strings.TrimSuffix(fields[0].Tag.Get("yaml"), ",required")
		s.AnyOf = append(s.AnyOf, g.define("step-"+verb, func() *schema {
			own := g.object(t)
			own.Title = verb
			own.Properties[verb].Description = strings.TrimSpace(describeType(t, verb) + " " + own.Properties[verb].Description)
			return own
		}))
	}
	return s
}

func (g generator) bytes() *schema {
	encoded := func(name string) *schema {
		return g.object(reflect.StructOf([]reflect.StructField{{Name: "Data", Type: reflect.TypeFor[string](), Tag: reflect.StructTag(`yaml:"` + name + `,required"`)}}))
	}
	return &schema{AnyOf: []*schema{of("string", "number", "boolean"), encoded("hex"), encoded("base64")}}
}
