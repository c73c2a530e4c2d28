//go:build unix

package proc

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/peerproof/peerproof/internal/selfexec"
)

func init() { selfexec.Register(keeperHelper, keep) }

// detach keeps the terminal's Ctrl-C from reaching the keeper.
func detach(cmd *exec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return nil
}

// keeper reaps and signals on one goroutine, so a pid is never signalled after
// it was reaped.
type keeper struct {
	program int
	reaped  bool
	reports *gob.Encoder
}

func keep([]string) int {
	var files [5]*os.File
	for i := range files {
		syscall.CloseOnExec(3 + i)
		files[i] = os.NewFile(uintptr(3+i), "keeper")
	}
	streams, orders := files[:3], gob.NewDecoder(files[3])
	k := keeper{reports: gob.NewEncoder(files[4])}

	// Handling these also resets them to their defaults in the program, even if
	// the user's shell had them ignored.
	stop, childEnded := make(chan os.Signal, 1), make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT)
	signal.Notify(childEnded, syscall.SIGCHLD)

	var command Command
	if orders.Decode(&command) != nil {
		return 1
	}
	var err error
	if k.program, err = launch(command, streams); err != nil {
		_ = k.reports.Encode(startReport{Failure: err.Error()})
		return 1
	}
	closeAll(streams...)
	_ = k.reports.Encode(startReport{PID: k.program})

	k.serve(receive(orders), stop, childEnded)
	k.killAll(childEnded)
	if command.Scratch != "" && RemoveAll(command.Scratch) != nil {
		return 1
	}
	return 0
}

func launch(command Command, streams []*os.File) (int, error) {
	if err := AdoptOrphans(); err != nil {
		return 0, fmt.Errorf("cannot adopt orphans: %w", err)
	}
	if command.Dir != "" {
		if err := os.Chdir(command.Dir); err != nil {
			return 0, fmt.Errorf("cannot enter its working directory: %w", err)
		}
	}
	for _, variable := range command.Env {
		if path, ok := strings.CutPrefix(variable, "PATH="); ok {
			_ = os.Setenv("PATH", path) // For the lookup below.
		}
	}
	name := command.Argv[0]
	path, err := exec.LookPath(name)
	if err != nil {
		return 0, fmt.Errorf("cannot run %q: %w", name, rootCause(err))
	}
	pid, err := syscall.ForkExec(path, command.Argv, &syscall.ProcAttr{
		Env:   command.Env,
		Files: []uintptr{streams[0].Fd(), streams[1].Fd(), streams[2].Fd()},
		Sys:   &syscall.SysProcAttr{Setsid: true},
	})
	if errors.Is(err, fs.ErrNotExist) {
		return 0, fmt.Errorf("cannot run %q: the interpreter or loader that it names is missing", name)
	}
	if err != nil {
		return 0, fmt.Errorf("cannot run %q: %w", name, err)
	}
	return pid, nil
}

func rootCause(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}

func receive(decoder *gob.Decoder) <-chan signalOrder {
	orders := make(chan signalOrder)
	go func() {
		defer close(orders)
		for {
			var order signalOrder
			if decoder.Decode(&order) != nil {
				return
			}
			orders <- order
		}
	}()
	return orders
}

func (k *keeper) serve(orders <-chan signalOrder, stop, childEnded <-chan os.Signal) {
	for {
		select {
		case <-stop:
			return
		case <-childEnded:
			k.reap()
		case order, open := <-orders:
			if !open {
				return
			}
			k.signal(order)
		}
	}
}

func (k *keeper) signal(order signalOrder) {
	switch {
	case order.Group && k.groupIsOurs():
		_ = syscall.Kill(-k.program, order.Signal)
	case !order.Group && !k.reaped:
		_ = syscall.Kill(k.program, order.Signal)
	}
}

// groupIsOurs holds while the program, or an orphan in its group, is our child.
func (k *keeper) groupIsOurs() bool {
	for _, pid := range Children(os.Getpid()) {
		if info, found := Find(pid); found && info.Group == k.program {
			return true
		}
	}
	return !k.reaped
}

// reap collects the children that have ended, and reports whether any is left.
func (k *keeper) reap() bool {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
		switch {
		case errors.Is(err, syscall.EINTR):
		case err != nil || pid == 0:
			return err == nil
		case pid == k.program && status.Signaled():
			k.reaped = true
			_ = k.reports.Encode(Exit{Signal: status.Signal()})
		case pid == k.program:
			k.reaped = true
			_ = k.reports.Encode(Exit{Code: status.ExitStatus()})
		}
	}
}

func (k *keeper) killAll(childEnded <-chan os.Signal) {
	// A process stuck in the kernel, or of another user, must not hang the run.
	giveUp := time.After(10 * time.Second)
	for k.reap() {
		for _, pid := range nextToKill() {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
		select {
		case <-childEnded:
		case <-time.After(20 * time.Millisecond): // Adoption sends no signal.
		case <-giveUp:
			return
		}
	}
}
