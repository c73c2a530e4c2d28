package proc

import (
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"syscall"

	"github.com/peerproof/peerproof/internal/selfexec"
)

const keeperHelper = "keeper"

// Command is a program to start as a [Tree].
type Command struct {
	// Argv[0] is looked up in the PATH of Env, or is relative to Dir.
	Argv []string
	// Env is the whole environment.
	Env []string
	Dir string
	// Scratch, if set, is a folder that is removed once the tree is gone.
	Scratch string
}

// Exit is how a program ended.
type Exit struct {
	Code int
	// Signal is zero unless a signal killed the program.
	Signal syscall.Signal
}

// String reads as the end of "the program ...".
func (e Exit) String() string {
	if e.Signal != 0 {
		return fmt.Sprintf("was killed by signal %d (%s)", int(e.Signal), e.Signal)
	}
	return fmt.Sprintf("exited with status %d", e.Code)
}

// Messages between a Tree and its keeper.
type (
	startReport struct {
		PID     int
		Failure string
	}
	signalOrder struct {
		Signal syscall.Signal
		Group  bool
	}
)

// Tree is a running program, in a session of its own, and all that it starts.
//
// A keeper process stands between us and the program. It adopts orphans, and
// kills the whole tree when its pipe from us closes. So the tree ends even if
// this process is killed, and no process outside the tree is ever signalled.
type Tree struct {
	// Our ends of the program's streams. Close closes them.
	Stdin, Stdout, Stderr *os.File

	pid    int
	keeper *exec.Cmd
	exit   Exit
	exited chan struct{}

	mu      sync.Mutex
	orders  *os.File
	encoder *gob.Encoder
	watched []ID
	closing sync.Once
}

// Start launches the command. The caller must Close the tree.
func Start(command Command) (*Tree, error) {
	// stdin, stdout, stderr, orders, reports
	ours, theirs, err := pipes(true, false, false, true, false)
	if err != nil {
		return nil, err
	}
	argv := selfexec.Argv(keeperHelper)
	keeper := exec.Command(argv[0], argv[1:]...)
	keeper.ExtraFiles = theirs
	// A build with the race detector would otherwise sleep a second at exit. With one
	// processor the runtime starts fewer threads.
	keeper.Env = append(os.Environ(), "GORACE=atexit_sleep_ms=0", "GOMAXPROCS=1")
	if err = detach(keeper); err == nil {
		err = keeper.Start()
	}
	closeAll(theirs...)
	if err != nil {
		closeAll(ours...)
		return nil, fmt.Errorf("starting the process keeper: %w", err)
	}

	tree := &Tree{
		Stdin: ours[0], Stdout: ours[1], Stderr: ours[2],
		keeper: keeper, exited: make(chan struct{}),
		orders: ours[3], encoder: gob.NewEncoder(ours[3]),
	}
	reports := gob.NewDecoder(ours[4])
	var started startReport
	if err := errors.Join(tree.encoder.Encode(command), reports.Decode(&started)); err != nil {
		started.Failure = "the process keeper did not answer: " + err.Error()
	}
	tree.pid = started.PID
	go func() {
		if reports.Decode(&tree.exit) != nil {
			tree.exit = Exit{Signal: syscall.SIGKILL}
		}
		closeAll(ours[4])
		close(tree.exited)
	}()
	if started.Failure != "" {
		tree.Close()
		return nil, errors.New(started.Failure)
	}
	return tree, nil
}

// PID is the program's pid, which is also its process group's.
func (t *Tree) PID() int { return t.pid }

// Exited is closed once the program itself has ended.
func (t *Tree) Exited() <-chan struct{} { return t.exited }

// Exit waits for the program to end and says how it did.
func (t *Tree) Exit() Exit {
	<-t.exited
	return t.exit
}

// Signal signals the program, unless it has ended.
func (t *Tree) Signal(signal syscall.Signal) { t.order(signalOrder{Signal: signal}) }

// SignalGroup signals what is left of the program's process group.
func (t *Tree) SignalGroup(signal syscall.Signal) { t.order(signalOrder{Signal: signal, Group: true}) }

func (t *Tree) order(order signalOrder) {
	t.mu.Lock()
	defer t.mu.Unlock()
	_ = t.encoder.Encode(order) // It fails only when the tree is already gone.
}

// Watch identifies a live member of the tree by a pid that it reported. It
// refuses any other pid, such as one from another pid namespace.
func (t *Tree) Watch(pid int) (Info, bool) {
	// A second look, because an ancestor that exits cuts the first walk short.
	for range 2 {
		if info, found := Find(pid); found && descendsFrom(info, t.keeper.Process.Pid) {
			t.mu.Lock()
			t.watched = append(t.watched, info.ID)
			t.mu.Unlock()
			return info, true
		}
	}
	return Info{}, false
}

// GroupLives reports whether any member of the tree is still in the program's group.
func (t *Tree) GroupLives() bool {
	// The keeper's children are listed again, since an orphan may move there during the walk.
	for range 2 {
		for pid := range Descendants(t.keeper.Process.Pid) {
			if info, alive := Find(pid); alive && info.Group == t.pid {
				return true
			}
		}
	}
	return false
}

// Close kills all that is left of the tree, and returns when it is gone.
func (t *Tree) Close() {
	t.closing.Do(func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		closeAll(t.orders)
		_ = t.keeper.Wait() // Its status says nothing about the program.
		<-t.exited
		// Where orphans cannot be adopted, these are the ones that we know of.
		for _, id := range t.watched {
			if process, err := os.FindProcess(id.PID); err == nil {
				if id.Alive() {
					_ = process.Kill()
				}
				_ = process.Release()
			}
		}
		closeAll(t.Stdin, t.Stdout, t.Stderr)
	})
}

// pipes makes one pipe for each argument, which says whether we write to it.
func pipes(weWrite ...bool) (ours, theirs []*os.File, err error) {
	for _, write := range weWrite {
		our, their, err := os.Pipe()
		if err != nil {
			closeAll(append(ours, theirs...)...)
			return nil, nil, err
		}
		if write {
			our, their = their, our
		}
		ours, theirs = append(ours, our), append(theirs, their)
	}
	return ours, theirs, nil
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}
