package codemode_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/peerproof/peerproof/fakes/codeclient"
	"github.com/peerproof/peerproof/internal/proc"
	"github.com/peerproof/peerproof/internal/selfexec"
	"github.com/peerproof/peerproof/reference/codemode"
	"github.com/peerproof/peerproof/spec/codewire"
)

func init() { selfexec.Register("host", codemode.Main) }

func eventually(t *testing.T, what string, isTrue func() bool) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for tick := time.Tick(2 * time.Millisecond); !isTrue(); <-tick {
		if ctx.Err() != nil {
			t.Fatal("never true:", what)
		}
	}
}

func liveChildren(parent int) (live []proc.Info) {
	for _, pid := range proc.Children(parent) {
		if info, alive := proc.Find(pid); alive {
			live = append(live, info)
		}
	}
	return live
}

func TestAKilledWorkerFailsOnlyItsCell(t *testing.T) {
	host := newHost(t, codemode.Options{})
	session := open(t, host, codewire.SessionOptions{})
	victim := run(t, session, `store("lost", 1); yield_control(); `+hang)
	// The idle ones are killed too, and must cost no later cell anything.
	workers := liveChildren(os.Getpid())
	bystander := open(t, newHost(t, codemode.Options{}), codewire.SessionOptions{})
	for _, worker := range workers {
		check(t, syscall.Kill(worker.PID, syscall.SIGKILL))
		eventually(t, "the worker is dead", func() bool { return !worker.Alive() })
	}

	outcome, err := session.Wait(t.Context(), codewire.WaitRequest{CellID: victim.CellID, YieldTime: time.Minute})
	check(t, err)
	expectFailure(t, outcome, "ended unexpectedly: signal: killed")
	expectOutput(t, run(t, session, `text(load("lost"))`), "undefined")
	expectOutput(t, run(t, bystander, `text(1)`), "1")
}

func TestCloseLeavesNoWorker(t *testing.T) {
	host := codemode.New(codemode.Options{})
	session := open(t, host, codewire.SessionOptions{})
	run(t, session, `yield_control(); for (;;) {}`)
	run(t, session, ``)
	if len(liveChildren(os.Getpid())) < 2 {
		t.Fatal("there is not both a busy and an idle worker")
	}

	host.Close()
	if left := proc.Children(os.Getpid()); len(left) > 0 {
		t.Errorf("the processes %v are left", left)
	}
	if _, err := start(t.Context(), session, ``); err == nil {
		t.Error("a closed host started a cell")
	}
}

func TestWorkersEndWithTheirHost(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
		argv := selfexec.Argv("host")
		host := exec.Command(argv[0], argv[1:]...)
		stdin, err := host.StdinPipe()
		check(t, err)
		stdout, err := host.StdoutPipe()
		check(t, err)
		check(t, host.Start())
		client, err := codeclient.AttachGRPC(stdout, stdin, codeclient.Options{})
		check(t, err)
		t.Cleanup(client.Close)
		run(t, open(t, client, codewire.SessionOptions{}), `yield_control(); for (;;) {}`)
		workers := liveChildren(host.Process.Pid)
		if len(workers) == 0 {
			t.Fatal("the host has no worker")
		}

		check(t, host.Process.Signal(signal))
		if err := host.Wait(); signal == syscall.SIGTERM {
			check(t, err)
		}
		for _, worker := range workers {
			eventually(t, fmt.Sprint("a worker ends after ", signal), func() bool { return !worker.Alive() })
		}
	}
}

func TestAWorkerIsConfined(t *testing.T) {
	read := func(pid int, name string) string {
		content, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, name))
		check(t, err)
		return string(content)
	}
	filters := func(pid int) string {
		_, rest, _ := strings.Cut(read(pid, "status"), "Seccomp_filters:")
		count, _, _ := strings.Cut(rest, "\n")
		return count
	}
	t.Setenv("PRIVATE", "value")
	run(t, open(t, newHost(t, codemode.Options{}), codewire.SessionOptions{}), `yield_control(); `+hang)
	if filters(os.Getpid()) == "" {
		t.Skip("this kernel does not show seccomp filters")
	}

	for _, worker := range liveChildren(os.Getpid()) {
		eventually(t, "the worker has a filter of its own", func() bool { return filters(worker.PID) != filters(os.Getpid()) })
		if strings.Contains(read(worker.PID, "environ"), "PRIVATE") {
			t.Error("the worker has our environment")
		}
	}
}
