//go:build interop && linux

package record_test

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/peerproof/peerproof/fakes/model"
	"github.com/peerproof/peerproof/fakes/script"
	"github.com/peerproof/peerproof/internal/text"
	"github.com/peerproof/peerproof/reference/appclient"
)

func peerproof(t *testing.T, args ...string) string {
	t.Helper()
	output, err := exec.Command(os.Getenv("PEERPROOF"), args...).CombinedOutput()
	if err != nil {
		t.Fatalf("peerproof %v: %v\n%s", args, err, output)
	}
	return strings.TrimSpace(string(output))
}

type outcome struct {
	Result    appclient.Result
	ToolCalls []string
}

func runClient(t *testing.T, codex, key string) (got outcome) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	look := func(_ context.Context, arguments json.RawMessage) (appclient.ToolResult, error) {
		got.ToolCalls = append(got.ToolCalls, string(arguments))
		return appclient.ToolResult{Content: []appclient.Block{{Text: "a heron, and the key " + key}}}, nil
	}
	result, err := appclient.Run(ctx, appclient.Request{
		Codex: codex, APIKey: key, Model: model.Name, Prompt: "What is there?", Tools: []appclient.Tool{{Name: "look", Run: look}},
		Env: []string{"PATH=/usr/bin:/bin", "TMPDIR=" + t.TempDir()},
	})
	if err != nil {
		t.Fatal(err)
	}
	got.Result = result
	return got
}

func TestRealCodexIsReplayedToTheSameClient(t *testing.T) {
	const key = "made-up-7c1e5a9d3b8f2e6c4a0d"
	fakeModel := model.Start(t, model.Script{Responses: []script.Steps{
		{model.Think{Summary: "The key is " + key}, model.Tool{Name: "look", Arguments: `{"at":"the pond"}`}},
		{model.ExpectOutput{Text: "a heron"}, model.Say{Text: "A heron, 灰色.", Chunk: 3}},
	}})
	dir := t.TempDir()
	codex, recording := filepath.Join(dir, "real-codex"), filepath.Join(dir, "turn.json")
	launcher := "#!/bin/sh\nexec " + text.Command(os.Getenv("CODEX")) + ` "$@" ` + text.Command(fakeModel.Flags()...) + "\n"
	if err := os.WriteFile(codex, []byte(launcher), 0o700); err != nil {
		t.Fatal(err)
	}

	live := runClient(t, peerproof(t, "record", "--out", recording, "--install", filepath.Join(dir, "record"), "--", codex), key)
	if live.Result.Output != "A heron, 灰色." || len(live.ToolCalls) != 1 || live.Result.Usage.InputTokens == 0 {
		t.Fatalf("the live turn gave %+v", live)
	}
	written, _ := os.ReadFile(recording)
	t.Logf("%s", written)
	if !strings.Contains(string(written), "The key is REDACTED") || strings.Contains(string(written), key[8:]) || strings.Contains(string(written), "peerproof-codex-") {
		t.Error("the key or the private home is in the script")
	}

	// Neither Codex nor the model can be reached any more.
	fakeModel.Close()
	if err := os.Remove(codex); err != nil {
		t.Fatal(err)
	}
	replay := filepath.Join(dir, "replay")
	if diff := cmp.Diff(live, runClient(t, peerproof(t, "fake", "install", replay, "--script", recording), "another-made-up-key")); diff != "" {
		t.Error(diff)
	}
	peerproof(t, "fake", "verify", replay)
}
