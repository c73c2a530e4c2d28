package report

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"pgregory.net/rapid"

	_ "github.com/peerproof/peerproof/internal/seeded"
)

func TestReadGivesBackWhatWasWritten(t *testing.T) {
	want := sample()
	want.RunID = "naïve 🙂"
	written := strings.ReplaceAll(render(t, want.WriteJSON), "\n", "\r\n")
	for name, as := range map[string]encoding.Encoding{
		"UTF-8": unicode.UTF8, "UTF-8 with a mark": unicode.UTF8BOM,
		"UTF-16LE": unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), "UTF-16LE with a mark": unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16BE": unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), "UTF-16BE with a mark": unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	} {
		got, err := Read(transform.NewReader(strings.NewReader(written), as.NewEncoder()))
		if difference := cmp.Diff(want, got); err != nil || difference != "" {
			t.Errorf("%s: %v\n%s", name, err, difference)
		}
	}
}

const minimal = `{"rule":"a/b/c","role":"a","contract":"b","level":"must","verdict":"pass","seconds":0,"message":"","later":[1]}`

func withResults(results ...string) string {
	return `{"version":1,"results":[` + strings.Join(results, ",") + `]}`
}

func TestReadNeedsOnlyTheFixedFields(t *testing.T) {
	r, err := Read(strings.NewReader(withResults(minimal)))
	if err != nil || r.Count(Pass) != 1 || !strings.Contains(render(t, r.WriteHTML), `id="a/b/c"`) {
		t.Errorf("got %+v, %v", r, err)
	}
}

func TestReadNamesTheCause(t *testing.T) {
	changed := func(old, now string) string { return withResults(strings.Replace(minimal, old, now, 1)) }
	for _, test := range [][2]string{
		{" \n", "the file is empty"},
		{`<?xml version="1.0"?>`, `not a report made with --json; it starts with "<?xml`},
		{`{"results":[]}`, "not a report"},
		{`{"version":0,"results":[]}`, "not a report"},
		{`{"version":1,"changes":[]}`, "not a report"},
		{`{"version":2,"results":{}}`, "has version 2, and the newest that this Peerproof reads is 1"},
		{`{"version":"1","results":[]}`, "line 1: version cannot be a JSON string"},
		{"{\n\"version\":1,\n\"results\":[", "cut short at line 3"},
		{withResults() + "\n" + withResults(), "line 2 is not valid JSON"},
		{`{"a":` + strings.Repeat("[", 20_000), "exceeded max depth"},
		{`{"version":1,"started":"today","results":[]}`, `started is "today", not a time`},
		{withResults(minimal, minimal), "a/b/c has two results"},
		{changed(`"pass"`, `"passed"`), `a/b/c: unknown verdict "passed"`},
		{changed(`"verdict":"pass",`, ``), `unknown verdict ""`},
		{changed(`a/b/c`, `a/b/<c>`), "result 1: the rule"},
		{changed(`"role":"a"`, `"role":"x"`), "the role and the contract"},
		{changed(`"seconds":0`, `"seconds":"0"`), "results.seconds cannot be a JSON string"},
		{`{"version":1,"part":{"index":1,"count":0},"results":[]}`, "the number of shards"},
		{`{"version":1,"part":{"index":1,"count":1,"rules":["a/b/c"]},"results":[]}`, "not those of the 1 rule of shard 1/1"},
		{withResults(strings.Repeat("{},", maxResults) + "{}"), "more than 10000 results"},
	} {
		_, err := Read(strings.NewReader(test[0]))
		wantError(t, err, test[1])
	}
}

func TestReadStopsAtTheSizeLimit(t *testing.T) {
	const limit = 1 << 20
	full := withResults() + strings.Repeat(" ", limit-len(withResults()))
	if _, err := readAtMost(strings.NewReader(full), limit); err != nil {
		t.Error(err)
	}
	_, err := readAtMost(strings.NewReader(full+" "), limit)
	wantError(t, err, "larger than 1 MiB")
}

func TestReadTakesTheMostResults(t *testing.T) {
	results := make([]string, maxResults)
	for i := range results {
		results[i] = strings.Replace(minimal, "a/b/c", fmt.Sprint("a/b/", i), 1)
	}
	if r, err := Read(strings.NewReader(withResults(results...))); err != nil || len(r.Results) != 10_000 {
		t.Errorf("%d results, %v", len(r.Results), err)
	}
}

func TestLoadNamesTheFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "part.json")
	_, err := Load(path)
	wantError(t, err, path)
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	_, err = Load(path)
	wantError(t, err, path+": the file is empty")
}

func TestWhatIsReadCanBeWrittenInEveryFormat(t *testing.T) {
	lines, read := strings.Split(render(t, sample().WriteJSON), "\n"), 0
	values := rapid.SampledFrom([]string{`null`, `""`, `-1`, `1e308`, `9999999`, `"a\nb"`, `true`})
	rapid.Check(t, func(t *rapid.T) {
		var damaged bytes.Buffer
		chosen := rapid.IntRange(0, 30).Draw(t, "line")
		for i, line := range lines {
			if key, _, isField := strings.Cut(line, `": `); isField && i%61 == chosen*2 && strings.HasSuffix(line, ",") {
				line = key + `": ` + values.Draw(t, "value") + ","
			}
			damaged.WriteString(line)
		}
		r, err := Read(&damaged)
		if err != nil {
			return
		}
		read++
		for _, write := range []func(io.Writer) error{plainText(r), r.WriteJSON, r.WriteJUnit, r.WriteHTML, r.WriteMarkdown} {
			if err := write(io.Discard); err != nil {
				t.Fatal(err)
			}
		}
	})
	if read == 0 {
		t.Error("no damaged report was read")
	}
}
