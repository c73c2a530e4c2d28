package execserver

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/peerproof/peerproof/reference/execserver/internal/child"
	"github.com/peerproof/peerproof/reference/execserver/internal/proxy"
	"github.com/peerproof/peerproof/spec/execwire"
)

// lingerCheck is how often a group that has outlived its leader is looked at.
const lingerCheck = time.Second

// process is a child as the protocol sees it.
type process struct {
	id      string
	session *session
	child   *child.Child
	launch  *launch
	input   *input
	output  *output
	// proxy is nil unless one was asked for.
	proxy *proxy.Proxy

	terminationRequested atomic.Bool
	// killed is cancelled once the group has been sent SIGKILL.
	killed     context.Context
	markKilled context.CancelFunc
}

func newProcess(id string, session *session, started *child.Child, launch *launch) *process {
	p := &process{
		id: id, session: session, child: started, launch: launch,
		input: newInput(started.Stdin), output: newOutput(id, session.notify),
	}
	p.killed, p.markKilled = context.WithCancel(context.Background())
	return p
}

// supervise relays the child's output and exit, and returns when its group is gone.
func (p *process) supervise(retention time.Duration) {
	stopWatching := context.AfterFunc(p.session.ended, func() { p.terminate() })
	defer stopWatching()

	if p.proxy != nil {
		go p.proxy.Serve()
	}
	var pumps sync.WaitGroup
	for _, source := range p.child.Outputs {
		pumps.Go(func() { source.Pump(func(data []byte) { p.output.write(source.Stream, data) }) })
	}
	code := p.child.Wait()
	if p.launch.sandboxed && code != 0 {
		p.child.CatchUp()
		if p.output.inferDenial(code) {
			p.launch.denied()
		}
	}
	p.launch.exited(code, p.terminationRequested.Load())
	p.input.childExited()
	p.output.exit(code)

	// After a kill, a descendant that left the group must not keep the process open.
	stopAbandoning := context.AfterFunc(p.killed, p.child.AbandonOutput)
	pumps.Wait()
	stopAbandoning()
	p.child.Close()
	if p.proxy != nil {
		p.proxy.Close()
	}
	p.input.close()
	p.output.close()
	// The timer must not hold the process, whose output goes with an expired session.
	session, id := p.session, p.id
	time.AfterFunc(retention, func() { session.forget(id) })

	// What is left of the group still has to die with the session.
	for p.child.Lingers() {
		select {
		case <-p.killed.Done():
			return
		case <-time.After(lingerCheck):
		}
	}
}

// terminate kills the group, and reports whether the child itself was running.
func (p *process) terminate() bool {
	// Set first, since the exit may be logged before Kill returns.
	p.terminationRequested.Store(true)
	defer p.markKilled()
	return p.child.Kill()
}

func terminateProcess(r *request, params execwire.TerminateParams) (execwire.TerminateResult, error) {
	p := r.session.process(params.ProcessID)
	return execwire.TerminateResult{Running: p != nil && p.terminate()}, nil
}

func signalProcess(r *request, params execwire.SignalParams) (struct{}, error) {
	if params.Signal != execwire.SignalInterrupt {
		return struct{}{}, invalidParams("field `signal`: expected `interrupt`")
	}
	if p := r.session.process(params.ProcessID); p != nil {
		p.child.Interrupt()
	}
	return struct{}{}, nil
}
