package appserver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/peerproof/peerproof/fakes/internal/engine"
	"github.com/peerproof/peerproof/fakes/script"
	"github.com/peerproof/peerproof/internal/event"
	"github.com/peerproof/peerproof/spec/jsonrpc"
)

// settleTime bounds the work that a stop lets finish, which a full pipe could block.
const settleTime = 250 * time.Millisecond

// lineLimit is the longest line that the fake reads.
const lineLimit = 256 << 20

// host is the process that a server runs in, or what stands for one in memory.
type host struct {
	process        Process
	stdin          io.ReadCloser
	stdout, stderr io.WriteCloser
	stops          chan Stop
	// spawn is nil in memory.
	spawn func(descendant) error
}

// ending is why a server stops.
type ending struct {
	cause string
	code  int
	// signal, if set, is one to die of.
	signal Stop
	// orderly lets the server finish what needs no waiting, and play its stopping steps.
	orderly bool
}

func (e *ending) Error() string { return e.cause }

// server is one launch.
type server struct {
	host
	script   Script
	store    store
	launch   int
	deadline time.Time
	config   script.JSON
	peer     *engine.Peer
	session  *engine.Session
	endings  chan *ending
	tasks    sync.WaitGroup

	logging sync.Mutex
	events  []script.Event

	// state guards the rest.
	state       event.Monitor
	queue       []*engine.Message
	account     Account
	experiments bool
	threads     map[string]*thread
	// anyThread is set once the script may have made up a thread id.
	anyThread    bool
	latest       *turn
	turnsWanted  []func()
	turns, items int
}

func newServer(h host, s Script, shared store, config script.JSON) (*server, error) {
	launch, err := shared.nextLaunch()
	if err != nil {
		return nil, err
	}
	v := &server{
		host: h, script: s.forLaunch(launch), store: shared, launch: launch, config: config,
		endings: make(chan *ending, 1), threads: map[string]*thread{},
	}
	v.deadline = time.Now().Add(v.script.Lifetime)
	v.account = accountOf(v.script, h.process, config)
	v.session = engine.NewSession(engine.Options{
		Language: language,
		Log:      func(e script.Event) { v.log(Entry{Event: e}) },
		Gate: func(ctx context.Context, name string) error {
			return shared.until(ctx, func() bool { return shared.isOpen(name) })
		},
	})
	v.session.Set("cwd", script.JSONOf(h.process.Cwd))
	v.session.Set("env", script.JSONOf(h.process.Env))
	v.session.Set("launch", script.JSONOf(launch))
	v.peer = v.session.NewPeer("", forgiving{v})
	v.peer.Decorate = func(message script.JSON) script.JSON {
		return message[:len(message)-1] + script.JSONf(`,"emittedAtMs":%v}`, time.Now().UnixMilli())
	}
	h.process.Config = config
	return v, record(shared, launch, Entry{Event: script.Event{Kind: Started}, Process: &h.process})
}

// forgiving writes to stdout. A client that has stopped reading is no fault of the script.
type forgiving struct{ *server }

func (f forgiving) Write(data []byte) (int, error) {
	_, _ = f.stdout.Write(data)
	return len(data), nil
}

func record(shared store, launch int, entry Entry) error {
	entry.Version, entry.Time, entry.Launch = JournalVersion, time.Now().UTC(), launch
	return shared.add(entry)
}

// log ends the server if it fails: a test must not judge by half a journal, and a fake
// whose folder is gone has no test left to serve.
func (v *server) log(entry Entry) {
	if entry.Kind != script.Sent {
		v.logging.Lock()
		v.events = append(v.events, entry.Event)
		v.logging.Unlock()
	}
	if err := record(v.store, v.launch, entry); err != nil {
		v.end(&ending{cause: "the journal cannot be written: " + err.Error(), code: ExitFailed})
	}
}

func (v *server) end(why *ending) {
	select {
	case v.endings <- why:
	default: // An earlier cause is on its way.
	}
}

// serve returns when the process should exit. Goroutines may still be blocked on a stream.
func (v *server) serve() *ending {
	life, cancel := context.WithDeadline(context.Background(), v.deadline)
	defer cancel()
	ctx, stop := context.WithCancelCause(context.Background())
	router := v.newRouter()
	v.start(ctx, v.run(), v.script.Steps)
	v.tasks.Go(func() { router.dispatch(ctx) })
	go v.read(jsonrpc.NewLineReader(v.stdin, lineLimit))

	why := v.awaitEnding(life, false)
	if why.orderly {
		stop(engine.ErrEnded)
		settle(v.tasks.Wait)
		go func() {
			v.play(life, v.run(), v.script.Stopping)
			v.end(&ending{cause: why.cause, signal: why.signal})
		}()
		why = v.awaitEnding(life, true)
	}
	stop(why)
	v.logExit(why)
	return why
}

func (v *server) awaitEnding(life context.Context, stopping bool) *ending {
	for {
		select {
		case why := <-v.endings:
			return why
		case <-life.Done():
			cause := fmt.Sprintf("failed: the fake reached the end of its lifetime of %v", v.script.Lifetime)
			v.log(Entry{Event: script.Event{Kind: script.Failed, Text: cause}})
			return &ending{cause: cause, code: ExitFailed}
		case stop := <-v.stops:
			if stop != StdinEnd {
				v.log(Entry{Event: script.Event{Kind: Signalled, Text: string(stop)}})
			}
			if stopping || slices.Contains(v.script.Ignore, stop) {
				continue
			}
			if stop == StdinEnd || stop == SIGTERM {
				return &ending{cause: string(stop), orderly: true}
			}
			return &ending{cause: string(stop), signal: stop, orderly: true}
		}
	}
}

func (v *server) logExit(why *ending) {
	exit := Entry{Event: script.Event{Kind: Exited, Text: why.cause}}
	if why.signal == "" {
		exit.Code = &why.code
	}
	v.logging.Lock()
	exit.Problems = engine.Problems(v.events)
	v.logging.Unlock()
	v.log(exit)
	if why.code == ExitFailed {
		settle(func() { fmt.Fprintf(v.stderr, "fake codex: %s\n", why.cause) })
	}
}

func settle(work func()) {
	done := make(chan struct{})
	go func() {
		work()
		close(done)
	}()
	select {
	case <-done:
	case <-time.After(settleTime):
	}
}

func (v *server) run() *engine.Run {
	return &engine.Run{Session: v.session, Peer: v.peer, Fake: stage{server: v}}
}

func (v *server) start(ctx context.Context, run *engine.Run, steps script.Steps) {
	v.tasks.Go(func() { v.play(ctx, run, steps) })
}

// play reports whether every step was played. A failed step ends the server, so that the
// client does not wait for what will never come.
func (v *server) play(ctx context.Context, run *engine.Run, steps script.Steps) bool {
	err := run.Play(ctx, steps)
	if _, failed := errors.AsType[*engine.StepError](err); failed {
		v.end(&ending{cause: err.Error(), code: ExitFailed})
	}
	return err == nil
}

// read never waits for a write, so the end of stdin is seen even when stdout is full.
func (v *server) read(lines *jsonrpc.LineReader) {
	for {
		line, err := lines.Read()
		switch {
		case errors.Is(err, jsonrpc.ErrTooLong):
			cause := fmt.Sprintf("failed: the client sent a line of more than %d MiB", lineLimit>>20)
			v.log(Entry{Event: script.Event{Kind: script.Failed, Text: cause}})
			v.end(&ending{cause: cause, code: ExitFailed})
			return
		case errors.Is(err, io.EOF):
			v.log(Entry{Event: script.Event{Kind: StdinEnded}})
			v.stop(StdinEnd)
			return
		case err != nil: // The script closed it.
			return
		}
		if message := v.peer.Receive(line); message != nil {
			v.state.Update(func() { v.queue = append(v.queue, message) })
		}
	}
}

// stopBacklog is the capacity of host.stops.
const stopBacklog = 16

func (h host) stop(stop Stop) {
	select {
	case h.stops <- stop:
	default:
	}
}

// newID gives the same ids in every run of a test, in the form of Codex's.
func (v *server) newID() string {
	v.state.Lock()
	defer v.state.Unlock()
	v.items++
	return fmt.Sprintf("00000000-0000-7000-8000-%04d%08d", v.launch%10000, v.items)
}
