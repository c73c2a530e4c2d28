package main

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/peerproof/peerproof/internal/seeded"
	"github.com/peerproof/peerproof/spec"
	"github.com/peerproof/peerproof/suites"
	"github.com/peerproof/peerproof/suites/target"
)

func TestADraftLoadsAsWhatWasFound(t *testing.T) {
	path := filepath.Join(t.TempDir(), "target.yaml")
	rapid.Check(t, func(t *rapid.T) {
		words := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"null", "~", "-", "--", "---", "...", "a: b", "#", "*x", "010", "--k=v"}))
		command := append([]string{"server"}, rapid.SliceOf(words).Draw(t, "args")...)
		telemetry := suites.Ability{Name: "telemetry", Present: rapid.Bool().Draw(t, "present"), Note: rapid.String().Draw(t, "note")}
		written := draft(spec.ExecServer, target.Program{Command: command}, suites.Abilities{Features: []suites.Ability{telemetry}})
		if err := os.WriteFile(path, written, 0o600); err != nil {
			t.Fatal(err)
		}

		loaded, err := target.Load(path)
		got := loaded.Roles[spec.ExecServer]
		if err != nil || !slices.Equal(got.Command, command) || got.Has(spec.Telemetry) != telemetry.Present || got.Has(spec.HostProcesses) {
			t.Fatalf("%v: %+v from\n%s", err, got, written)
		}
	})
}
