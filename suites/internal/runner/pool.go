package runner

import (
	"context"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/peerproof/peerproof/suites/internal/harness"
)

// Pool runs jobs in parallel.
type Pool struct {
	// Workers is how many jobs run at a time. Zero means four for each core, since
	// cases mostly wait.
	Workers int
	// Deadline is the longest that a job's case may run.
	Deadline func(harness.Job) time.Duration
	// Started and Finished, if set, are called one at a time with a job's index.
	Started  func(index int)
	Finished func(index int, outcome harness.Outcome)
}

// Run starts the jobs in order and returns an outcome for each. Once the context
// ends, the rest are errors. Nothing is left running when it returns.
func (p Pool) Run(ctx context.Context, jobs []harness.Job) []harness.Outcome {
	if p.Workers == 0 {
		p.Workers = min(4*runtime.GOMAXPROCS(0), 32)
	}
	outcomes := make([]harness.Outcome, len(jobs))
	var next atomic.Int64
	var reporting sync.Mutex
	var lanes sync.WaitGroup
	for range min(p.Workers, len(jobs)) {
		lanes.Go(func() {
			var lane lane
			defer lane.close()
			for i := int(next.Add(1)) - 1; i < len(jobs); i = int(next.Add(1)) - 1 {
				if reporting.Lock(); p.Started != nil && ctx.Err() == nil {
					p.Started(i)
				}
				reporting.Unlock()
				outcomes[i] = lane.execute(ctx, jobs[i], p.Deadline(jobs[i]))
				if reporting.Lock(); p.Finished != nil {
					p.Finished(i, outcomes[i])
				}
				reporting.Unlock()
			}
		})
	}
	lanes.Wait()
	return outcomes
}

// lane replaces its worker after a crash.
type lane struct{ worker *worker }

func (l *lane) execute(ctx context.Context, job harness.Job, deadline time.Duration) (outcome harness.Outcome) {
	// The worker keeps the deadline itself, and then has to clean up.
	const cleanup = 30 * time.Second
	err := context.Cause(ctx)
	if err == nil && l.worker == nil {
		l.worker, err = startWorker()
	}
	if err == nil {
		outcome, err = l.worker.execute(ctx, job, deadline+cleanup)
	}
	if err != nil {
		l.close()
		return harness.Outcome{Status: harness.Errored, Message: strings.TrimSpace("not judged: " + err.Error())}
	}
	return outcome
}

func (l *lane) close() {
	if l.worker != nil {
		l.worker.close()
		l.worker = nil
	}
}
