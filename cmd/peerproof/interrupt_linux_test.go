package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/peerproof/peerproof/internal/proc"
)

func descendants(pid int) (all []proc.ID) {
	for _, child := range proc.Children(pid) {
		if info, alive := proc.Find(child); alive {
			all = append(append(all, info.ID), descendants(child)...)
		}
	}
	return all
}

func TestAStoppedRunLeavesNothingAndNoPass(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			temp, dir := t.TempDir(), t.TempDir()
			report, ready := filepath.Join(dir, "report.json"), filepath.Join(dir, "ready")
			if err := os.WriteFile(report, []byte(`"verdict": "pass"`), 0o600); err != nil || syscall.Mkfifo(ready, 0o600) != nil {
				t.Fatal("cannot prepare the folder")
			}
			// The target hangs, with a descendant that has left its session and ignores signals.
			run := exec.Command("peerproof", "run", "exec-server", "--json", report, "--time-scale", "100", "--",
				"sh", "-c", `trap "" TERM INT HUP; setsid sh -c 'echo >"$0"; exec sleep 3600' "$0" & wait`, ready)
			run.Env = append(os.Environ(), "TMPDIR="+temp)
			if err := run.Start(); err != nil {
				t.Fatal(err)
			}
			_, _ = os.ReadFile(ready)
			started := descendants(run.Process.Pid)
			if len(started) < 5 {
				t.Errorf("only %d descendants were seen alive", len(started))
			}

			_ = run.Process.Signal(signal)
			_ = run.Wait()
			leftovers := func() (left []string) {
				left, _ = filepath.Glob(temp + "/*")
				for _, id := range started {
					if id.Alive() {
						left = append(left, fmt.Sprint("pid ", id.PID))
					}
				}
				return left
			}
			// Only a run that was killed outright cleans up after its own exit.
			for deadline := time.Now().Add(time.Minute); signal == syscall.SIGKILL && len(leftovers()) > 0 && time.Now().Before(deadline); {
				<-time.After(5 * time.Millisecond)
			}
			written, _ := os.ReadFile(report)
			if left := leftovers(); len(left) > 0 || run.ProcessState.Success() || strings.Contains(string(written), `"pass"`) || !strings.Contains(string(written), `"error"`) {
				t.Errorf("%v; left behind: %v; report: %.300s", run.ProcessState, left, written)
			}
		})
	}
}
