package harness

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/onsi/gomega"

	"github.com/peerproof/peerproof/collector"
	"github.com/peerproof/peerproof/fakes/transcript"
	"github.com/peerproof/peerproof/internal/proc"
	"github.com/peerproof/peerproof/internal/text"
	"github.com/peerproof/peerproof/suites/report"
)

// Gomega's assertions report to one global, so a process runs one case at a time.
var running sync.Mutex

// Execute runs a job in this process: observe, judge, then clean up.
func (s *Suite) Execute(ctx context.Context, job Job) Outcome {
	if why := s.Inapplicable(job); why != "" {
		return Outcome{Status: Inapplicable, Message: why}
	}
	running.Lock()
	defer running.Unlock()
	start, deadline := time.Now(), s.Deadline(job)
	ctx, cancel := context.WithTimeoutCause(ctx, deadline, fmt.Errorf("the case took more than %v", deadline))
	defer cancel()

	c := &Case{Job: job, Wait: job.Waits(), Transcript: transcript.New()}
	if c.Usable, _ = s.usableTransports(job); len(c.Usable) > 0 {
		c.Transport = c.Usable[0]
	}
	outcome := c.run(ctx, s.definitionOf(job).body)
	// A wait that was cut short is no evidence, either way.
	if ctx.Err() != nil {
		outcome = Outcome{Status: Errored, Message: "the case was stopped: " + context.Cause(ctx).Error()}
	}
	if outcome.Status == Broken || outcome.Status == Errored {
		outcome.Evidence = c.evidence()
	}
	for _, cleanup := range slices.Backward(c.cleanups) {
		cleanup()
	}
	outcome.Message, outcome.Seconds = text.Printable(outcome.Message), time.Since(start).Seconds()
	return outcome
}

func (c *Case) run(ctx context.Context, body Body) (outcome Outcome) {
	// A broken rule need not fail a test, so assertions must not reach Ginkgo's Fail.
	defer func(original gomega.Gomega) { gomega.Default = original }(gomega.Default)
	gomega.Default = gomega.NewGomega(func(message string, _ ...int) { c.Broken(describeFailure(message)) })
	defer func() {
		switch end := recover().(type) {
		case nil:
		case ending:
			outcome = Outcome(end)
		default:
			outcome = Outcome{Status: Errored, Message: fmt.Sprintf("the case itself failed, which is a bug in Peerproof: %v\n%s", end, debug.Stack())}
		}
	}()
	c.prepare()
	body(ctx, c)
	c.doubtLostTelemetry()
	if c.doubt != "" {
		c.Abort("%s", c.doubt)
	}
	return Outcome{Status: Held}
}

func (c *Case) prepare() {
	dir, err := os.MkdirTemp("", "peerproof-")
	c.Must(err)
	c.Cleanup(func() { _ = proc.RemoveAll(dir) })
	// Children report real paths, and the temporary folder may be relative or a link.
	if c.dir, err = filepath.Abs(dir); err == nil {
		c.dir, err = filepath.EvalSymlinks(c.dir)
	}
	c.Must(err)
	c.Collector, err = collector.New(collector.Options{})
	c.Must(err)
	c.Cleanup(c.Collector.Close)
	c.receiveAtFixedAddress()
}

func (c *Case) evidence() report.Evidence {
	evidence := report.Evidence{Transcript: c.Transcript.Entries()}
	evidence.Excerpt = excerpt(evidence.Transcript, c.focus)
	evidence.Timeline = c.timeline(evidence.Transcript)
	if c.Collector != nil {
		evidence.Telemetry = c.telemetry(evidence.Transcript)
	}
	for _, process := range c.processes {
		if tail := process.stderr.tail(); tail != "" {
			evidence.Stderr = tail
		}
	}
	evidence.Leaks = c.markLeaks(evidence)
	return evidence
}

// excerpt is where each text in focus first appears, with the line after it; or,
// with none, the last lines.
func excerpt(entries []transcript.Entry, focus []string) []transcript.Entry {
	const lines = 8
	var shown []transcript.Entry
	unseen, last := slices.Clone(focus), -2
	for i, entry := range entries {
		before := len(unseen)
		if unseen = slices.DeleteFunc(unseen, func(s string) bool { return strings.Contains(entry.Text, s) }); len(unseen) < before {
			last = i
		}
		if i <= last+1 && len(shown) < lines {
			shown = append(shown, entry)
		}
	}
	if shown == nil {
		return entries[max(0, len(entries)-lines):]
	}
	return shown
}
