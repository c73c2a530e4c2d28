package proc

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

func startShell(t *testing.T, script, scratch string) *Tree {
	t.Helper()
	tree, err := Start(Command{Argv: []string{"sh", "-c", script}, Env: os.Environ(), Scratch: scratch})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(tree.Close)
	return tree
}

func TestCloseEndsEscapedOrphansAndRemovesScratch(t *testing.T) {
	scratch := filepath.Join(t.TempDir(), "scratch")
	tree := startShell(t, "mkdir -p "+scratch+"/a/b; chmod 0 "+scratch+"/a; setsid sleep 600 & echo $!; exit 7", scratch)
	var pid int
	if _, err := fmt.Fscan(tree.Stdout, &pid); err != nil {
		t.Fatal(err)
	}
	if exit := tree.Exit(); exit != (Exit{Code: 7}) {
		t.Errorf("the shell %v", exit)
	}
	orphan, found := Find(pid)
	if !found || !slices.Contains(scanForChildren(tree.keeper.Process.Pid), pid) {
		t.Fatal("the keeper did not adopt the orphan")
	}
	tree.Close()
	if orphan.Alive() {
		t.Error("the orphan outlived the tree")
	}
	if _, err := os.Stat(scratch); !os.IsNotExist(err) {
		t.Errorf("the scratch folder is left: %v", err)
	}
}

func TestWatchKnowsOnlyMembers(t *testing.T) {
	tree := startShell(t, "read line", "")
	info, member := tree.Watch(tree.PID())
	if !member || !info.Alive() || (ID{PID: info.PID, Started: info.Started + 1}).Alive() {
		t.Errorf("member=%v, info=%+v", member, info)
	}
	if _, member := tree.Watch(os.Getpid()); member {
		t.Error("the test itself counts as a member")
	}
	tree.Signal(syscall.SIGTERM)
	if exit := tree.Exit(); exit.Signal != syscall.SIGTERM {
		t.Errorf("the shell %v", exit)
	}
}

func TestStartNamesTheCause(t *testing.T) {
	script := filepath.Join(t.TempDir(), "script")
	if err := os.WriteFile(script, []byte("#!/no/such/interpreter\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	for program, want := range map[string]string{
		"no-such-program": "not found in $PATH", "./missing": "no such file", "/dev/null": "permission denied", script: "interpreter",
	} {
		if _, err := Start(Command{Argv: []string{program}}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %q", program, err, want)
		}
	}
}

func TestGroupLivesWhileAnOrphanOfItDoes(t *testing.T) {
	for script, want := range map[string]bool{"sleep 600 &": true, "true": false} {
		tree := startShell(t, script, "")
		if tree.Exit(); tree.GroupLives() != want {
			t.Errorf("%s: want %v", script, want)
		}
	}
}
