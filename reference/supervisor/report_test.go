package supervisor

import (
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

const report = Marker + `{"thrown":false,"code":"ENOENT","message":"spawn x ENOENT"}` + "\n"

func TestWhichReportsAreTrusted(t *testing.T) {
	for name, test := range map[string]struct {
		exit    Exit
		trusted bool
	}{
		"last line":      {Exit{Code: 127, Stderr: "noise\n" + report}, true},
		"another status": {Exit{Code: 1, Stderr: report}, false},
		"not last":       {Exit{Code: 127, Stderr: report + "noise\n"}, false},
		"within a line":  {Exit{Code: 127, Stderr: "noise " + report}, false},
		"mistyped":       {Exit{Code: 127, Stderr: strings.Replace(report, "false", `"no"`, 1)}, false},
		"a field short":  {Exit{Code: 127, Stderr: strings.Replace(report, `"thrown":false,`, "", 1)}, false},
	} {
		if got := test.exit.SpawnError(); (got != nil) != test.trusted {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestExcerptShowsAReportAsItsMessage(t *testing.T) {
	got := Exit{Stderr: "key=sesame\x1b\n" + report}.Excerpt("sesame", "")
	if want := "key=[redacted]\\x1b\nspawn x ENOENT"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestExcerptHidesMarkersAndSecrets(t *testing.T) {
	const secret = "QQQQ-ZZZZ"
	parts := rapid.SampledFrom([]string{report, Marker, Marker[:9], Marker[9:], secret, "\n", "{", strings.Repeat("é", 395)})
	rapid.Check(t, func(t *rapid.T) {
		got := Exit{Stderr: strings.Join(rapid.SliceOf(parts).Draw(t, "stderr"), "")}.Excerpt(secret)
		if strings.Contains(got, strings.TrimSpace(Marker)) || strings.ContainsAny(got, "QZ") || utf8.RuneCountInString(got) > 400 {
			t.Fatalf("got %q", got)
		}
	})
}

func TestTailKeepsTheEnd(t *testing.T) {
	var kept tail
	var all string
	for _, letter := range "abcdefg" {
		part := strings.Repeat(string(letter), 50_000)
		_, _ = kept.Write([]byte(part))
		all += part
	}
	if kept.String() != all[len(all)-tailBytes:] {
		t.Error("the tail is not the last 64 KiB")
	}
}
