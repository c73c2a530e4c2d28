package engine

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os/exec"
	"sync"

	"github.com/peerproof/peerproof/internal/selfexec"
)

// maxIdle is how many workers are kept between cells.
const maxIdle = 4

// Pool keeps workers warm. The zero value is ready to use, and must be closed.
type Pool struct {
	mu      sync.Mutex
	idle    []*worker
	warming bool
	closed  bool
	spawns  sync.WaitGroup
}

// worker is the host's end of a worker process, which exits when its stdin ends.
// So it cannot outlive the host, however the host dies.
type worker struct {
	command *exec.Cmd
	encoder *gob.Encoder
	decoder *gob.Decoder
}

func spawn() (*worker, error) {
	argv := selfexec.Argv(workerHelper)
	command := exec.Command(argv[0], argv[1:]...)
	// One thread runs the script and one reads. Nothing else of our environment is its business.
	command.Env = []string{"GOMAXPROCS=2"}
	in, err := command.StdinPipe()
	if err != nil {
		return nil, err
	}
	out, err := command.StdoutPipe()
	if err != nil {
		return nil, errors.Join(err, in.Close())
	}
	return &worker{command: command, encoder: gob.NewEncoder(in), decoder: gob.NewDecoder(out)}, command.Start()
}

func (w *worker) kill() { _ = w.command.Process.Kill() }

// discard ends the worker, and returns how it ended.
func (w *worker) discard() error {
	w.kill()
	return w.command.Wait()
}

// Warm starts a worker in the background, unless one is waiting.
func (p *Pool) Warm() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) > 0 || p.warming || p.closed {
		return
	}
	p.warming = true
	p.spawns.Go(func() {
		// A failure is reported to the cell that next needs a worker.
		if spare, err := spawn(); err == nil {
			p.keep(spare)
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		p.warming = false
	})
}

func (p *Pool) keep(w *worker) {
	p.mu.Lock()
	wanted := !p.closed && len(p.idle) < maxIdle
	if wanted {
		p.idle = append(p.idle, w)
	}
	p.mu.Unlock()
	if !wanted {
		_ = w.discard()
	}
}

// takeIdle picks the worker that has had longest to prepare fresh globals.
func (p *Pool) takeIdle() (w *worker) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) > 0 {
		w, p.idle = p.idle[0], p.idle[1:]
	}
	return w
}

// Start runs a job. When the context ends, its worker is killed.
func (p *Pool) Start(ctx context.Context, job Job) (*Run, error) {
	defer p.Warm()
	for ctx.Err() == nil {
		w := p.takeIdle()
		fresh := w == nil
		if fresh {
			var err error
			if w, err = spawn(); err != nil {
				return nil, err
			}
		}
		run := &Run{pool: p, worker: w, disarm: context.AfterFunc(ctx, w.kill)}
		if greeting, err := run.Receive(); err == nil && greeting.Kind == ready && w.encoder.Encode(Message{Kind: start, Job: &job}) == nil {
			return run, nil
		}
		// One that died while it was idle costs the cell nothing.
		if ended := run.End(); fresh {
			return nil, fmt.Errorf("the worker ended as it started: %w", ended)
		}
	}
	return nil, ctx.Err()
}

// Close ends the idle workers. Each run must be ended too.
func (p *Pool) Close() {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	p.spawns.Wait()
	for w := p.takeIdle(); w != nil; w = p.takeIdle() {
		_ = w.discard()
	}
}

// Run is one job on one worker. Only Send is safe for concurrent use.
type Run struct {
	pool     *Pool
	worker   *worker
	disarm   func() bool
	reusable bool

	sending sync.Mutex
	ended   bool
}

// Receive returns the next message, or an error once the worker is dead.
func (r *Run) Receive() (message Message, err error) {
	err = r.worker.decoder.Decode(&message)
	r.reusable = err == nil && message.Kind == Done && !message.Spent
	return message, err
}

// Send drops the message if the run is over. A dead worker shows in Receive.
func (r *Run) Send(message Message) {
	r.sending.Lock()
	defer r.sending.Unlock()
	if !r.ended {
		_ = r.worker.encoder.Encode(message)
	}
}

// End keeps the worker if its job is done. Otherwise it ends the worker and says how it ended.
func (r *Run) End() error {
	if !r.disarm() || !r.reusable {
		return r.worker.discard()
	}
	r.sending.Lock()
	r.ended = true
	r.sending.Unlock()
	r.pool.keep(r.worker)
	return nil
}
