package datafile_test

import (
	"strings"
	"testing"

	"github.com/peerproof/peerproof/internal/datafile"
)

func TestValuesBecomeExactJSONOrAreRefused(t *testing.T) {
	long := strings.Repeat("k", 2000)
	for data, want := range map[string]string{
		"version: 1\nv: {b: 1.10, a: [True, ~, '1', 2026-01-01, 123456789012345678901]}": `{"b":1.10,"a":[true,null,"1","2026-01-01",123456789012345678901]}`,
		"version: 1\nx-a: &a {k: 1}\nv: {<<: *a, l: !!str 2}":                            `{"l":"2","k":1}`,
		`{"version":1,"$schema":"s","v":"\ud83d\ude00\/` + "\u2028\x7f" + `"}`:           "\"😀/\u2028\x7f\"",
		`{"version":1,"v":{"` + long + `":1}}`:                                           `{"` + long + `":1}`,
		"version: 1\nv: 010":                                                             "f:2: v: 010 is ambiguous",
		"version: 1\nv: .inf":                                                            "f:2: v: .inf is ambiguous",
		"version: 1\nv: off":                                                             "f:2: v: off is ambiguous",
		"version: 1\nv: !!binary AA==":                                                   "f:2: v: JSON has no place",
		"{\"version\":1,\n\"v\":\n\"\\ud83d\"}":                                          "f:3: this text has half",
		"{\"version\":1,\"v\":{\n\"a\":1,\n\"a\":2}}":                                    `f:3: v: the key "a" is already set on line 2`,
		`{"version":1,"v":` + strings.Repeat("[", 101) + strings.Repeat("]", 101) + "}":  "f:1: nested more than 100",
		`{"version":1,"v":[` + strings.Repeat("0,", datafile.MaxValues) + "0]}":          "f:1: more than 1000000 values",
	} {
		var into struct {
			V []byte `yaml:"v"`
		}
		_, err := datafile.Parse("f", []byte(data), 1, &into, datafile.ReaderOf(datafile.Value.JSON))
		if (err == nil && string(into.V) != want) || (err != nil && !strings.HasPrefix(err.Error(), want)) {
			t.Errorf("%.70q: got %.70s and %v, want %.70s", data, into.V, err, want)
		}
	}
}
