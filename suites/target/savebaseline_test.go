package target_test

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	_ "github.com/peerproof/peerproof/internal/seeded"
	"github.com/peerproof/peerproof/spec"
	"github.com/peerproof/peerproof/suites/report"
	"github.com/peerproof/peerproof/suites/target"
)

func TestBaselineAfterARun(t *testing.T) {
	before := target.Baseline{"still": "Ours.", "mended": "a", "errored": "b", "inapplicable": "c", "not run": "d"}
	run := report.Report{Results: []report.Result{
		{Rule: "still", Verdict: report.Fail, Message: "other"}, {Rule: "mended", Verdict: report.Fixed},
		{Rule: "errored", Verdict: report.Error}, {Rule: "inapplicable", Verdict: report.NotApplicable}, {Rule: "new error", Verdict: report.Error},
		{Rule: "new", Verdict: report.Warn, Message: "expected  2\nactual    1"}, {Rule: "known", Verdict: report.Known, Reason: "Theirs."},
	}}
	got, err := before.After(run)
	want := target.Baseline{
		"still": "Ours.", "errored": "b", "inapplicable": "c", "not run": "d", "known": "Theirs.", "new": "Not yet explained. Seen: expected 2; actual 1",
	}
	if difference := cmp.Diff(want, got); err != nil || difference != "" || len(before) != 5 {
		t.Error(err, difference, before)
	}
	for want, run := range map[string]report.Report{
		"the run did not finish": {Results: run.Results, Unfinished: true}, "no rule was exercised": {Results: run.Results[2:5]},
	} {
		if _, err := before.After(run); err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestSavingKeepsOrderAndComments(t *testing.T) {
	ids := slices.Sorted(slices.Values(spec.IDs()))
	fill := strings.NewReplacer("ONE", ids[0], "TWO", ids[1], "THREE", ids[2]).Replace
	for _, test := range [][2]string{
		{
			"# Ours.\r\nversion: 1\r\nknown:\r\n  # Goes.\r\n  - rule: ONE\r\n    reason: gone\r\n  # Stays.\r\n  - rule: THREE\r\n    reason: kept # Why.\r\n",
			"# Ours.\nversion: 1\nknown:\n  # Stays.\n  - rule: THREE\n    reason: kept # Why.\n  - rule: TWO\n    reason: added\n",
		},
		{
			"version: 1\nknown:\n  - {rule: ONE, reason: &same kept}\n  - {rule: THREE, reason: *same}\n",
			"version: 1\nknown:\n  - rule: TWO\n    reason: added\n  - rule: THREE\n    reason: kept\n",
		},
	} {
		path := filepath.Join(t.TempDir(), "baseline.yaml")
		if err := os.WriteFile(path, []byte(fill(test[0])), 0o600); err != nil {
			t.Fatal(err)
		}
		if err := (target.Baseline{ids[1]: "added", ids[2]: "kept"}).Save(path); err != nil {
			t.Fatal(err)
		}
		if err := (target.Baseline{"no/such/rule": "x"}).Save(path); err == nil {
			t.Error("a baseline that could not be loaded was saved")
		}
		got, _ := os.ReadFile(path)
		if got, want := string(got), fill(test[1]); got != want {
			t.Errorf("got:\n%swant:\n%s", got, want)
		}
	}
}

func TestASavedBaselineLoadsTheSame(t *testing.T) {
	dir := t.TempDir()
	reason := rapid.StringMatching(`[!-~é]([ -~é\n]{0,20}[!-~é])?`)
	rapid.Check(t, func(t *rapid.T) {
		// Each is saved over the one before.
		path := filepath.Join(dir, rapid.SampledFrom([]string{"b.yaml", "b.json"}).Draw(t, "name"))
		want := target.Baseline(rapid.MapOf(rapid.SampledFrom(spec.IDs()[:5]), reason).Draw(t, "baseline"))
		if err := want.Save(path); err != nil {
			t.Fatal(err)
		}
		if got, err := target.LoadBaseline(path); err != nil || !maps.Equal(got, want) {
			t.Fatalf("got %q, %v", got, err)
		}
	})
}
