package appserver

import (
	"io"
	"sync"
)

// Launch is what a process would get from its parent. The zero value is `codex app-server`.
type Launch struct {
	Args []string
	Env  map[string]string
	Dir  string
	// Stderr may be nil.
	Stderr io.Writer
}

// Conn is one launch in memory.
type Conn struct {
	// The client's ends of the fake's streams.
	Stdin  io.WriteCloser
	Stdout io.ReadCloser

	host   host
	server chan *server
	done   chan struct{}
	ending *ending
}

// Connect launches the fake in this process.
func (f *Fake) Connect(launch Launch) *Conn {
	if launch.Args == nil {
		launch.Args = []string{"app-server"}
	}
	c := &Conn{server: make(chan *server, 1), done: make(chan struct{})}
	c.host = host{
		process: Process{Argv: append([]string{"codex"}, launch.Args...), Env: launch.Env, Cwd: launch.Dir},
		stderr:  &closable{to: launch.Stderr}, stops: make(chan Stop, stopBacklog),
	}
	c.host.stdin, c.Stdin = io.Pipe()
	c.Stdout, c.host.stdout = io.Pipe()
	f.mu.Lock()
	f.conns = append(f.conns, c)
	f.mu.Unlock()
	go func() {
		defer close(c.done)
		c.ending = execute(c.host, f.script, f.store, func(v *server) { c.server <- v })
		c.host.stdin.Close()
		c.host.stdout.Close()
		c.host.stderr.Close()
	}()
	return c
}

// Signal does what the signal does to a process.
func (c *Conn) Signal(signal Stop) { c.host.stop(signal) }

// Kill ends the launch, whatever it ignores, and waits for that.
func (c *Conn) Kill() {
	c.Stdout.Close()
	for server := (*server)(nil); ; {
		var endings chan *ending
		if server != nil {
			endings = server.endings
		}
		select {
		case server = <-c.server:
		case endings <- &ending{cause: "killed", signal: "sigkill"}:
		case <-c.done:
			return
		}
	}
}

// Wait returns the exit code, or -1 after death by a signal.
func (c *Conn) Wait() int {
	if <-c.done; c.ending.signal != "" {
		return -1
	}
	return c.ending.code
}

// closable stops using the caller's writer at Close, so that a test may then read it.
type closable struct {
	mu sync.Mutex
	to io.Writer
}

func (c *closable) Write(data []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.to == nil {
		return len(data), nil
	}
	return c.to.Write(data)
}

func (c *closable) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.to = nil
	return nil
}
