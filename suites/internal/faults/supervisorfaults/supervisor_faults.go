package supervisorfaults

import (
	"bufio"
	"bytes"
	"io"
	"os"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/peerproof/peerproof/internal/proc"
)

var supervisorFaults = []fault{
	{"protocol/relays-streams-and-exit", "loses the last output", hooks{stdout: rewriting(func(all []byte) []byte { return all[:len(all)-100] })}},
	{"protocol/relays-streams-and-exit", "decodes output as UTF-8", hooks{stdout: rewriting(func(all []byte) []byte { return bytes.ToValidUTF8(all, []byte("?")) })}},
	{"protocol/relays-streams-and-exit", "adds a line to stderr", hooks{stderr: rewriting(func(all []byte) []byte { return append(all, "server exited\n"...) })}},
	{"protocol/relays-streams-and-exit", "gives the server no stdin", hooks{inner: `exec "$@" </dev/null`}},
	{"protocol/relays-streams-and-exit", "always exits with 0", exiting(0)},
	{"protocol/relays-streams-and-exit", "always exits with 23", exiting(23)},
	{"protocol/nothing-is-held-back", "relays whole lines only", hooks{stdout: byLine}},
	{"protocol/arguments-pass-unchanged", "lets a shell split the arguments", hooks{inner: `program=$1; shift; exec "$program" $*`}},
	{"protocol/environment-and-directory-are-kept", "drops CODEX_HOME", hooks{inner: `unset CODEX_HOME; exec "$@"`}},
	{"protocol/environment-and-directory-are-kept", "changes directory", hooks{inner: `cd "$HOME"; exec "$@"`}},
	{"protocol/missing-program-exits-127", "exits with 1", exiting(1)},
	{"protocol/missing-program-exits-127", "gives no cause", hooks{stderr: rewriting(func([]byte) []byte { return []byte("failed\n") })}},
	{"protocol/missing-program-exits-127", "waits for the end of stdin", hooks{inner: `cat >/dev/null; exec "$@"`}},
	{"protocol/unrunnable-program-is-reported", "exits with 0", exiting(0)},
	{"protocol/server-signal-is-repeated", "exits with 1", exiting(1)},
	{"protocol/stop-signal-is-repeated", "repeats the server's status", exiting(0)},
	{"protocol/forced-stop-exits-137", "repeats the server's status", exiting(0)},
	{"privacy/adds-nothing-to-the-environment", "marks the server with a variable", hooks{inner: `SUPERVISED=1 exec "$@"`}},
	{"privacy/adds-nothing-to-the-environment", "passes its settings on", hooks{env: map[string]*string{"SUPERVISOR_OWNER": new("{owner}")}}},
	{"privacy/adds-nothing-to-the-environment", "passes on a setting that has no pid", hooks{env: map[string]*string{"SUPERVISOR_GRACE": new("1s")}}},

	{"teardown/sigterm-comes-first", "sends SIGKILL at once", hooks{alone: true, signal: replacing(syscall.SIGTERM, syscall.SIGKILL)}},
	{"teardown/sigterm-comes-first", "begins with SIGINT", hooks{alone: true, signal: replacing(syscall.SIGTERM, syscall.SIGINT)}},
	{"teardown/sigterm-comes-first", "cuts the grace short", unhurried(with("--term-grace=50ms"))},
	{"teardown/sigterm-comes-first", "sends SIGTERM as the grace ends", unhurried(hooks{flags: []string{"--term-grace=50ms"}, signal: func(received os.Signal, good *os.Process) {
		<-time.After(long)
		_ = good.Signal(received)
	}})},
	{"teardown/stop-reaches-the-group", "only passes the signal on", hooks{alone: true}},
	{"teardown/escalates-to-sigkill", "never sends SIGKILL", neverKilling},
	{"teardown/group-is-gone-before-exit", "exits as soon as the stop has begun", unhurried(hooks{signal: func(received os.Signal, good *os.Process) {
		_ = good.Signal(received)
		syscall.Exit(0)
	}})},
	{"teardown/group-is-gone-before-exit", "exits with the server, after the end of stdin", unhurried(waitsOnlyIfSignalled())},
	{"teardown/server-exit-ends-the-group", "only waits for the server", hooks{alone: true}},
	{"teardown/server-exit-ends-the-group", "dies with a server that is killed", hooks{inner: `"$@"; code=$?; [ $code -lt 128 ] || kill -KILL $PPID; exit $code`}},
	{"teardown/escaped-descendants-end", "ends the group and nothing else", hooks{inner: `trap : TERM; "$@"; kill -KILL $PPID -$$`}},
	{"teardown/server-has-its-own-group", "shares its group with the server", hooks{alone: true}},
	{"teardown/sigint-and-sighup-stop-too", "passes the signal on as it is", hooks{alone: true}},
	{"teardown/sigint-and-sighup-stop-too", "ignores SIGHUP", hooks{signal: replacing(syscall.SIGHUP, 0)}},
	{"teardown/second-signal-does-not-end-the-stop", "handles only one signal", unhurried(hooks{signal: diesOfTheSecond()})},
	{"teardown/sigusr2-skips-the-grace", "takes SIGUSR2 for SIGTERM", hooks{signal: replacing(proc.SIGUSR2, syscall.SIGTERM)}},
	{"teardown/stop-ends-with-the-group", "always waits out the grace", hooks{exit: func(exit proc.Exit) proc.Exit {
		<-time.After(time.Second)
		return exit
	}}},
	{"teardown/full-pipes-do-not-block-a-stop", "flushes its output before it stops", hooks{signal: func(received os.Signal, good *os.Process) {
		_, _ = os.Stdout.Write(make([]byte, 4096))
		_ = good.Signal(received)
	}}},

	{"teardown/stdin-end-drains-first", "sends SIGTERM at once", unhurried(with("--drain=0"))},
	{"teardown/stdin-end-drains-first", "never sends SIGTERM", with("--lifetime=one-shot")},
	{"teardown/stdin-end-drains-first", "keeps the end of stdin from the server", hooks{inner: `{ cat; sleep 60; } | "$@"`}},
	{"teardown/stdin-end-stops-the-group", "never sends SIGKILL", neverKilling},
	{"teardown/drained-server-exits-undisturbed", "sends SIGTERM at once", unhurried(with("--drain=0"))},
	{"teardown/drained-server-exits-undisturbed", "calls every stop a success", unhurried(exiting(0))},
	{"teardown/owner-death-drains-then-stops", "does not drain", unhurried(with("--no-owner-drain"))},
	{"teardown/owner-death-drains-then-stops", "ignores the owner's death", with(ownedByWrapper, "--lifetime=one-shot")},
	{"teardown/owner-death-drains-then-stops", "passes the end of stdin on late", unhurried(hooks{inner: `{ cat; sleep 2; } | "$@"`})},
	{"teardown/owner-death-drains-then-stops", "never sends SIGKILL", neverKilling},
	{"teardown/owner-death-is-seen-with-stdin-open", "watches only stdin", with(ownedByWrapper)},
	{"teardown/broken-pipes-do-not-end-the-stop", "dies of a failed write", unhurried(hooks{stdout: func(to io.Writer, from io.Reader, good *os.Process) {
		if _, err := io.Copy(to, from); err != nil {
			_ = good.Kill()
		}
	}})},
	{"teardown/dead-owner-spawns-nothing", "never looks at the pid", with(ownedByWrapper)},
	{"teardown/one-shot-outlives-stdin", "has only the session lifetime", with("--lifetime=session")},
	{"teardown/one-shot-stops-with-its-owner", "has only the session lifetime", with("--lifetime=session")},
}

var (
	neverKilling = with("--term-grace=1h")
	// ownedByWrapper hides the real owner. Only the wrapper's own process uses the value.
	ownedByWrapper = "--owner=" + strconv.Itoa(os.Getpid())
)

func with(flags ...string) hooks { return hooks{flags: flags} }

func unhurried(h hooks) hooks {
	h.unhurried = true
	return h
}

func exiting(code int) hooks {
	return hooks{exit: func(proc.Exit) proc.Exit { return proc.Exit{Code: code} }}
}

func rewriting(change func([]byte) []byte) func(io.Writer, io.Reader, *os.Process) {
	return func(to io.Writer, from io.Reader, _ *os.Process) {
		all, _ := io.ReadAll(from)
		_, _ = to.Write(change(all))
	}
}

func byLine(to io.Writer, from io.Reader, _ *os.Process) {
	for lines, err := bufio.NewReader(from), error(nil); err == nil; {
		var line []byte
		line, err = lines.ReadBytes('\n')
		_, _ = to.Write(line)
	}
}

func replacing(this, that syscall.Signal) func(os.Signal, *os.Process) {
	return func(received os.Signal, good *os.Process) {
		if received == this {
			received = that
		}
		_ = good.Signal(received)
	}
}

func diesOfTheSecond() func(os.Signal, *os.Process) {
	handled := false
	return func(received os.Signal, good *os.Process) {
		if handled {
			received = syscall.SIGKILL
		}
		handled = true
		_ = good.Signal(received)
	}
}

// waitsOnlyIfSignalled learns of the server's exit from a line that the shell prints.
func waitsOnlyIfSignalled() hooks {
	var signalled atomic.Bool
	return hooks{
		inner: `trap : TERM; "$@"; echo`,
		signal: func(received os.Signal, good *os.Process) {
			signalled.Store(true)
			_ = good.Signal(received)
		},
		stdout: func(_ io.Writer, from io.Reader, _ *os.Process) {
			if _, _ = from.Read(make([]byte, 1)); !signalled.Load() {
				syscall.Exit(0)
			}
		},
	}
}
