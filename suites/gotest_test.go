//go:build unix

package suites

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/peerproof/peerproof/internal/selfexec"
	"github.com/peerproof/peerproof/internal/text"
)

// The go command cannot see a change to a program outside the module.
func TestGoTestNeverRepeatsAStalePass(t *testing.T) {
	if _, err := exec.LookPath("go"); err != nil {
		t.Skip("there is no go command")
	}
	dir := t.TempDir()
	write := func(name, content string) {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write("target.yaml", "version: 1\nroles: {exec-server: {command: [sh, server.sh]}}\nskip: [privacy, spans, teardown, 'protocol/*e*']\n")
	goTest := func() (string, error) {
		command := exec.CommandContext(t.Context(), "go", "test", "./execserver", "-run", "TestExecServer")
		command.Env = append(os.Environ(), "PEERPROOF_TARGET="+filepath.Join(dir, "target.yaml"))
		output, err := command.CombinedOutput()
		return string(output), err
	}

	write("server.sh", "exec "+text.Command(selfexec.Argv("reference", "exec-server")...)+` "$@"`)
	if output, err := goTest(); err != nil {
		t.Fatalf("on a good target: %v\n%s", err, output)
	}
	write("server.sh", "echo broken since >&2")
	if output, err := goTest(); err == nil || strings.Count(output, "broken since") != 1 {
		t.Errorf("on a target that has broken: %v\n%s", err, output)
	}
}
