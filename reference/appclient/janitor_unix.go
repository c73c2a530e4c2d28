//go:build unix

package appclient

import (
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"

	"github.com/peerproof/peerproof/internal/selfexec"
)

const (
	janitorHelper = "app-client-janitor"
	// statusUncleared comes with the reason on stderr.
	statusUncleared = 3
)

func init() {
	selfexec.Register(janitorHelper, func([]string) int {
		// os.Exit would sleep for a second in a build with the race detector.
		syscall.Exit(runJanitor())
		return 0
	})
}

// runJanitor clears a home when told to, or when its stdin ends, which means that both the
// client and the supervisor are gone.
func runJanitor() int {
	// A service manager signals all of a service's processes at once.
	signal.Ignore(syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	var h home
	orders := gob.NewDecoder(os.Stdin)
	if orders.Decode(&h) != nil {
		return 1 // The client died before it made anything.
	}
	_ = orders.Decode(new(bool))
	if err := h.clear(); err != nil {
		fmt.Fprint(os.Stderr, err)
		return statusUncleared
	}
	return 0
}

// hireJanitor leaves the clearing to a copy of this executable, even in a call that ends
// well, so that there is no moment at which this process's death would leave the folder.
func (h *home) hireJanitor() error {
	theirs, ours, err := os.Pipe()
	if err != nil {
		return err
	}
	var stderr strings.Builder
	argv := selfexec.Argv(janitorHelper)
	janitor := exec.Command(argv[0], argv[1:]...)
	janitor.Stdin, janitor.Stderr, janitor.SysProcAttr = theirs, &stderr, &syscall.SysProcAttr{Setsid: true}
	err = janitor.Start()
	if theirs.Close(); err != nil {
		return errors.Join(err, ours.Close())
	}
	orders := gob.NewEncoder(ours)
	h.lease, h.close = ours, func() error {
		defer ours.Close()
		// The end of the pipe would not do: a supervisor that cannot be stopped holds it.
		_ = orders.Encode(true)
		switch err := janitor.Wait(); {
		case err == nil:
			return nil
		case janitor.ProcessState.ExitCode() == statusUncleared:
			return failf(RuntimeCleanupFailed, "%s", stderr.String())
		default: // It was killed.
			return h.clear()
		}
	}
	return orders.Encode(h)
}
