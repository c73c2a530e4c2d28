//go:build unix

package appserver_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/peerproof/peerproof/fakes/appserver"
	"github.com/peerproof/peerproof/fakes/script"
)

func TestInstalledFakeNeedsNoEnvironmentAndJournalsIt(t *testing.T) {
	home := t.TempDir()
	fake := appserver.Install(t, parse(t, `turns: [[{write-auth: {tokens: {n: "${launch}"}}}, {say: hi}]]`))
	cmd, c := spawn(t, fake, "CODEX_HOME="+home)
	fits(t, c.turn(c.thread()), `{"items":[{"text":"hi"}]}`)
	c.stdin.Close()
	must(t, cmd.Wait())

	start := await(t, fake, appserver.Started, "")
	if start.PID != cmd.Process.Pid || len(start.Env) != 2 || start.Argv[1] != "app-server" || start.Home.Path != home || len(start.Workspace.Names) != 0 {
		t.Errorf("%+v", start.Process)
	}
	if exit := await(t, fake, appserver.Exited, "stdin-end"); *exit.Code != 0 || exit.Time.Before(await(t, fake, appserver.StdinEnded, "").Time) {
		t.Errorf("%+v", exit)
	}
	auth, err := os.ReadFile(filepath.Join(home, "auth.json"))
	must(t, err)
	fits(t, script.JSON(auth), `{"tokens":{"n":1}}`)
}

func TestOtherCommandsAnswerAndAreNoLaunch(t *testing.T) {
	fake := appserver.Install(t, appserver.Script{Release: "9.9.9"})
	for args, want := range map[string]string{
		"--version": "0 codex-cli 9.9.9\n", "app-server --help": "0 A scripted", "login status": "0 API key",
		"exec hi": "2 fake codex: cannot play `codex exec hi`", "app-server --listen ws://127.0.0.1:0": "2 fake", "app-server -c x": "1 fake codex: the override",
	} {
		cmd := exec.Command(fake.Path, strings.Fields(args)...)
		cmd.Env = []string{"GORACE=atexit_sleep_ms=0"}
		output, _ := cmd.CombinedOutput()
		if got := fmt.Sprint(cmd.ProcessState.ExitCode(), " ", string(output)); !strings.HasPrefix(got, want) {
			t.Errorf("%s: %s", args, got)
		}
	}
	journal, err := fake.Journal()
	if must(t, err); len(journal) != 6 || len(journal.Of(appserver.Invoked)) != 6 {
		t.Errorf("%+v", journal)
	}
}

func TestEachLaunchCanDiffer(t *testing.T) {
	fake := appserver.Install(t, parse(t, "launches: [{steps: [{exit: 3}]}]"))
	if cmd, _ := spawn(t, fake); cmd.Wait() == nil || cmd.ProcessState.ExitCode() != 3 {
		t.Error(cmd.ProcessState)
	}
	_, c := spawn(t, fake)
	fits(t, c.turn(c.thread()), `{"status":"completed"}`)
}

func TestADeafFakeAndItsDescendantsLiveUntilClose(t *testing.T) {
	fake := appserver.Install(t, parse(t, `
ignore: [stdin-end, sigterm]
steps: [{spawn: deaf, ignore: [sigterm], orphan: true}, {spawn: apart, session: true}, {notify: ready}]`))
	cmd, c := spawn(t, fake)
	c.until(`{"method":"ready"}`)
	server, deaf, apart := await(t, fake, appserver.Started, ""), await(t, fake, appserver.Spawned, "deaf"), await(t, fake, appserver.Spawned, "apart")
	if deaf.Group != server.Group || deaf.Parent == server.PID || apart.Group != apart.PID {
		t.Errorf("%+v %+v", deaf.Process, apart.Process)
	}
	must(t, cmd.Process.Signal(syscall.SIGTERM))
	await(t, fake, appserver.Signalled, "sigterm")
	c.call("initialize", hello)
	c.stdin.Close()
	await(t, fake, appserver.StdinEnded, "")
	if !server.Alive() || !deaf.Alive() || !apart.Alive() {
		t.Error("one has died")
	}
	if must(t, fake.Close()); server.Alive() || deaf.Alive() || apart.Alive() {
		t.Error("one has survived")
	}
}

func TestSignalsStopItAsTheyDoCodex(t *testing.T) {
	for signal, want := range map[syscall.Signal]string{syscall.SIGTERM: "exit status 0", syscall.SIGINT: "signal: interrupt"} {
		cmd, c := spawn(t, appserver.Install(t, parse(t, "stopping: [{notify: bye}]")))
		c.call("initialize", hello)
		must(t, cmd.Process.Signal(signal))
		c.until(`{"method":"bye"}`)
		// A shell starts background jobs with SIGINT ignored.
		if _ = cmd.Wait(); cmd.ProcessState.String() != want && cmd.ProcessState.ExitCode() != 130 {
			t.Errorf("%v: %v", signal, cmd.ProcessState)
		}
	}
}

func TestTheLifetimeEndsEvenADeafFake(t *testing.T) {
	fake, err := appserver.InstallIn(t.TempDir(), parse(t, "ignore: [stdin-end, sigterm]\nlifetime: 50ms"))
	must(t, err)
	cmd, _ := spawn(t, fake)
	if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != appserver.ExitFailed || !strings.Contains(fmt.Sprint(fake.Verify()), "lifetime of 50ms") {
		t.Error(cmd.ProcessState, fake.Verify())
	}
}

func TestClosedStreamsAreClosedForTheClient(t *testing.T) {
	fake := appserver.Install(t, parse(t, `steps: [{expect: initialize}, {close: stdin}, {write: {hex: ff0a}}, {close: stdout}]
manual: true`))
	_, c := spawn(t, fake)
	c.send("initialize", hello)
	line, _ := c.lines.Read()
	_, readErr := c.lines.Read()
	_, writeErr := fmt.Fprintln(c.stdin, "{}")
	if string(line) != "\xff" || !errors.Is(readErr, io.EOF) || !errors.Is(writeErr, syscall.EPIPE) || !await(t, fake, appserver.Started, "").Alive() {
		t.Errorf("%q %v %v", line, readErr, writeErr)
	}
}

func TestInstallReplacesOnlyAFake(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "a b")
	for range 2 {
		fake, err := appserver.InstallFile(dir, "")
		must(t, err)
		must(t, exec.Command(fake.Path, "--version").Run())
		if journal, err := fake.Journal(); err != nil || len(journal) != 1 {
			t.Error(journal, err)
		}
	}
	theirs := filepath.Join(t.TempDir(), "codex")
	must(t, os.WriteFile(theirs, []byte("real"), 0o700))
	_, err := appserver.InstallFile(filepath.Dir(theirs), "")
	if kept, _ := os.ReadFile(theirs); err == nil || string(kept) != "real" {
		t.Error(err)
	}
}
