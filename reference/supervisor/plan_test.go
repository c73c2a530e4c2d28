package supervisor

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	_ "github.com/peerproof/peerproof/internal/seeded"
)

func TestPlanForEachSystem(t *testing.T) {
	server := []string{"codex", "app-server", "-c", `a="b c"`}
	supervised := launch{supervised: true, argv: append(strings.Fields(
		"pp supervise --owner=42 --lifetime=session --drain=1s --term-grace=3s --reap-grace=1.5s --"), server...)}
	for system, want := range map[string]launch{"linux": supervised, "darwin": supervised, "windows": {argv: server}} {
		got := plan(host{system: system, owner: 42, supervisor: []string{"pp", "supervise"}}, server, Options{})
		if diff := cmp.Diff(want, got, cmp.AllowUnexported(want)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", system, diff)
		}
	}
}

func TestTheCommandLineReadsWhatThePlanWrites(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		grace := func(least int64) time.Duration {
			return time.Duration(rapid.Int64Range(least, int64(MaxGrace)).Draw(t, "grace"))
		}
		want := commandLine{
			Options: Options{
				Lifetime:     rapid.SampledFrom([]Lifetime{Session, OneShot}).Draw(t, "lifetime"),
				Graces:       Graces{grace(0), grace(0), grace(1)},
				NoOwnerDrain: rapid.Bool().Draw(t, "no drain"),
			},
			owner:  rapid.IntRange(1, 1<<22).Draw(t, "owner"),
			server: rapid.SliceOfN(rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"--", "--help", "--drain=0"})), 1, 5).Draw(t, "server"),
		}
		var got commandLine
		if err := got.parse(got.flags(), plan(host{system: "linux", owner: want.owner}, want.server, want.Options).argv); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, got, cmp.AllowUnexported(want)); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestTheLongestGracesAreAccepted(t *testing.T) {
	var line commandLine
	if err := line.parse(line.flags(), strings.Fields("--drain 1h --term-grace 1h --reap-grace 1h x")); err != nil {
		t.Error(err)
	}
}

func TestBadCommandLines(t *testing.T) {
	for args, want := range map[string]string{
		"--":                     "no program",
		"--lifetime forever x":   `session or one-shot, not "forever"`,
		"--drain -1s x":          "from 0 to 1h",
		"--term-grace 1h1s x":    "from 0 to 1h",
		"--reap-grace 0 x":       "more than zero",
		"--owner 0 x":            "must be a pid",
		"--term-grace 3000 -- x": "--term-grace",
	} {
		var line commandLine
		if err := line.parse(line.flags(), strings.Fields(args)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", args, err, want)
		}
	}
}
