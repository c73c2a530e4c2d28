package appserver

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/peerproof/peerproof/fakes/internal/engine"
	"github.com/peerproof/peerproof/fakes/script"
	"github.com/peerproof/peerproof/internal/datafile"
	"github.com/peerproof/peerproof/internal/proc"
	"github.com/peerproof/peerproof/internal/selfexec"
)

const (
	serverHelper     = "app-server"
	descendantHelper = "app-server-descendant"
)

var signals = map[Stop]syscall.Signal{SIGTERM: syscall.SIGTERM, SIGINT: syscall.SIGINT, SIGHUP: syscall.SIGHUP}

// A client owns the fake's arguments and environment, so only its path can tell it what it is.
func init() {
	selfexec.Register(descendantHelper, runDescendant)
	// Unlike os.Exit, this does not sleep for a second in a build with the race detector.
	run := func(argv []string) int { syscall.Exit(runInstalled(argv)); return 0 }
	selfexec.Register(serverHelper, run)
	if path := selfexec.Executable(); filepath.Base(path) == programName() && isInstalled(filepath.Dir(path)) {
		run(append([]string{path}, os.Args[1:]...))
	}
}

// runInstalled takes the path of the installed file, then its arguments.
func runInstalled(argv []string) int {
	stops := watchSignals()
	path, err := filepath.EvalSymlinks(argv[0])
	if err == nil {
		path, err = filepath.Abs(path)
	}
	dir := filepath.Dir(path)
	var s Script
	if err == nil {
		s, err = loadInstalled(dir)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "fake codex:", err)
		return ExitFailed
	}
	h := host{process: thisProcess(argv), stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr, stops: stops}
	h.spawn = func(d descendant) error {
		d.Dir = dir
		return d.start()
	}
	why := execute(h, s, &folderStore{dir: dir}, func(v *server) {
		for step := range engine.All(v.script.allSteps()) {
			if step == (Close{Stream: "stdin"}) {
				v.stdin = interruptibleStdin()
				break
			}
		}
	})
	if why.signal != "" {
		return dieOf(why.signal)
	}
	return why.code
}

func loadInstalled(dir string) (Script, error) {
	data, err := datafile.Read(filepath.Join(dir, scriptFile))
	if err != nil {
		return Script{}, err
	}
	return Parse(scriptFile, data)
}

func watchSignals() chan Stop {
	// A closed stdout must not be sudden death.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	stops := make(chan Stop, stopBacklog)
	for stop, number := range signals {
		received := make(chan os.Signal, stopBacklog)
		signal.Notify(received, number)
		go func() {
			for range received {
				stops <- stop
			}
		}()
	}
	return stops
}

// dieOf returns only if the signal did not kill, as where our parent had it ignored.
func dieOf(stop Stop) int {
	signal.Reset(signals[stop])
	if self, err := os.FindProcess(os.Getpid()); err == nil && self.Signal(signals[stop]) == nil {
		<-time.After(settleTime)
	}
	return 128 + int(signals[stop])
}

func thisProcess(argv []string) Process {
	process := Process{Argv: argv, Env: map[string]string{}, PID: os.Getpid(), Parent: os.Getppid()}
	process.Cwd, _ = syscall.Getwd() // It is empty if the folder is gone.
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		process.Env[name] = value
	}
	if info, found := proc.Find(process.PID); found {
		process.Group, process.Birth = info.Group, info.Started
	}
	return process
}

// descendant is what a spawned process is told, in its one argument.
type descendant struct {
	Spawn
	Dir      string
	Launch   int
	Deadline time.Time
}

// start returns once the descendant has closed its stdin, which is a pipe to us.
func (d descendant) start() error {
	ready, theirs, err := os.Pipe()
	if err != nil {
		return err
	}
	defer ready.Close()
	argv := selfexec.Argv(descendantHelper, string(script.JSONOf(d)))
	cmd := exec.Command(argv[0], argv[1:]...)
	if cmd.Stdin = theirs; d.Streams {
		cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	}
	if d.Session && !d.Orphan {
		ownSession(cmd)
	}
	err = cmd.Start()
	theirs.Close()
	if err != nil {
		return err
	}
	if said, _ := io.ReadAll(ready); string(said) != "ready" {
		err = errors.New("the descendant ended before it was ready")
	}
	if d.Orphan {
		return errors.Join(err, cmd.Wait())
	}
	go func() { _ = cmd.Wait() }() // Only to reap it.
	return err
}

func runDescendant(args []string) int {
	var d descendant
	if len(args) != 1 || json.Unmarshal([]byte(args[0]), &d) != nil {
		return ExitFailed
	}
	announce := func(err error) bool {
		if err == nil {
			fmt.Fprint(os.Stdin, "ready")
		}
		return os.Stdin.Close() == nil && err == nil
	}
	if d.Orphan {
		d.Orphan = false
		announce(d.start())
		syscall.Exit(0)
	}
	stops, shared, process := watchSignals(), &folderStore{dir: d.Dir}, thisProcess(os.Args[:1])
	if !announce(record(shared, d.Launch, Entry{Event: script.Event{Kind: Spawned, Text: d.Name}, Process: &process})) {
		return ExitFailed
	}
	for lifetime := time.After(time.Until(d.Deadline)); ; {
		select {
		case <-lifetime:
			return ExitFailed
		case stop := <-stops:
			// With its folder gone, it has no test left to serve.
			err := record(shared, d.Launch, Entry{Event: script.Event{Kind: Signalled, Peer: d.Name, Text: string(stop)}})
			if err != nil || !slices.Contains(d.Ignore, stop) {
				return dieOf(stop)
			}
		}
	}
}
