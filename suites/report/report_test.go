package report

import (
	"encoding/xml"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var update = flag.Bool("update", false, "rewrite the files in testdata")

func TestFormats(t *testing.T) {
	later := sample()
	later.Results[0].Verdict, later.Results[0].Message = Fail, "expected  2\nactual    1"
	later.Results[1].Verdict, later.Results[2].Verdict = Fixed, Pass
	later.Results = later.Results[:len(later.Results)-1]
	diff := Compare(sample(), later)
	for name, write := range map[string]func(io.Writer) error{
		"sample.txt": plainText(sample()), "sample.xml": sample().WriteJUnit, "sample.md": sample().WriteMarkdown,
		"diff.txt": func(w io.Writer) error { return diff.WriteText(w, false) }, "diff.md": diff.WriteMarkdown, "diff.json": diff.WriteJSON,
		"sample.json": sample().WriteJSON,
	} {
		t.Run(name, func(t *testing.T) {
			got, path := render(t, write), filepath.Join("testdata", name)
			if *update {
				if err := os.WriteFile(path, []byte(got), 0o666); err != nil {
					t.Fatal(err)
				}
			}
			want, err := os.ReadFile(path)
			if difference := cmp.Diff(string(want), got); err != nil || difference != "" {
				t.Errorf("%v (-want +got; -update accepts it):\n%s", err, difference)
			}
		})
	}
}

func TestExitStatus(t *testing.T) {
	strict := func(r *Report) { r.Strict = true }
	oneOf := func(count int) func(*Report) { return func(r *Report) { r.Part = &Part{Shard: Shard{1, count}} } }
	for _, test := range []struct {
		verdicts []Verdict
		adjust   func(*Report)
		status   int
		says     string
	}{
		{[]Verdict{Pass, Warn, Known, NotApplicable}, nil, 0, "1 pass, 1 warn, 1 known, 1 not-applicable"},
		{[]Verdict{Known}, strict, 0, "1 known"},
		{[]Verdict{Warn}, strict, 1, "a warning fails it"},
		{[]Verdict{Pass, Fail}, nil, 1, "1 fail"},
		{[]Verdict{Fixed}, nil, 1, "1 fixed"},
		{[]Verdict{Fail, Error}, nil, 2, "1 error"},
		{[]Verdict{NotApplicable}, nil, 2, "this is not a pass"},
		{nil, nil, 2, "this is not a pass"},
		{[]Verdict{Pass}, func(r *Report) { r.Unfinished = true }, 2, "did not finish"},
		{[]Verdict{NotApplicable}, oneOf(1), 2, "this is not a pass"},
		{[]Verdict{NotApplicable}, oneOf(2), 0, "shard 1/2"},
		{nil, oneOf(2), 0, "0 rules in 1.5s\n"},
		{[]Verdict{Fail}, oneOf(2), 1, "shard 1/2"},
	} {
		r := reportOf()
		for i, verdict := range test.verdicts {
			r.Results = append(r.Results, resultOf(fmt.Sprint("server/protocol/", i), verdict, ""))
		}
		if test.adjust != nil {
			test.adjust(&r)
		}
		if got := render(t, plainText(r)); r.ExitStatus() != test.status || !strings.Contains(got, test.says) {
			t.Errorf("want status %d and %q, got %d and:\n%s", test.status, test.says, r.ExitStatus(), got)
		}
		if headline, _ := r.headline(); test.status != 0 && strings.Contains(headline, "Passed") {
			t.Errorf("a run with status %d has the headline %q", test.status, headline)
		}
	}
}

func TestColourAddsOnlyEscapes(t *testing.T) {
	coloured := render(t, func(w io.Writer) error { return sample().WriteText(w, true) })
	if !strings.Contains(coloured, "\x1b[1;31mFAIL \x1b[0m owner/teardown/no-orphan") {
		t.Errorf("a failure is not red:\n%s", coloured)
	}
	for _, code := range []string{"0", "1;31", "1;32", "1;33", "1;35", "1;36"} {
		coloured = strings.ReplaceAll(coloured, "\x1b["+code+"m", "")
	}
	if difference := cmp.Diff(render(t, plainText(sample())), coloured); difference != "" {
		t.Error(difference)
	}
}

func TestNoFormatCarriesControlCharacters(t *testing.T) {
	r := hostile()
	diff := Compare(reportOf(), r)
	for _, write := range []func(io.Writer) error{
		plainText(r), r.WriteJUnit, r.WriteHTML, r.WriteMarkdown, diff.WriteMarkdown,
		func(w io.Writer) error { return diff.WriteText(w, false) },
	} {
		got := render(t, write)
		if at := strings.IndexAny(got, "\x1b\x00\u202e"); at >= 0 {
			t.Errorf("a control character follows %q", got[max(0, at-150):at])
		}
	}
}

func TestJUnitKeepsMarkupAsText(t *testing.T) {
	var file junitFile
	if err := xml.Unmarshal([]byte(render(t, hostile().WriteJUnit)), &file); err != nil {
		t.Fatal(err)
	}
	if got, want := file.Suites[0].Cases[0].Failure.Text, hostile().Results[0].Finding(); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestJUnitFailsAWarningOnlyWhenStrict(t *testing.T) {
	r := reportOf(resultOf("server/protocol/a", Warn, "seen"))
	for failures, strict := range []bool{false, true} {
		r.Strict = strict
		if got := render(t, r.WriteJUnit); !strings.Contains(got, fmt.Sprintf(`name="peerproof" tests="1" failures="%d"`, failures)) {
			t.Errorf("strict is %v:\n%s", strict, got)
		}
	}
}

func TestMarkdownCannotBeLeftByAFence(t *testing.T) {
	got := render(t, hostile().WriteMarkdown)
	before, rest, _ := strings.Cut(got, "\n``````text\n")
	inside, after, _ := strings.Cut(rest, "\n``````\n")
	if strings.Contains(before+after, "<img") || !strings.Contains(inside, "<img") || strings.Contains(inside, "``````") {
		t.Errorf("the target's text is not all inside one fence:\n%s", got)
	}
}

func TestMarkdownFitsAJobSummary(t *testing.T) {
	r := reportOf()
	for i := range 100 {
		r.Results = append(r.Results, resultOf(fmt.Sprint("server/protocol/", i), Fail, strings.Repeat("x", 2*maxFindingBytes)))
	}
	if got := render(t, r.WriteMarkdown); len(got) > 1<<20 || !strings.HasSuffix(got, "leaves out 44 more findings.\n") {
		t.Errorf("got %d bytes that end in %q", len(got), got[len(got)-60:])
	}
}

func TestTrends(t *testing.T) {
	const absent Verdict = ""
	all := []Verdict{absent, NotApplicable, Pass, Fixed, Warn, Known, Fail, Error}
	// A row for each earlier verdict, with the initial of the trend to each later one.
	for row, want := range []string{"=ooowwww", "o=oowwww", "uu=owwww", "uuo=wwww", "uubb=oow", "uubbo=ow", "uubboo=w", "oobbwww="} {
		got := ""
		for _, after := range all {
			var reports [2]Report
			for i, verdict := range []Verdict{all[row], after} {
				if verdict != absent {
					reports[i] = reportOf(resultOf("server/protocol/a", verdict, fmt.Sprint("pid ", i)))
				}
			}
			diff, initial := Compare(reports[0], reports[1]), "="
			if len(diff.Changes) > 0 {
				initial = string(diff.Changes[0].Trend[:1])
			}
			if got += initial; (diff.ExitStatus() == 1) != (initial == "w") {
				t.Errorf("from %q to %q the status is %d", all[row], after, diff.ExitStatus())
			}
		}
		if got != want {
			t.Errorf("from %q: got %s, want %s", all[row], got, want)
		}
	}
}
