package report

import (
	"io"
	"strings"
	"testing"
	"time"

	"github.com/peerproof/peerproof/fakes/transcript"
	"github.com/peerproof/peerproof/spec"
)

func resultOf(id string, verdict Verdict, message string) Result {
	rule := spec.Rule{ID: id}
	return Result{
		Rule: id, Role: rule.Role(), Contract: rule.Contract(), Level: spec.Must, Verdict: verdict, Seconds: 0.25,
		Statement: "It behaves.", Basis: "Peers depend on it.", Message: message,
	}
}

func reportOf(results ...Result) Report {
	return Report{
		Version: Version, Peerproof: "v1.0.0", Started: time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC), Seconds: 1.5,
		Results: append([]Result{}, results...),
	}
}

// sample has every verdict and every kind of evidence.
func sample() Report {
	wire := []transcript.Entry{
		{Seconds: 0.01, Kind: transcript.Sent, Text: `{"id":"c4n4ry"}`},
		{Seconds: 0.02, Kind: transcript.Received, Peer: "#2", Text: `{"ok":true}`},
	}
	leak := resultOf("server/privacy/no-id", Warn, "planted   the id\nfound     span \"child\", attribute id")
	leak.Rerun = "peerproof run server --rule no-id"
	leak.Evidence = Evidence{
		Excerpt: wire[:1], Transcript: wire, Stderr: "starting",
		Leaks: []Leak{{
			Planted: "the id", Canary: "c4n4ry", Places: []string{`span "child", attribute id`},
			Sample: `...id=YzRuNHJ5&...`, Marks: []string{"c4n4ry", "YzRuNHJ5"},
		}},
		Telemetry: Telemetry{LeftOut: 3, Logs: []Event{{Name: "stray", Seconds: 0.5, IsLog: true}}, Spans: []Span{
			{Name: "quiet", Trace: "aa", ID: "01", Start: 0, End: 0.5},
			{Name: "parent", Trace: "bb", ID: "02", Start: 1, End: 3, Events: []Event{{Name: "spawned", Seconds: 1.5, IsLog: true}}},
			{Name: "child", Trace: "bb", ID: "03", Parent: "02", Depth: 1, Start: 2, End: 2.5, Failed: true, Attributes: []Attribute{{"id", "YzRuNHJ5"}}},
		}},
	}
	orphan := resultOf("owner/teardown/no-orphan", Fail, "expected  nothing left\nactual    the child\n          and more")
	orphan.Timeline = Timeline{
		Processes: []Lifetime{
			{Name: "the target", PID: 10, From: 0, Until: 3, Fate: Ended, Exit: "exited with status 0"},
			{Name: "the server", PID: 11, From: 0.5, Until: 2.5, Fate: Ended},
			{Name: "the child", PID: 12, From: 0.5, Until: 7, Fate: Survived},
		},
		Events: []transcript.Entry{
			{Seconds: 1, Kind: transcript.Event, Text: "we end the target's stdin"},
			{Seconds: 1.5, Kind: transcript.Event, Text: "we send the target SIGTERM"},
			{Seconds: 2, Kind: transcript.Event, Text: "we send the target SIGKILL"},
			{Seconds: 3, Kind: transcript.Event, Text: "the target exited with status 0"},
		},
	}
	known, fixed := resultOf("server/protocol/old", Known, "actual    1"), resultOf("server/protocol/mended", Fixed, "It holds now.")
	known.Reason, fixed.Reason = "Not built yet.", "It was slow."
	r := reportOf(
		resultOf("server/protocol/good", Pass, ""), known, fixed, leak,
		resultOf("server/spans/first", NotApplicable, "needs telemetry"), resultOf("server/spans/second", NotApplicable, "needs telemetry"),
		resultOf("owner/protocol/starts", Error, "it is not usable"), resultOf("owner/privacy/quiet", Error, "it is not usable"), orphan)
	r.Targets = map[spec.Role]string{"server": "./server --flag"}
	return r
}

// hostile has markup of every format wherever a target's or a user's text can be.
func hostile() Report {
	const s = "</details></pre></script><img src=x onerror=alert(1)>\"'&]]>\x1b[2J\x00\u202e\n```\n# heading\n````"
	result, entries := resultOf("server/teardown/text", Fail, s), []transcript.Entry{{Peer: s, Kind: s, Text: s}}
	result.Statement, result.Basis, result.Reason, result.Rerun, result.Level = s, s, s, s, s
	events := []Event{{Name: s, Attributes: []Attribute{{s, s}}}}
	result.Evidence = Evidence{
		Excerpt: entries, Transcript: entries, Stderr: s,
		Leaks:     []Leak{{Planted: s, Canary: s, Places: []string{s}, Sample: s, Marks: []string{"<img", ""}}},
		Telemetry: Telemetry{Logs: events, Spans: []Span{{Name: s, Trace: s, ID: s, Parent: s, Depth: -1, Start: -1e308, End: 1e308, Events: events}}},
		Timeline:  Timeline{Processes: []Lifetime{{Name: s, Fate: s, Exit: s}}, Events: entries},
	}
	r := reportOf(result)
	r.Peerproof, r.RunID, r.Targets = s, s, map[spec.Role]string{"server": s}
	return r
}

func render(t testing.TB, write func(io.Writer) error) string {
	t.Helper()
	var out strings.Builder
	if err := write(&out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func plainText(r Report) func(io.Writer) error {
	return func(w io.Writer) error { return r.WriteText(w, false) }
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want one with %q", err, want)
	}
}
