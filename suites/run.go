package suites

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/peerproof/peerproof/internal/buildinfo"
	"github.com/peerproof/peerproof/spec"
	"github.com/peerproof/peerproof/suites/internal/harness"
	"github.com/peerproof/peerproof/suites/internal/runner"
	"github.com/peerproof/peerproof/suites/report"
	"github.com/peerproof/peerproof/suites/target"
)

// Options configure [Run]. The zero value runs every rule once. The callbacks may
// be nil, and are called one at a time.
type Options struct {
	Filter Filter
	// Jobs is how many cases run at a time. The default is four for each core.
	Jobs int
	// Repeat runs each rule that many times, and reports its worst outcome.
	Repeat int
	// Shard, unless zero, runs only that share of the selected rules. [report.Merge]
	// joins the reports.
	Shard report.Shard
	// RunID goes into the report. Shards are merged only if theirs are the same.
	RunID string

	// Rerun gives the command that a finding offers for running its rule again.
	Rerun func(spec.Rule) string
	// Planned gets the report as it stands before any case has run: all errors.
	Planned func(report.Report)
	// Started and Finished follow the rules whose cases are really run.
	Started  func(spec.Rule)
	Finished func(report.Result)
}

// Run checks the target. The error is for a wrong target or filter; whatever the
// programs do is in the report. When the context ends, the rules not yet judged are
// errors. No process or temporary folder outlives the call.
func Run(ctx context.Context, t target.Target, options Options) (report.Report, error) {
	if !servesWorkers.Load() {
		return report.Report{}, errors.New("call suites.ServeWorker at the start of main, or of TestMain, before suites.Run")
	}
	rules, err := options.Filter.rules(t)
	if err != nil {
		return report.Report{}, err
	}
	if options.Shard != (report.Shard{}) {
		if err := options.Shard.Validate(); err != nil {
			return report.Report{}, err
		}
	}
	r := newRun(t, rules, options)
	if options.Planned != nil {
		planned := r.report
		planned.Results = slices.Clone(planned.Results)
		options.Planned(planned)
	}
	r.runCases(ctx, r.probe(ctx, r.applicable()))
	r.report.Seconds = roundToMillis(time.Since(r.report.Started).Seconds())
	r.report.Unfinished = ctx.Err() != nil
	return r.report, nil
}

// run refers to a rule by its index in rules, which is that of its result too.
type run struct {
	target  target.Target
	options Options
	bench   bench
	rules   []spec.Rule
	report  report.Report
}

func newRun(t target.Target, rules []spec.Rule, options Options) *run {
	r := &run{target: t, options: options, bench: newBench(t, options.Rerun), rules: rules, report: report.Report{
		Version: report.Version, Peerproof: buildinfo.Version(), Started: time.Now(), Strict: t.Strict,
		Unfinished: true, RunID: options.RunID,
	}}
	r.report.Targets = r.describeTargets()
	if options.Shard != (report.Shard{}) {
		r.narrowTo(options.Shard)
	}
	r.report.Results = make([]report.Result, len(r.rules))
	for i := range r.rules {
		r.record(i, harness.Outcome{Status: harness.Errored, Message: "not judged: the run did not finish"})
	}
	return r
}

func (r *run) record(i int, outcome harness.Outcome) {
	r.report.Results[i] = r.bench.result(r.rules[i], outcome)
}

func (r *run) job(i int) harness.Job { return jobFor(r.target, r.rules[i].Role(), r.rules[i].ID) }

func (r *run) pool() runner.Pool {
	pool := runner.Pool{Workers: r.options.Jobs, Deadline: deadlineOf}
	for _, program := range r.target.Roles {
		if program.Collector != "" {
			pool.Workers = 1 // Only one process can listen there.
		}
	}
	return pool
}

func deadlineOf(job harness.Job) time.Duration { return harness.SuiteOf(job.Role).Deadline(job) }

// applicable settles the rules that do not apply, and returns the others.
func (r *run) applicable() (pending []int) {
	for i, rule := range r.rules {
		if why := harness.SuiteOf(rule.Role()).Inapplicable(r.job(i)); why != "" {
			r.record(i, harness.Outcome{Status: harness.Inapplicable, Message: why})
		} else {
			pending = append(pending, i)
		}
	}
	return pending
}

// probe settles the rules of each role whose program is not usable, and returns the others.
func (r *run) probe(ctx context.Context, pending []int) []int {
	var probes []harness.Job
	for _, role := range spec.Roles() {
		if slices.ContainsFunc(pending, func(i int) bool { return r.rules[i].Role() == role }) {
			probes = append(probes, jobFor(r.target, role, ""))
		}
	}
	for p, outcome := range r.pool().Run(ctx, probes) {
		pending = slices.DeleteFunc(pending, func(i int) bool {
			unusable := outcome.Status != harness.Held && r.rules[i].Role() == probes[p].Role
			if unusable {
				r.record(i, diagnosis(outcome))
			}
			return unusable
		})
	}
	return pending
}

// diagnosis is what a failed probe means for a rule.
func diagnosis(probe harness.Outcome) harness.Outcome {
	return harness.Outcome{
		Status: harness.Errored, Message: probe.Message,
		Evidence: report.Evidence{Excerpt: probe.Evidence.Excerpt, Stderr: probe.Evidence.Stderr},
	}
}

func (r *run) runCases(ctx context.Context, pending []int) {
	// Lengthy cases go first, so that the run does not end waiting for one of them.
	isLengthy := func(i int) bool { return harness.SuiteOf(r.rules[i].Role()).IsLengthy(r.rules[i].ID) }
	brief := slices.DeleteFunc(slices.Clone(pending), isLengthy)
	pending = append(slices.DeleteFunc(pending, func(i int) bool { return !isLengthy(i) }), brief...)

	repeat := max(r.options.Repeat, 1)
	var jobs []harness.Job
	for _, i := range pending {
		jobs = append(jobs, slices.Repeat([]harness.Job{r.job(i)}, repeat)...)
	}
	outcomes := map[int][]harness.Outcome{}
	pool := r.pool()
	pool.Started = func(j int) {
		if r.options.Started != nil && j%repeat == 0 {
			r.options.Started(r.rules[pending[j/repeat]])
		}
	}
	pool.Finished = func(j int, outcome harness.Outcome) {
		i := pending[j/repeat]
		if outcomes[i] = append(outcomes[i], outcome); len(outcomes[i]) < repeat {
			return
		}
		r.record(i, worstOf(outcomes[i]))
		if r.options.Finished != nil && ctx.Err() == nil {
			r.options.Finished(r.report.Results[i])
		}
	}
	pool.Run(ctx, jobs)
}
