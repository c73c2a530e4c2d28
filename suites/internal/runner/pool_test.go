//go:build unix

package runner_test

import (
	"context"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/peerproof/peerproof/suites/internal/harness"
	"github.com/peerproof/peerproof/suites/internal/runner"
)

func TestMain(m *testing.M) {
	runner.ServeIfWorker(func(_ context.Context, job harness.Job) harness.Outcome {
		if _, err := os.MkdirTemp("", "left-by-"); err != nil || job.Rule == "crash" {
			panic("out of luck")
		}
		return harness.Outcome{Status: harness.Held, Message: job.Rule}
	})
	m.Run()
}

func TestACrashCostsOneJobAndLeavesNothing(t *testing.T) {
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	pool := runner.Pool{Workers: 1, Deadline: func(harness.Job) time.Duration { return time.Minute }}
	got := pool.Run(t.Context(), []harness.Job{{Rule: "a"}, {Rule: "crash"}, {Rule: "b"}})

	if got[0].Message != "a" || got[2].Message != "b" || got[1].Status != harness.Errored || !strings.Contains(got[1].Message, "panic: out of luck") {
		t.Errorf("%+v", got)
	}
	if left, _ := os.ReadDir(temp); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestJobsAfterACancellationAreErrors(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	pool := runner.Pool{Workers: 1, Deadline: func(harness.Job) time.Duration { return time.Minute }, Finished: func(int, harness.Outcome) { cancel() }}
	if got := pool.Run(ctx, make([]harness.Job, 2)); got[0].Status != harness.Held || got[1].Status != harness.Errored {
		t.Errorf("%+v", got)
	}
}
