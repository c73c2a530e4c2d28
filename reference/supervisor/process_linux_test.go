package supervisor

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/peerproof/peerproof/internal/proc"
	"github.com/peerproof/peerproof/internal/selfexec"
)

// The supervisor suite checks the contract. These tests check what the reference adds.

// patient graces are never waited out, so a test that depends on one hangs.
var patient = Options{Graces: Graces{Drain: MaxGrace, Term: MaxGrace, Reap: MaxGrace}}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func startShell(t *testing.T, options Options, script string) *Process {
	t.Helper()
	p, err := Start(Command{Argv: []string{"sh", "-c", script}, Options: options})
	must(t, err)
	t.Cleanup(func() { must(t, p.Stop()) })
	return p
}

// readProcess identifies a live process by the pid on the next line.
func readProcess(t *testing.T, from io.Reader) proc.Info {
	t.Helper()
	var pid int
	_, err := fmt.Fscanln(from, &pid)
	must(t, err)
	info, alive := proc.Find(pid)
	if !alive {
		t.Fatalf("pid %d is not alive", pid)
	}
	return info
}

func TestSpawnFailures(t *testing.T) {
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "plain"), nil, 0o600))
	must(t, os.WriteFile(filepath.Join(dir, "garbage"), []byte("garbage"), 0o700))
	for program, want := range map[string]SpawnError{
		"no-such-program": {Code: "ENOENT"}, "./plain": {Code: "EACCES"}, "./garbage": {Code: "ENOEXEC", Thrown: true},
	} {
		p, err := Start(Command{Argv: []string{program}, Dir: dir})
		must(t, err)
		want.Message = "spawn " + program + " " + want.Code
		if got := p.Exit().SpawnError(); got == nil || *got != want {
			t.Errorf("%s: got %+v", program, p.Exit())
		}
		must(t, p.Stop())
	}
}

func TestSignalsThatGoHandlesAreRepeatedToo(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGSEGV, syscall.SIGQUIT, syscall.SIGUSR1, syscall.SIGPIPE} {
		if got := startShell(t, patient, fmt.Sprintf("ulimit -c 0; kill -%d $$", signal)).Exit(); got != (Exit{Signal: signal}) {
			t.Errorf("%v: got %+v", signal, got)
		}
	}
}

func TestASlowOwnerLosesNoOutput(t *testing.T) {
	// More than our pipe holds, but little enough for the server to exit with it unread.
	const size = 100_000
	p := startShell(t, patient, fmt.Sprintf("head -c %d /dev/zero", size))
	if p.exitsWithin(flushTime + flushTime/2) {
		t.Error("the supervisor left with output undelivered")
	}
	if all, err := io.ReadAll(p.Stdout); len(all) != size || p.Exit() != (Exit{}) {
		t.Errorf("got %d bytes, %v, %+v", len(all), err, p.Exit())
	}
}

func TestAStopDoesNotWaitForAnOwnerThatNeverReads(t *testing.T) {
	p := startShell(t, patient, "yes")
	_, err := p.Stdout.Read(make([]byte, 1))
	must(t, err)
	if must(t, p.Stop()); p.Exit().Signal != syscall.SIGTERM {
		t.Errorf("got %+v", p.Exit())
	}
}

func TestTheEndOfStdinIsSeenBehindAFullPipe(t *testing.T) {
	p := startShell(t, Options{Graces: Graces{Term: MaxGrace, Reap: MaxGrace}}, "exec sleep 600")
	must(t, p.Stdin.SetWriteDeadline(time.Now().Add(300*time.Millisecond)))
	if _, err := p.Stdin.Write(make([]byte, 8<<20)); !os.IsTimeout(err) {
		t.Fatalf("the pipe did not fill: %v", err)
	}
	if must(t, p.Stdin.Close()); p.Exit().Code != statusStopped {
		t.Errorf("got %+v", p.Exit())
	}
}

func TestAServerThatClosesItsStreams(t *testing.T) {
	if got := startShell(t, Options{Graces: Graces{Term: MaxGrace, Reap: MaxGrace}}, "exec sleep 600 <&-").Exit(); got.Code != statusStopped {
		t.Errorf("stdin: got %+v", got)
	}
	p := startShell(t, patient, "echo $$; exec sleep 600 >&-")
	server := readProcess(t, p.Stdout)
	if _, err := io.ReadAll(p.Stdout); err != nil || !server.Alive() {
		t.Errorf("stdout: got %v, or the server has ended", err)
	}
}

func TestAStrayGetsSIGTERMFirst(t *testing.T) {
	stderr := &bytes.Buffer{}
	// The server ignores the end of stdin, or its exit would bring SIGKILL at once.
	p, err := Start(Command{Options: patient, Stderr: stderr, Argv: []string{"sh", "-c",
		`setsid sh -c 'sleep 600 & trap "echo saved >&2; exit" TERM; echo $$; wait' & wait`}})
	must(t, err)
	stray := readProcess(t, p.Stdout)
	if must(t, p.Stop()); stray.Alive() || stderr.String() != "saved\n" {
		t.Errorf("stderr is %q, or the stray lives", stderr)
	}
}

func TestASignalledOneShotEndsWithItsServer(t *testing.T) {
	options := patient
	options.Lifetime = OneShot
	p := startShell(t, options, `sh -c 'trap "" TERM; echo $$; exec sleep 600' & wait`)
	child := readProcess(t, p.Stdout)
	if must(t, p.Stop()); child.Alive() {
		t.Error("the child lives")
	}
}

func TestAKilledSupervisorStillSendsSIGTERM(t *testing.T) {
	p := startShell(t, patient, "echo $$; exec sleep 600")
	server := readProcess(t, p.Stdout)
	must(t, syscall.Kill(server.Parent, syscall.SIGKILL))
	if died, alive := watchOwner(server.PID); alive {
		<-died
	}
}

func TestAChildFromBeforeTheSupervisorIsSpared(t *testing.T) {
	shell := exec.Command("sh", append([]string{"-c", `sleep 600 >&- 2>&- & echo $!; exec "$@"`, "sh"}, selfexec.Argv(helper, "--", "true")...)...)
	output, err := shell.Output()
	must(t, err)
	earlier := readProcess(t, bytes.NewReader(output))
	must(t, syscall.Kill(earlier.PID, syscall.SIGKILL))
}

func TestTheLeaseLastsAsLongAsTheSupervisor(t *testing.T) {
	watched, lease, err := os.Pipe()
	must(t, err)
	defer watched.Close()
	p, err := Start(Command{Argv: []string{"sh", "-c", "echo leaked >&3; echo $$; exec sleep 600"}, Lease: lease, Options: patient})
	must(t, err)
	must(t, lease.Close())
	readProcess(t, p.Stdout)
	if hungUp(int(watched.Fd()), 0) {
		t.Error("the lease ended while the server ran")
	}
	must(t, p.Stop())
	if written, err := io.ReadAll(watched); len(written) > 0 || err != nil {
		t.Errorf("the server wrote %q to it: %v", written, err)
	}
}

func TestAnIdleSupervisorSleeps(t *testing.T) {
	p := startShell(t, patient, "echo $$; exec sleep 600")
	supervisor := readProcess(t, bufio.NewReader(p.Stdout)).Parent
	switches := func() (all string) {
		threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/status", supervisor))
		for _, path := range threads {
			status, _ := os.ReadFile(path)
			_, counts, _ := strings.Cut(string(status), "\nvoluntary_ctxt_switches:")
			all += counts
		}
		return all
	}
	// Any polling that is fast enough to be of use would show in every such interval.
	tick := time.Tick(300 * time.Millisecond)
	for range 30 {
		before := switches()
		if <-tick; before != "" && before == switches() {
			return
		}
	}
	t.Error("the supervisor keeps waking")
}
