//go:build soak

package main

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/peerproof/peerproof/internal/proc"
	"github.com/peerproof/peerproof/internal/steady"
	"github.com/peerproof/peerproof/suites/report"
)

// aWorkerOf picks one that is alive. Each is the child of a keeper.
func aWorkerOf(run *os.Process) *os.Process {
	for _, keeper := range proc.Children(run.Pid) {
		for _, pid := range proc.Children(keeper) {
			if words, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)); strings.Contains(string(words), "helper=worker") {
				worker, _ := os.FindProcess(pid)
				return worker
			}
		}
	}
	return nil
}

// Each run is of every role on the reference, and is hit after a seeded number of verdicts.
func TestLoadOfRunsThatAreStopped(t *testing.T) {
	const runs, latestVerdict = 24, 300
	// Whatever outlives a run then becomes our child, and so is counted.
	if err := proc.AdoptOrphans(); err != nil {
		t.Fatal(err)
	}
	seeded := rand.New(rand.NewPCG(1, 1))
	for i := range runs {
		verdicts, signal := 1+seeded.IntN(latestVerdict), []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGKILL, 0}[i%4]
		steady.Across(t, func(t *testing.T) { stopARun(t, verdicts, signal) })
	}
}

// stopARun kills a worker in place of the signal 0.
func stopARun(t *testing.T, verdicts int, signal syscall.Signal) {
	temp, path := t.TempDir(), filepath.Join(t.TempDir(), "report.json")
	run := exec.Command("peerproof", "run", "--json", path)
	run.Env = append(os.Environ(), "TMPDIR="+temp)
	stdout, err := run.StdoutPipe()
	if err != nil || os.WriteFile(path, []byte("an earlier pass"), 0o600) != nil || run.Start() != nil {
		t.Fatal("cannot start the run")
	}
	for seen, lines := 1, bufio.NewScanner(stdout); lines.Scan(); seen++ {
		if seen == verdicts && signal != 0 {
			_ = run.Process.Signal(signal)
		} else if seen == verdicts {
			worker := aWorkerOf(run.Process)
			_ = worker.Kill()
			_ = worker.Release()
		}
	}
	_ = run.Wait()
	if orphans := proc.Children(os.Getpid()); signal != syscall.SIGKILL && len(orphans) > 0 {
		t.Errorf("%v after %d verdicts: the run has exited, and these live on: %v", signal, verdicts, orphans)
	}
	// After a SIGKILL the keepers are ours. An orphan that they miss hangs this until the test's timeout.
	for err = nil; err == nil || err == syscall.EINTR; { //nolint:errorlint // A bare errno.
		_, err = syscall.Wait4(-1, nil, 0, nil)
	}

	left, _ := filepath.Glob(temp + "/*")
	written, err := report.Load(path)
	blamed := slices.ContainsFunc(written.Results, func(result report.Result) bool { return result.Verdict.Broken() })
	if err != nil || len(left) > 0 || run.ProcessState.Success() || written.ExitStatus() != 2 || blamed {
		t.Errorf("%v after %d verdicts: %v; left behind: %v; the report (%v) has status %d; it blames the target: %v",
			signal, verdicts, run.ProcessState, left, err, written.ExitStatus(), blamed)
	}
}
