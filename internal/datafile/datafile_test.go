package datafile_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/peerproof/peerproof/internal/datafile"
	_ "github.com/peerproof/peerproof/internal/seeded"
)

type sample struct {
	Name  string            `yaml:"name,required"`
	Wait  time.Duration     `yaml:"wait"`
	Args  []string          `yaml:"args"`
	Env   map[string]string `yaml:"env"`
	Quiet bool              `yaml:"quiet"`
}

func parse(data string) (sample, *datafile.File, error) {
	var got sample
	file, err := datafile.Parse("f", []byte(data), 1, &got)
	return got, file, err
}

func TestEverySavedFormReadsTheSame(t *testing.T) {
	const clean = "version: 1\nname: café\nwait: 1s\nargs: [010, 1.10, no]\nenv:\n  A: b\n"
	want := sample{Name: "café", Wait: time.Second, Args: []string{"010", "1.10", "no"}, Env: map[string]string{"A": "b"}}
	little, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	big, _ := unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewEncoder().String(clean)
	for _, data := range []string{
		clean, "\ufeff" + clean, little, big, strings.ReplaceAll(clean, "\n", "\r\n"), strings.TrimSpace(clean),
		"# comment\n---\n" + clean + "---\n", strings.Replace(clean, "1s", "1000 ms", 1),
		"```yaml\n" + clean + "```\n", strings.Replace(clean, "version: 1", "version: 1.0", 1),
		"// note\n" + `{"version": 1, /* a\n"b" */ "name": "café", "wait": "1s", // c` + "\n" + `"args": ["010", "1.10", "no",], "env": {"A": "b"}, "x-url": "a://b\"//",}`,
		"x-base: &base {A: b}\n" + strings.Replace(clean, "A: b", "<<: *base", 1),
		"{\n\t\"version\": 1,\n\t\"name\": \"caf\\u00e9\", \"wait\": \"1s\", \"args\": [\"010\", \"1.10\", \"no\"], \"env\": {\"A\": \"b\"}\n}",
	} {
		got, _, err := parse(data)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%q: %v %s", data, err, diff)
		}
	}
}

func TestMistakesGetFileLineAndCause(t *testing.T) {
	bomb := "x-0: &a0 [1,1,1,1,1,1,1,1,1,1]\n"
	for i := range 12 {
		bomb += fmt.Sprintf("x-%d: &a%d [%s]\n", i+1, i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 10))
	}
	for data, want := range map[string]string{
		"":                                                     "f: the file is empty",
		"name: a":                                              `f:1: missing key "version"`,
		"version: 2\nother: 1":                                 "f:1: version: 2 is not a version",
		"version: 1":                                           `f:1: missing key "name"`,
		"version: 1\nnamee: a":                                 `f:2: unknown key "namee"; did you mean "name"?`,
		"version: 1\nname: a\nname: b":                         `f:3: the key "name" is already set on line 2`,
		"version: 1\nname: a\nwait: 5":                         "f:3: wait: expected a time with its unit",
		"version: 1\nname: a\nquiet: no":                       "f:3: quiet: expected true or false",
		"version: 1\nname: a\nargs: a b":                       "f:3: args: expected a list",
		"version: 1\nname: {collector}":                        "f:2: name: expected text, found {...}",
		"version: 1\nenv:\n\tA: b":                             "f:3: not valid YAML: indent with spaces",
		"version: 1\nname: caf\xe9":                            "f:2: this line is not UTF-8",
		"version: 1\nname: a\n---\nb: c":                       "f:3: a second document",
		"version: 1\nname:\u00a0a":                             "f:2: this line has a no-break space",
		"version: 1\nname:\u00a0a\nwait: 1s":                   "f:2: this line has a no-break space",
		"version: 1\nenv:\n\u00a0\u00a0A: b":                   "f:3: this line has a no-break space",
		"version: 1\nname: \u00a0a":                            "f:2: this line has a no-break space",
		"version: 1\nname: “a”":                                "f:2: “a” has curly quotes",
		"Try this:\n```yaml\nversion: 1\n```":                  "f:2: this line is a Markdown fence",
		"version: 1\n// note\nname: a":                         "f:2: a comment in YAML begins with #",
		"version: 1\nname: !env NAME":                          "f:2: name: the tag !env means nothing here",
		"version: 1\nname: f({a: 1})":                          "f:2: not valid YAML: put quotes round text",
		"version: 1.5":                                         "f:1: version: expected a whole number",
		"{\"version\": 1,\n\"name\": \"a\"\n\"wait\": \"1s\"}": "f:3: not valid JSON",
		"a:\n" + strings.Repeat("- 1\n", 1_000_000):            "f:1000001: more than 1000000 values, going by",
		strings.Repeat("[", 1<<19):                             "f:1: nested more than 100",
		"x-a: &a " + strings.Repeat("a", 1<<20) + "\nx-b: [" + strings.Repeat("*a,", 64) + "]": "f:2: more than 64 MiB of text",
		"x-a: &a [*a]":                     "f:1: nested more than 100",
		bomb:                               "f:6: more than 1000000 values",
		strings.Repeat("#", 16<<20) + "\n": "f: the file is larger than 16 MiB",
	} {
		if _, _, err := parse(data); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%.60q: got %v, want %s", data, err, want)
		}
	}
}

func TestAtFindsTheLine(t *testing.T) {
	_, file, err := parse("version: 1\nname: a\nargs:\n  - x\n  - y\n")
	if err != nil {
		t.Fatal(err)
	}
	if got := file.At(errors.New("wrong"), "args", "1").Error(); got != "f:5: wrong" {
		t.Error(got)
	}
}

func TestAnyInputLoadsOrIsBlamedOnTheFile(t *testing.T) {
	pieces := []string{"version: 1\n", "name", "env", "args", ": ", "\n", "  ", "- ", "[", "]", "{", "}", "&a ", "*a", "<<", "? ", "~", "\"", "\xff", "\x00"}
	rapid.Check(t, func(t *rapid.T) {
		_, _, err := parse(strings.Join(rapid.SliceOf(rapid.SampledFrom(pieces)).Draw(t, "pieces"), ""))
		if _, placed := errors.AsType[*datafile.Error](err); err != nil && !placed {
			t.Fatal(err)
		}
	})
}
