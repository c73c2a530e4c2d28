package supervisor

import (
	"errors"
	"fmt"
	"os"
	"syscall"

	"github.com/spf13/pflag"

	"github.com/peerproof/peerproof/internal/selfexec"
)

const helper = "supervisor"

func init() {
	selfexec.Register(helper, func(args []string) int {
		keepLease()
		// os.Exit would sleep for a second in a build with the race detector.
		syscall.Exit(Main(args))
		return 0
	})
}

// Exit statuses of the supervisor's own.
const (
	statusFailed      = 1
	statusUsage       = 2
	statusSpawnFailed = 127
	statusStopped     = 137
)

type commandLine struct {
	Options
	owner  int
	server []string
}

// Main is `peerproof reference supervise`. It takes over the process: its streams,
// its signals and the reaping of its children. It returns the exit status, unless
// there is a signal to repeat, which the process then dies of.
func Main(args []string) int {
	var line commandLine
	flags := line.flags()
	switch err := line.parse(flags, args); {
	case errors.Is(err, pflag.ErrHelp):
		fmt.Printf("Usage:\n  peerproof reference supervise [flags] -- PROGRAM [ARG...]\n\nFlags:\n%s", flags.FlagUsages())
		return 0
	case err != nil:
		fmt.Fprintln(os.Stderr, "supervise:", err)
		return statusUsage
	}
	return supervise(line)
}

func (line *commandLine) flags() *pflag.FlagSet {
	flags := pflag.NewFlagSet("supervise", pflag.ContinueOnError)
	flags.SortFlags = false
	flags.Usage = func() {}
	flags.SetInterspersed(false)
	defaults := DefaultGraces()
	flags.IntVar(&line.owner, "owner", 0, "the `pid` whose death ends the server (default: the parent)")
	flags.StringVar((*string)(&line.Lifetime), "lifetime", string(Session), "`kind` of server: the end of stdin stops a session, but not a one-shot")
	flags.DurationVar(&line.Graces.Drain, "drain", defaults.Drain, "from the end of stdin to SIGTERM")
	flags.DurationVar(&line.Graces.Term, "term-grace", defaults.Term, "from SIGTERM to SIGKILL")
	flags.DurationVar(&line.Graces.Reap, "reap-grace", defaults.Reap, "from SIGKILL to giving up")
	flags.BoolVar(&line.NoOwnerDrain, "no-owner-drain", false, "send SIGTERM as soon as the owner dies")
	return flags
}

func (line *commandLine) parse(flags *pflag.FlagSet, args []string) error {
	if err := flags.Parse(args); err != nil {
		return err
	}
	if line.server = flags.Args(); len(line.server) == 0 {
		return errors.New("no program to run; name one after --")
	}
	if !flags.Changed("owner") {
		line.owner = os.Getppid()
	} else if line.owner < 1 {
		return fmt.Errorf("--owner must be a pid, not %d", line.owner)
	}
	return line.validate()
}
