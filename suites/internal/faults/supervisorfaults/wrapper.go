package supervisorfaults

import (
	"cmp"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/peerproof/peerproof/internal/proc"
)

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
