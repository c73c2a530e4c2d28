// Package program is what the reference programs' command lines share: flags,
// exit statuses and stop signals.
package program

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/pflag"
)

// Usage is a mistake on the command line. It gives exit status 2.
type Usage string

func (u Usage) Error() string { return string(u) }

// Run parses the flags and calls run with a context that SIGTERM, SIGINT and SIGHUP
// cancel. It returns the exit status.
func Run(flags *pflag.FlagSet, args []string, run func(context.Context) error) int {
	flags.SortFlags = false
	flags.Usage = func() {}
	err := flags.Parse(args)
	switch {
	case errors.Is(err, pflag.ErrHelp):
		fmt.Printf("Usage:\n  peerproof reference %s [flags]\n\nFlags:\n%s", flags.Name(), flags.FlagUsages())
		return 0
	case err != nil:
		err = Usage(err.Error())
	case flags.NArg() > 0:
		err = Usage(fmt.Sprintf("unexpected argument %q", flags.Arg(0)))
	default:
		err = runUntilSignal(run)
	}
	if err == nil {
		return 0
	}
	fmt.Fprintf(os.Stderr, "%s: %v\n", flags.Name(), err)
	if _, isUsage := errors.AsType[Usage](err); isUsage {
		return 2
	}
	return 1
}

func runUntilSignal(run func(context.Context) error) error {
	stops := []os.Signal{syscall.SIGTERM, syscall.SIGINT}
	if !signal.Ignored(syscall.SIGHUP) { // nohup keeps its meaning.
		stops = append(stops, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), stops...)
	defer stop()
	// A closed stdout must be an error that we clean up after, not sudden death.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	if err := run(ctx); ctx.Err() == nil {
		return err
	}
	return nil
}
