package schemas_test

import (
	"bytes"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/peerproof/peerproof/internal/datafile"
	"github.com/peerproof/peerproof/schemas"
)

var update = flag.Bool("update", false, "write the schemas anew")

func generated(t *testing.T, format string) []byte {
	t.Helper()
	data, err := jsonv2.Marshal(sources[format].generate(), jsonv2.Deterministic(true), jsontext.WithIndent("  "))
	if err != nil {
		t.Fatal(err)
	}
	// A short list reads better on one line.
	data = regexp.MustCompile(`\[[^\[\]{}]*\n\s*\]`).ReplaceAllFunc(data, func(list []byte) []byte { return bytes.Join(bytes.Fields(list), []byte(" ")) })
	return append(data, '\n')
}

func TestSchemasAreCurrent(t *testing.T) {
	for name := range sources {
		want, path := generated(t, name), name+".schema.json"
		if *update {
			if err := os.WriteFile(path, want, 0o644); err != nil {
				t.Fatal(err)
			}
		} else if got, _ := schemas.Files.ReadFile(path); !bytes.Equal(got, want) {
			t.Errorf("%s is out of date; run: go test ./schemas -update", path)
		}
	}
}

// validator judges with a library that knows nothing of the loaders.
func validator(t *testing.T, format string) func(document []byte) error {
	t.Helper()
	compiler := jsonschema.NewCompiler()
	parsed, err := jsonschema.UnmarshalJSON(bytes.NewReader(generated(t, format)))
	if err == nil {
		err = compiler.AddResource("schema.json", parsed)
	}
	if err != nil {
		t.Fatal(err)
	}
	compiled, err := compiler.Compile("schema.json")
	if err != nil {
		t.Fatal(err)
	}
	return func(document []byte) error {
		value, err := jsonschema.UnmarshalJSON(bytes.NewReader(document))
		if err != nil {
			return err
		}
		return compiled.Validate(value)
	}
}

func TestTheProjectsOwnFilesFitTheirSchemas(t *testing.T) {
	checked := map[string]int{}
	for _, folder := range []string{"../examples", "../interop", "../fakes/ready"} {
		_ = filepath.WalkDir(folder, func(path string, _ fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(path, ".yaml") {
				return err
			}
			data, _ := os.ReadFile(path)
			root, _ := datafile.Root(path, data)
			document, err := root.JSON()
			// A target may name a folder that only `make interop` makes.
			for name, format := range sources {
				if format.written || format.load(path) != nil {
					continue
				}
				if checked[name]++; err == nil {
					err = validator(t, name)(document)
				}
			}
			if err != nil {
				t.Errorf("%s: %v", path, err)
			}
			return nil
		})
	}
	if slices.Contains([]int{checked["target"], checked["baseline"], checked["app-server"], checked["orchestrator"], checked["delegate"]}, 0) {
		t.Errorf("a format has no file: %v", checked)
	}
}
