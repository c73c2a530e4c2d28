//go:build unix

package main

import (
	"errors"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"peerproof": main})
}

// TestScripts runs the scripts in each folder of testdata. Beyond testscript's own
// commands they have "status N COMMAND...", which wants that exit status.
func TestScripts(t *testing.T) {
	scripts, _ := filepath.Glob("testdata/*/*.txtar")
	testscript.Run(t, testscript.Params{
		Files:               scripts,
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"status": wantStatus},
	})
}

func wantStatus(ts *testscript.TestScript, _ bool, args []string) {
	status := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		status, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("the exit status is %d, not %s", status, args[0])
	}
	left, _ := filepath.Glob(filepath.Join(ts.Getenv("TMPDIR"), "peerproof-*"))
	if len(left) > 0 {
		ts.Fatalf("left behind: %v", left)
	}
}
