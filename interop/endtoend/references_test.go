//go:build interop

package endtoend_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/peerproof/peerproof/fakes/model"
	"github.com/peerproof/peerproof/fakes/script"
)

const fullAccess = "danger-full-access"

// ancestors prints the shell's nearest ancestors by pid, and a sum that is not in its own text.
const ancestors = `p=$$; for _ in 1 2; do p=$(awk '/^PPid/ {print $2}' /proc/$p/status); echo "ancestor $p."; done; echo sum $((40 + 2))`

func startExecServer(t *testing.T) (server program, variable string) {
	t.Helper()
	server, url := startReference(t, "exec-server", "--listen", "ws://127.0.0.1:0")
	return server, "CODEX_EXEC_SERVER_URL=" + url
}

func wantIn(t *testing.T, output string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(output, want) {
			t.Errorf("%q is not in:\n%s", want, output)
		}
	}
}

func wantRunBy(t *testing.T, server program, output string) {
	t.Helper()
	wantIn(t, output, "sum 42", fmt.Sprintf("ancestor %d.", server.PID()))
}

// shell waits long enough that a busy machine does not get "still running" for an answer.
func shell(command string) script.Steps {
	return script.Steps{model.Shell{Command: command, Arguments: `{"yield_time_ms":30000}`}}
}

func TestAShellCommandRunsThroughOurExecServer(t *testing.T) {
	server, variable := startExecServer(t)
	m, env := startModel(t, shell(ancestors+"; echo to stderr >&2; exit 7"))
	startCodex(t, append(env, variable)).turn(fullAccess, "go")

	output := toldToModel(t, m)
	wantRunBy(t, server, output)
	wantIn(t, output, "to stderr", "exited with code 7")
}

func TestACellRunsInOurHostAndCallsTheShell(t *testing.T) {
	server, variable := startExecServer(t)
	host, address := startReference(t, "code-mode-host", "--listen", "grpc://127.0.0.1:0")
	// V8, which Codex's own host runs, words this error differently from QuickJS.
	cell := script.Steps{model.Cell{Source: `// @exec: {"yield_time_ms": 30000}
		try { null.x } catch (error) { text(error.message) }
		text((await tools.exec_command({cmd: ` + string(script.JSONOf(ancestors)) + `, login: false, yield_time_ms: 30000})).output)`}}
	m, env := startModel(t, cell, script.Steps{model.Say{Text: "done"}}, cell)
	c := startCodex(t, append(env, variable), "--code-mode-host", strings.Replace(address, "grpc://", "http://", 1))

	c.turn(fullAccess, "go")
	output := toldToModel(t, m)
	wantRunBy(t, server, output)
	wantIn(t, output, "Script completed", "cannot read property 'x' of null")

	host.Close()
	if c.turn(fullAccess, "again"); strings.Contains(toldToModel(t, m), "sum 42") {
		t.Error("the cell also ran without our host")
	}
}

func TestCodexStartsOurExecServerOverStdio(t *testing.T) {
	m, home := model.Start(t, model.Script{Responses: []script.Steps{shell(`tr '\0' ' ' < /proc/$PPID/cmdline`)}}), t.TempDir()
	writeFile(t, filepath.Join(home, "environments.toml"), fmt.Sprintf(`default = "ours"
include_local = false
environments = [{ id = "ours", program = %q, args = ["reference", "exec-server", "--listen", "stdio"] }]
`, peerproof))
	startCodex(t, privateEnv(t, must(m.WriteHome(home))...)).turn(fullAccess, "go")

	wantIn(t, toldToModel(t, m), "peerproof reference exec-server --listen stdio")
}
