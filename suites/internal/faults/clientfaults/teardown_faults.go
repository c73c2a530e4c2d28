package clientfaults

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/peerproof/peerproof/fakes/appserver"
	"github.com/peerproof/peerproof/fakes/script"
	"github.com/peerproof/peerproof/spec/adapterwire"
)

var (
	succeedingEarly = notWaiting(func(*relay) adapterwire.Done { return adapterwire.Done{Output: "done"} })
	failingEarly    = notWaiting(func(r *relay) adapterwire.Done {
		return adapterwire.Done{Error: &adapterwire.Error{Token: r.reason, Text: "stopped"}}
	})
	leavingHome = returning(func(r *relay, _ *adapterwire.Done) { check(os.MkdirAll(r.await(appserver.Started).Home.Path, 0o700)) })
)

// withoutSIGTERM puts the server where the signal to the group misses it.
var withoutSIGTERM = launching(func(_ *shim, cmd *exec.Cmd) {
	setsid, err := exec.LookPath("setsid")
	check(err)
	cmd.Path, cmd.Args = setsid, append([]string{setsid}, cmd.Args...)
})

func leavingHomeAfter(class string) hooks {
	return failing(func(r *relay, failure *adapterwire.Error) {
		if failure.Class == class {
			leavingHome.done(r, nil)
		}
	})
}

// removingEarly has a grace that is long enough for the case to see what it did.
func removingEarly(folder func() string) hooks {
	return hooks{run: graceOf(3 * time.Second), stdinEnd: func(*shim) { check(os.RemoveAll(folder())) }}
}

// killSupervisor leaves the server's descendants to nobody.
func killSupervisor(*shim) {
	supervisor, err := os.FindProcess(os.Getppid())
	check(err)
	check(supervisor.Kill())
}

// forgettingAfterCrash does that if the server fails, in the turn or before it.
func forgettingAfterCrash(inTurn bool) hooks {
	return hooks{
		toServer: func(s *shim, line script.JSON) script.JSON {
			if line.Fits(method("turn/start")) {
				s.memory = line
			}
			return line
		},
		serverExit: func(s *shim) {
			s.mu.Lock()
			defer s.mu.Unlock()
			if s.server.ProcessState.ExitCode() == 1 && (s.memory != "") == inTurn {
				killSupervisor(s)
			}
		},
	}
}

func graceOf(grace time.Duration) func(*relay, *adapterwire.Run) {
	return func(_ *relay, run *adapterwire.Run) { run.GraceMs = grace.Milliseconds() }
}

var teardownFaults = []fault{
	{"teardown/deadline-stops-the-group-gracefully", "sends the server only SIGKILL", withoutSIGTERM},
	{"teardown/deadline-stops-the-group-gracefully", "reports the timeout before the group is gone", failingEarly},
	{"teardown/cancel-escalates", "returns with the server still up", failingEarly},
	{"teardown/cancel-escalates", "sends the server only SIGKILL", withoutSIGTERM},
	{"teardown/cancel-escalates", "replaces the caller's reason", failing(func(_ *relay, e *adapterwire.Error) { e.Token = "" })},
	{"teardown/early-exit-returns-promptly", "does not notice an exit", hooks{lingers: true}},
	{"teardown/early-exit-returns-promptly", "takes an exit for the end of the turn", hidingErrors},
	{"teardown/descendants-end-with-the-call", "does not wait for descendants", succeedingEarly},
	{"teardown/descendants-end-after-a-failure", "stops only the server after a failed turn", hooks{run: graceOf(10 * time.Second), serverExit: killSupervisor}},
	{"teardown/descendants-end-after-a-failure", "forgets a server that exits during start-up", forgettingAfterCrash(false)},
	{"teardown/descendants-end-after-a-failure", "forgets a server that exits in the turn", forgettingAfterCrash(true)},
	{"teardown/deaf-server-ends-with-the-call", "sends only SIGTERM", succeedingEarly},
	{"teardown/cancel-does-not-wait-for-the-turn", "waits for the turn to complete", neverReturning},
	{"teardown/closed-stdout-ends-the-call", "does not notice the end of stdout", hooks{lingers: true}},
	{"teardown/deadline-bounds-a-stalled-tool", "waits for the tool", neverReturning},
	{"teardown/failure-aborts-the-running-tool", "never aborts a tool", hooks{hidesAbort: true}},
	{"teardown/past-deadline-spawns-nothing", "checks the deadline only after the spawn", asking(func(run *adapterwire.Run) { run.TimeoutMs = 5000 })},
	{"teardown/home-outlives-the-server", "removes the home as the stop begins", removingEarly(func() string { return os.Getenv("CODEX_HOME") })},
	{"teardown/home-outlives-the-server", "removes the workspace as the stop begins", removingEarly(func() string {
		workspace, err := os.Getwd()
		check(err)
		return workspace
	})},
	{"teardown/home-outlives-the-server", "leaves the home after a failed spawn", failing(func(r *relay, failure *adapterwire.Error) {
		if failure.Class == "binary-missing" {
			check(os.Mkdir(filepath.Join(r.asked.Env["TMPDIR"], "codex-home"), 0o700))
		}
	})},
	{"teardown/home-outlives-the-server", "leaves the home", leavingHome},
	{"teardown/home-outlives-the-server", "leaves the home after an early exit", leavingHomeAfter("early-exit")},
	{"teardown/home-outlives-the-server", "leaves the home after a timeout", leavingHomeAfter("timeout")},
	{"teardown/receipt-failure-still-cleans", "skips the cleanup", leavingHome},
	{"teardown/receipt-failure-still-cleans", "swallows the callback's error", hidingErrors},
	{"teardown/refreshed-login-is-written-back", "loses the refreshed login", returning(func(r *relay, _ *adapterwire.Done) { leaving(r.userLogin()) })},
	{"teardown/refreshed-login-is-written-back", "loses the refreshed login on a cancel", failing(func(r *relay, _ *adapterwire.Error) {
		if r.reason != "" {
			leaving(r.userLogin())
		}
	})},
	{"teardown/refreshed-login-is-written-back", "lets others read the login", returning(func(r *relay, _ *adapterwire.Done) { check(os.Chmod(r.userLogin(), 0o644)) })},
	{"teardown/refreshed-login-is-written-back", "leaves its temporary file", returning(func(r *relay, _ *adapterwire.Done) { leaving(r.userLogin() + ".tmp") })},
	{"teardown/changed-login-is-kept", "always writes its copy back", returning(func(r *relay, _ *adapterwire.Done) {
		check(os.WriteFile(r.userLogin(), []byte(`{"tokens":"the server's"}`), 0o600))
	})},
	{"teardown/owner-death-stops-the-server", "does not drain", hooks{stdinEnd: func(s *shim) { _ = s.server.Process.Signal(syscall.SIGTERM) }}},
	{"teardown/owner-death-stops-the-server", "takes too long over SIGKILL", hooks{lingers: true, run: graceOf(10 * time.Second)}},
}
