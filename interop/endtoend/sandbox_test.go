//go:build interop

package endtoend_test

import (
	"os"
	"path/filepath"
	"testing"
)

func TestOurSandboxDecidesWhetherAWriteLands(t *testing.T) {
	for sandbox, allowed := range map[string]bool{"read-only": false, "workspace-write": true, fullAccess: true} {
		t.Run(sandbox, func(t *testing.T) {
			server, variable := startExecServer(t)
			m, env := startModel(t, shell(ancestors+"; cat given.txt; echo data > written.txt"))
			c := startCodex(t, append(env, variable))
			writeFile(t, filepath.Join(c.cwd, "given.txt"), "reading works\n")
			c.turn(sandbox, "go")

			// A command that never ran would write nothing either.
			output := toldToModel(t, m)
			wantRunBy(t, server, output)
			wantIn(t, output, "reading works")
			if _, err := os.Stat(filepath.Join(c.cwd, "written.txt")); (err == nil) != allowed {
				t.Errorf("the write should be allowed: %v; but the file gives: %v", allowed, err)
			}
			if !allowed {
				wantIn(t, output, "written.txt: Permission denied")
			}
		})
	}
}

// Codex applies a patch itself, through the exec server's sandboxed file methods.
func TestAPatchGoesThroughOurFileMethods(t *testing.T) {
	_, variable := startExecServer(t)
	m, env := startModel(t, shell("apply_patch <<'EOF'\n*** Begin Patch\n*** Update File: a.txt\n@@\n-old\n+new\n*** End Patch\nEOF"))
	c := startCodex(t, append(env, variable))
	file := writeFile(t, filepath.Join(c.cwd, "a.txt"), "old\n")
	c.turn("workspace-write", "go")

	wantIn(t, toldToModel(t, m), "M a.txt")
	wantIn(t, string(must(os.ReadFile(file))), "new")
}
