//go:build interop

package endtoend_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/peerproof/peerproof/fakes/model"
	"github.com/peerproof/peerproof/fakes/script"
	"github.com/peerproof/peerproof/internal/proc"
	"github.com/peerproof/peerproof/internal/text"
	"github.com/peerproof/peerproof/reference/appclient"
)

type descendant struct {
	proc.Info
	command string
}

// descendants lists parents before their children.
func descendants(parent int) (all []descendant) {
	for _, pid := range proc.Children(parent) {
		if info, alive := proc.Find(pid); alive {
			command, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
			all = append(append(all, descendant{info, strings.ReplaceAll(string(command), "\x00", " ")}), descendants(pid)...)
		}
	}
	return all
}

func TestOurAppClientCompletesATurnAndLeavesNothing(t *testing.T) {
	m, _ := startModel(t,
		script.Steps{model.ExpectRequest{Pattern: `{"tools":[{"name":"add"}]}`}, model.Tool{Name: "add", Arguments: `{"a":40,"b":2}`}},
		script.Steps{model.Say{Text: "the sum is ${output}"}})
	// The client makes its own home, so the fake's address goes on the command line.
	wrapper := writeFile(t, filepath.Join(t.TempDir(), "codex"), "#!/bin/sh\nexec "+text.Command(codex)+` "$@" `+text.Command(m.Flags()...)+"\n")
	temporary, home := t.TempDir(), t.TempDir()
	t.Setenv("TMPDIR", temporary)

	var running []descendant
	var homes []string
	add := appclient.Tool{Name: "add", Description: "Adds.", Run: func(_ context.Context, arguments json.RawMessage) (appclient.ToolResult, error) {
		running = descendants(os.Getpid())
		homes, _ = filepath.Glob(filepath.Join(temporary, "*", "*", "auth.json"))
		var terms struct{ A, B int }
		err := json.Unmarshal(arguments, &terms)
		return appclient.ToolResult{Content: []appclient.Block{{Text: fmt.Sprint(terms.A + terms.B)}}}, err
	}}
	result, err := appclient.Run(bounded(t), appclient.Request{
		Codex: wrapper, Env: []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "TMPDIR=" + temporary},
		APIKey: "made-up", Model: model.Name, Prompt: "add", Tools: []appclient.Tool{add},
	})
	if err != nil || result.Output != "the sum is 42" || result.Usage.TotalTokens != 32 {
		t.Fatalf("got %+v, %v", result, err)
	}

	// In mid-turn there were our supervisor, npm's launcher, Codex itself and a login.
	supervisor := slices.IndexFunc(running, func(d descendant) bool { return strings.Contains(d.command, "--peerproof-helper=supervis") })
	if supervisor < 0 || len(running) < supervisor+3 || !strings.Contains(running[supervisor+2].command, "/vendor/") || len(homes) != 1 {
		t.Errorf("in mid-turn there were %+v and %q", running, homes)
	}
	for _, process := range append(running, descendants(os.Getpid())...) {
		if process.Alive() {
			t.Errorf("still running: %s", process.command)
		}
	}
	for _, dir := range []string{temporary, home} {
		if left := must(os.ReadDir(dir)); len(left) > 0 {
			t.Errorf("left in %s: %v", dir, left)
		}
	}
}
