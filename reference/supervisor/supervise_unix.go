//go:build unix

package supervisor

import (
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"github.com/peerproof/peerproof/spec/jsonrpc"
)

func startDetached(cmd *exec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("cannot start the supervisor: %w", err)
	}
	return nil
}

// keepLease keeps [Command.Lease], the descriptor after stderr, from the server.
func keepLease() { syscall.CloseOnExec(3) }

// supervision is one server's life, from spawn to the last of its output.
type supervision struct {
	Options
	family    *family
	streams   *streams
	signals   chan os.Signal
	ownerDied <-chan struct{}
	// stoppedBy is the first stop signal, or zero.
	stoppedBy syscall.Signal
}

func supervise(line commandLine) int {
	// The server's parent-death signal is tied to the thread that forks it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	s := supervision{Options: line.Options, signals: make(chan os.Signal, 8)}
	signal.Notify(s.signals, syscall.SIGTERM, syscall.SIGINT, syscall.SIGUSR2)
	if !signal.Ignored(syscall.SIGHUP) { // nohup keeps its meaning.
		signal.Notify(s.signals, syscall.SIGHUP)
	}
	// The owner's death breaks our stdout just when there is most to do.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	var alive bool
	if s.ownerDied, alive = watchOwner(line.owner); !alive {
		fmt.Fprintf(os.Stderr, "supervise: the owner, pid %d, is not running\n", line.owner)
		return statusFailed
	}
	if err := s.spawn(line.server); err != nil {
		report, _ := jsonrpc.Marshal(newSpawnError(line.server[0], errnoName(err))) // Strings and a bool cannot fail.
		fmt.Fprintf(os.Stderr, "%s%s\n", Marker, report)
		return statusSpawnFailed
	}
	return s.run()
}

func (s *supervision) spawn(server []string) (err error) {
	if s.streams, err = newStreams(); err != nil {
		return err
	}
	if s.family, err = spawnFamily(server, s.streams.theirs); err != nil {
		return err
	}
	s.streams.relay()
	return nil
}

func (s *supervision) run() int {
	stopping := s.awaitEnd()
	// Read now, since a server that we stop closes its stdin too.
	refusedInput := s.streams.inputRefused.Load()
	if stopping {
		s.terminate()
	}
	gone := s.kill()
	s.flush(stopping || !gone)

	switch status := s.family.status; {
	case !gone:
		warn(survivorsLine)
		return statusFailed
	case s.stoppedBy != 0:
		return dieOf(s.stoppedBy)
	case stopping:
		if refusedInput {
			warn("supervise: the server closed its stdin but did not exit, so it was stopped\n")
		}
		return statusStopped
	case status.Signaled():
		return dieOf(status.Signal())
	default:
		return status.ExitStatus()
	}
}

// warn does not let a full stderr keep the supervisor from exiting.
func warn(line string) {
	written := make(chan struct{})
	go func() {
		fmt.Fprint(os.Stderr, line)
		close(written)
	}()
	select {
	case <-written:
	case <-time.After(flushTime):
	}
}

// awaitEnd returns true when the server is to be stopped, or false when it has exited.
func (s *supervision) awaitEnd() bool {
	var inputEnded <-chan struct{}
	if s.Lifetime == Session {
		inputEnded = s.streams.inputEnded
	}
	var drained <-chan time.Time
	for !s.family.serverExited {
		select {
		case <-s.family.changed:
			s.family.reap()
			continue
		case received := <-s.signals:
			s.note(received)
			return true
		case <-drained:
			// The server may have exited in time, while we were kept from running.
			s.family.reap()
			return !s.family.serverExited
		case <-inputEnded:
			inputEnded = nil
		case <-s.ownerDied:
			s.ownerDied = nil
			// Another process may hold the owner's end of our stdin.
			s.streams.closeInput()
			if s.Lifetime == OneShot || s.NoOwnerDrain {
				return true
			}
		}
		if drained == nil {
			drained = time.After(s.Graces.Drain)
		}
	}
	return false
}

func (s *supervision) note(received os.Signal) {
	if s.stoppedBy == 0 {
		s.stoppedBy, _ = received.(syscall.Signal)
	}
}

// terminate sends SIGTERM and waits out the grace, or as much of it as is needed.
func (s *supervision) terminate() {
	s.family.signalGroup(syscall.SIGTERM)
	graceOver := time.After(s.Graces.Term)
	for hurry := s.stoppedBy == syscall.SIGUSR2; !hurry && s.family.reap(); {
		if s.Lifetime == OneShot && s.stoppedBy != 0 && s.family.serverExited {
			return
		}
		s.family.terminateStrays()
		select {
		case <-s.family.changed:
		case <-groupCheck():
		case received := <-s.signals:
			s.note(received)
			hurry = received == syscall.SIGUSR2
		case <-graceOver:
			return
		}
	}
}

// kill sends SIGKILL, and reports whether everything is gone.
func (s *supervision) kill() bool {
	giveUp := time.After(s.Graces.Reap)
	for s.family.reap() {
		s.family.kill()
		select {
		case <-s.family.changed:
		case <-groupCheck():
		case <-giveUp:
			return !s.family.reap()
		}
	}
	return true
}

// flush passes on the last output. A slow owner loses none of it, as it would lose
// none without a supervisor; but a stop does not wait long for one that never reads.
func (s *supervision) flush(stopping bool) {
	flushed := s.streams.finish()
	if !stopping && s.ownerDied != nil {
		select {
		case <-flushed:
		case <-s.signals:
		case <-s.ownerDied:
		}
	}
	select {
	case <-flushed:
	case <-time.After(flushTime):
	}
}
