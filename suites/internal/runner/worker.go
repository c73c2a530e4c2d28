// Package runner spreads jobs over copies of this executable. Gomega allows one
// case at a time in a process, and a crash then costs only one job.
package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/peerproof/peerproof/internal/proc"
	"github.com/peerproof/peerproof/internal/selfexec"
	"github.com/peerproof/peerproof/internal/text"
	"github.com/peerproof/peerproof/suites/internal/harness"
)

const workerHelper = "worker"

// ServeIfWorker makes a worker execute the jobs on its stdin and then exit. In any
// other process it does nothing.
func ServeIfWorker(execute func(context.Context, harness.Job) harness.Outcome) {
	selfexec.Register(workerHelper, func([]string) int {
		jobs, outcomes := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
		for {
			var job harness.Job
			if jobs.Decode(&job) != nil || outcomes.Encode(execute(context.Background(), job)) != nil {
				return 0
			}
		}
	})
}

// worker is the parent's end of one.
type worker struct {
	tree     *proc.Tree
	scratch  string
	outcomes *json.Decoder
	stderr   chan []byte
}

// startWorker gives the worker a temporary folder that goes when it does, even if
// this process is killed.
func startWorker() (*worker, error) {
	scratch, err := os.MkdirTemp("", "peerproof-")
	if err != nil {
		return nil, err
	}
	tree, err := proc.Start(proc.Command{Argv: selfexec.Argv(workerHelper), Env: withTempDir(scratch), Scratch: scratch})
	if err != nil {
		return nil, errors.Join(err, os.Remove(scratch))
	}
	w := &worker{tree: tree, scratch: scratch, outcomes: json.NewDecoder(tree.Stdout), stderr: make(chan []byte, 1)}
	go func() {
		// The start of a crash report names the cause.
		start, _ := io.ReadAll(io.LimitReader(tree.Stderr, 4000))
		w.stderr <- start
		_, _ = io.Copy(io.Discard, tree.Stderr)
	}()
	return w, nil
}

func withTempDir(dir string) []string {
	return append(slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "TMPDIR=")
	}), "TMPDIR="+dir)
}

// execute returns an error if the worker is of no further use.
func (w *worker) execute(ctx context.Context, job harness.Job, deadline time.Duration) (harness.Outcome, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, deadline, fmt.Errorf("its worker hung for %v", deadline))
	defer cancel()
	defer context.AfterFunc(ctx, w.tree.Close)()
	var outcome harness.Outcome
	err := json.NewEncoder(w.tree.Stdin).Encode(job)
	if err == nil {
		err = w.outcomes.Decode(&outcome)
	}
	// An outcome made while the tree was being killed would blame the target.
	if ctx.Err() != nil {
		return outcome, context.Cause(ctx)
	}
	if err != nil {
		w.tree.Signal(syscall.SIGKILL)
		return outcome, fmt.Errorf("its worker %v\n%s", w.tree.Exit(), text.Field("stderr", text.Printable(string(<-w.stderr))))
	}
	return outcome, nil
}

func (w *worker) close() {
	w.tree.Close()
	_ = proc.RemoveAll(w.scratch) // Its keeper has, unless that was killed.
}
