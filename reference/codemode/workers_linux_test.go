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

	"google.golang.org/grpc/codes"

	"github.com/peerproof/peerproof/fakes/codeclient"
	"github.com/peerproof/peerproof/fakes/delegate"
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

// parkAtAGate starts cells that each hold a worker. The function that it returns lets them finish.
func parkAtAGate(t *testing.T, session codewire.Session, count int) (finish func() []codewire.Outcome) {
	gate := make(chan struct{})
	tools := delegate.New(delegate.Options{Tools: map[string]delegate.Behavior{"gate": delegate.Block(gate, delegate.Echo())}})
	request := codewire.ExecuteRequest{CallID: "call", Source: `text(await tools.gate("through"))`, Tools: tools.Tools(), YieldTime: new(time.Hour)}
	var executions []codewire.Execution
	for range count {
		execution, err := session.Execute(t.Context(), request, tools)
		check(t, err)
		executions = append(executions, execution)
	}
	_, err := tools.Await(t.Context(), delegate.ToolCalled, count)
	check(t, err)
	return func() (outcomes []codewire.Outcome) {
		close(gate)
		for _, execution := range executions {
			outcome, err := execution.Outcome()
			check(t, err)
			outcomes = append(outcomes, outcome)
		}
		return outcomes
	}
}

func TestFourIdleWorkersAreKept(t *testing.T) {
	parkAtAGate(t, open(t, newHost(t, codemode.Options{}), codewire.SessionOptions{}), 6)()

	// A spare may still be on its way out.
	eventually(t, "there are four workers", func() bool { return len(liveChildren(os.Getpid())) == 4 })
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

// launch starts the command line in a process of its own.
func launch(t *testing.T, flags ...string) (*exec.Cmd, codewire.Session) {
	argv := selfexec.Argv("host", flags...)
	host := exec.Command(argv[0], argv[1:]...)
	stdin, err := host.StdinPipe()
	check(t, err)
	stdout, err := host.StdoutPipe()
	check(t, err)
	check(t, host.Start())
	client, err := codeclient.AttachGRPC(stdout, stdin, codeclient.Options{})
	check(t, err)
	t.Cleanup(func() {
		client.Close()
		_ = host.Wait() // The test may have waited already.
	})
	return host, open(t, client, codewire.SessionOptions{})
}

func TestFlagsSetTheLimits(t *testing.T) {
	_, session := launch(t, "--max-cells=1", "--max-heap-bytes=8388608")

	expectOutput(t, run(t, session, `text(new ArrayBuffer(7 << 20).byteLength >> 20)`), "7")
	expectFailure(t, run(t, session, `new ArrayBuffer(8 << 20)`), "out of memory")
	run(t, session, `yield_control(); `+hang)
	_, err := start(t.Context(), session, ``)
	expectRefusal(t, err, codes.ResourceExhausted, "too many active cells")
}

func TestWorkersEndWithTheirHost(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
		host, session := launch(t)
		run(t, session, `yield_control(); for (;;) {}`)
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
