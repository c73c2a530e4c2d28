package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/peerproof/peerproof/spec"
	"github.com/peerproof/peerproof/suites"
	"github.com/peerproof/peerproof/suites/report"
)

const (
	maxJobs   = 256
	maxRepeat = 10000
)

type runFlags struct {
	targetFlags
	reports          reportFiles
	rules, contracts []string
	jobs, repeat     int
	shard, runID     string
}

func newRunCommand() *cobra.Command {
	var f runFlags
	command := &cobra.Command{
		Use:   "run [ROLE...] [flags] [-- COMMAND...]",
		Short: "Check a program, or the built-in reference, against the rules",
		Long: `Check a program, or the built-in reference, against the rules.

The exit status is 1 if a must-rule is broken or a baseline entry is stale, 2 if
a rule could not be run or none applied, and otherwise 0.`,
		Example: `  peerproof run
  peerproof run exec-server -- codex exec-server
  peerproof run exec-server --without telemetry --contract teardown -- ./my-server
  peerproof run --target target.yaml --html report.html --junit report.xml
  peerproof run --target target.yaml --write-baseline baseline.yaml
  peerproof run --target target.yaml --shard 2/4 --json part-2.json`,
		RunE: f.run,
	}
	flags := command.Flags()
	flags.SortFlags = false
	f.register(flags)
	flags.StringSliceVar(&f.rules, "rule", nil, "run only the rules that match a `GLOB`")
	flags.StringSliceVar(&f.contracts, "contract", nil, "run only the rules of a contract, by `NAME`: protocol, privacy, spans, teardown")
	flags.IntVar(&f.jobs, "jobs", 0, "run `N` cases at a time (default: four for each core)")
	flags.IntVar(&f.repeat, "repeat", 1, "run each rule `N` times and report its worst outcome")
	flags.StringVar(&f.shard, "shard", "", "run only share I of N of the rules, written `I/N`")
	flags.StringVar(&f.runID, "run-id", "", "name the run, as by its commit; shards merge only with those of the same `ID`")
	f.reports.register(flags)
	return command
}

func (f *runFlags) run(command *cobra.Command, args []string) error {
	if command.Flags().Changed("jobs") && (f.jobs < 1 || f.jobs > maxJobs) {
		return fmt.Errorf("--jobs must be from 1 to %d", maxJobs)
	}
	if f.repeat < 1 || f.repeat > maxRepeat {
		return fmt.Errorf("--repeat must be from 1 to %d", maxRepeat)
	}
	chosen, roles, err := f.choose(command, args)
	if err != nil {
		return err
	}
	if err := f.reports.check(f.file, f.attach.TokenFile); err != nil {
		return err
	}
	// The baseline that is read may be the one that is written, but never a report.
	if err := checkOutputs(f.reports.paths(), []string{f.baseline}); err != nil {
		return err
	}
	var shard report.Shard
	if command.Flags().Changed("shard") {
		if shard, err = report.ParseShard(f.shard); err != nil {
			return err
		}
	}
	console := newConsole(f.reports.consoleStream())
	ctx, stop := interruptible(command.Context())
	defer stop()
	result, err := suites.Run(ctx, chosen, suites.Options{
		Filter: suites.Filter{Roles: roles, Contracts: named[spec.Contract](f.contracts), Rules: f.rules},
		Jobs:   f.jobs, Repeat: f.repeat, Shard: shard, RunID: f.runID,
		Rerun: f.rerun,
		Planned: func(planned report.Report) {
			f.reports.reserve(planned)
			console.begin(planned)
		},
		Started: console.started, Finished: console.finished,
	})
	if err != nil {
		return err
	}
	console.end()
	return f.reports.conclude(result, chosen.Baseline)
}

// interruptible ends the context on a stop signal, so that the command can clean up.
func interruptible(parent context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(parent)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	go func() {
		select {
		case <-signals:
			cancel(errors.New("the run was interrupted"))
		case <-ctx.Done():
		}
	}()
	return ctx, func() {
		signal.Stop(signals)
		cancel(nil)
	}
}

func named[T ~string](names []string) []T {
	var typed []T
	for _, name := range names {
		typed = append(typed, T(name))
	}
	return typed
}
