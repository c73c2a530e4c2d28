package child

import (
	"errors"
	"fmt"
	"io/fs"
	"runtime"
	"syscall"

	"github.com/peerproof/peerproof/reference/execserver/internal/oserror"
	"github.com/peerproof/peerproof/spec/execwire"
)

// Failure says why a process did not start. The message names no path.
type Failure struct {
	// Kind is one of execwire's kinds of spawn failure.
	Kind    string
	Message string
}

func failf(format string, args ...any) *Failure {
	return &Failure{Kind: execwire.SpawnFailed, Message: fmt.Sprintf(format, args...)}
}

func failureOf(err error) *Failure {
	errno, ok := errors.AsType[syscall.Errno](err)
	if !ok {
		return failf("%v", err)
	}
	failure := failf("%s", oserror.Text(errno))
	if errors.Is(errno, fs.ErrNotExist) {
		failure.Kind = execwire.SpawnNotFound
	} else if errors.Is(errno, fs.ErrPermission) {
		failure.Kind = execwire.SpawnPermissionDenied
	}
	return failure
}

// Spawner starts children from one thread that lives as long as it does. Linux
// ties a child's death to the thread that forked it, and Go may end any other.
type Spawner struct{ work chan func() }

// NewSpawner starts the thread. The caller must Close it.
func NewSpawner() *Spawner {
	spawner := &Spawner{work: make(chan func())}
	go func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		for run := range spawner.work {
			run()
		}
	}()
	return spawner
}

// Start starts the command.
func (s *Spawner) Start(command Command) (child *Child, failure *Failure) {
	done := make(chan struct{})
	s.work <- func() {
		defer close(done)
		child, failure = spawn(command)
	}
	<-done
	return child, failure
}

// Close releases the thread.
func (s *Spawner) Close() { close(s.work) }
