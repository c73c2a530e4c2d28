package target_test

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/peerproof/peerproof/internal/seeded"
	"github.com/peerproof/peerproof/spec"
	"github.com/peerproof/peerproof/suites/target"
)

func TestADraftLoadsAsWhatWasFound(t *testing.T) {
	outer := t
	rapid.Check(t, func(t *rapid.T) {
		words := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"null", "~", "-", "--", "---", "...", "a: b", "#", "*x", "010", "--k=v"}))
		command := append([]string{"server"}, rapid.SliceOf(words).Draw(t, "args")...)
		telemetry := target.Finding{Name: "telemetry", Present: rapid.Bool().Draw(t, "present"), Note: rapid.String().Draw(t, "note")}
		draft := target.Draft(spec.ExecServer, target.Program{Command: command}, target.Findings{Features: []target.Finding{telemetry}})
		inFolder(outer, map[string]string{"target.yaml": string(draft)})

		loaded, err := target.Load("target.yaml")
		got := loaded.Roles[spec.ExecServer]
		if err != nil || !slices.Equal(got.Command, command) || got.Has(spec.Telemetry) != telemetry.Present || got.Has(spec.HostProcesses) {
			t.Fatalf("%v: %+v from\n%s", err, got, draft)
		}
	})
}
