// Package supervisorfaults holds the faults of the supervisor rules. Each is a set of
// hooks in one wrapper, which stands between the owner and a good supervisor and puts
// a shell between that and the server.
package supervisorfaults

import (
	"cmp"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/peerproof/peerproof/internal/proc"
	"github.com/peerproof/peerproof/internal/selfexec"
	"github.com/peerproof/peerproof/spec"
	"github.com/peerproof/peerproof/suites/internal/faults"
	"github.com/peerproof/peerproof/suites/target"
)

const wrapperHelper = "supervisor-fault"

// hooks may each be empty.
type hooks struct {
	// flags override those of the good supervisor.
	flags []string
	// env is added to the target's.
	env map[string]*string
	// inner is the script that starts the server, whose arguments it has.
	inner string
	// alone leaves the good supervisor out.
	alone bool
	// stdout and stderr take the stream from the good supervisor, and write it on.
	stdout, stderr func(to io.Writer, from io.Reader, good *os.Process)
	// signal is called in place of passing the signal on.
	signal func(received os.Signal, good *os.Process)
	exit   func(proc.Exit) proc.Exit
}

type fault struct {
	// rule is the id without the role.
	rule, name string
	hooks
}

func (f fault) key() string { return f.rule + ": " + f.name }

func init() {
	selfexec.Register(wrapperHelper, func(args []string) int {
		var chosen hooks
		if i := slices.IndexFunc(table, func(f fault) bool { return f.key() == args[0] }); i >= 0 {
			chosen = table[i].hooks
		}
		return chosen.run(args[1:])
	})
}

// Set returns the faults.
func Set() faults.Set {
	set := faults.Set{Role: spec.Supervisor, Control: fault{}.wrap}
	for _, f := range table {
		set.Faults = append(set.Faults, faults.Fault{Rule: string(spec.Supervisor) + "/" + f.rule, Name: f.name, Wrap: f.wrap})
	}
	return set
}

func (f fault) wrap(good target.Program) target.Program {
	good.Command = append(selfexec.Argv(wrapperHelper, f.key()), good.Command...)
	if f.env != nil {
		good.Env = f.env
	}
	return good
}

func (h hooks) run(argv []string) int {
	dash := slices.Index(argv, "--")
	prefix := slices.Concat(argv[:dash], h.flags, []string{"--"})
	if h.alone {
		prefix = nil
	}
	argv = slices.Concat(prefix, []string{"/bin/sh", "-c", cmp.Or(h.inner, `exec "$@"`), "sh"}, argv[dash+1:])
	good := exec.Command(argv[0], argv[1:]...)
	good.Stdin, good.Stdout, good.Stderr = os.Stdin, os.Stdout, os.Stderr

	signals := make(chan os.Signal, 8)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, proc.SIGUSR2)
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	relay := func() {}
	if h.stdout != nil {
		good.Stdout = nil
		from, _ := good.StdoutPipe()
		relay = func() { h.stdout(os.Stdout, from, good.Process) }
	} else if h.stderr != nil {
		good.Stderr = nil
		from, _ := good.StderrPipe()
		relay = func() { h.stderr(os.Stderr, from, good.Process) }
	}
	if good.Start() != nil {
		return 1
	}
	go func() {
		for received := range signals {
			if h.signal != nil {
				h.signal(received, good.Process)
			} else {
				_ = good.Process.Signal(received)
			}
		}
	}()
	relay()
	_ = good.Wait() // The status is read below.
	exit := proc.ExitOf(good.ProcessState)
	if h.exit != nil {
		exit = h.exit(exit)
	}
	if exit.Signal != 0 {
		signal.Reset(exit.Signal)
		self, _ := os.FindProcess(os.Getpid())
		_ = self.Signal(exit.Signal)
		<-time.After(time.Second) // Another thread takes the signal; Go ignores SIGUSR2.
		return 128 + int(exit.Signal)
	}
	return exit.Code
}
