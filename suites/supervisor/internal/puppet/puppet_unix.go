//go:build unix

package puppet

import (
	"encoding/gob"
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/peerproof/peerproof/internal/proc"
	"github.com/peerproof/peerproof/internal/selfexec"
)

func init() { selfexec.Register(helper, run) }

type puppet struct {
	mu      sync.Mutex
	reports *gob.Encoder
	endOn   map[Event]Order
}

func run(args []string) int {
	signals := make(chan os.Signal, 16)
	for stop := range eventOf {
		signal.Notify(signals, stop)
	}
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	conn, err := net.Dial("tcp", args[0])
	if err != nil {
		return 1
	}
	p := &puppet{reports: gob.NewEncoder(conn), endOn: map[Event]Order{}}
	dir, _ := syscall.Getwd() // If it has none, the case shows that.
	if p.reports.Encode(Hello{PID: os.Getpid(), Args: args[1:], Env: os.Environ(), Dir: dir}) != nil {
		return 1
	}
	go func() {
		for received := range signals {
			p.report(Report{Event: eventOf[received.(syscall.Signal)]})
		}
	}()
	// Orders run on the main thread, to which a child's parent-death signal is tied.
	for orders := gob.NewDecoder(conn); ; {
		var order Order
		if orders.Decode(&order) != nil {
			return 1
		}
		reply := Report{Event: Done}
		if err := p.follow(order, &reply); err != nil {
			reply.Failure = err.Error()
		}
		p.report(reply)
	}
}

func (p *puppet) report(report Report) {
	p.mu.Lock()
	defer p.mu.Unlock()
	_ = p.reports.Encode(report) // The loop of orders notices a lost connection.
	if order, set := p.endOn[report.Event]; set {
		time.AfterFunc(order.Delay, func() {
			p.report(Report{Event: Finished})
			end(order.Exit)
		})
	}
}

func (p *puppet) follow(order Order, reply *Report) (err error) {
	switch order.Action {
	case Look:
		reply.StdinIdle, reply.StdoutFull = wouldBlock(0, unix.POLLIN), wouldBlock(1, unix.POLLOUT)
	case Launch:
		if reply.PID, err = p.launch(order.Command); err == nil && !order.SharesStdout {
			err = os.Stdout.Close()
		}
	case Spawn:
		child := exec.Command(order.Command.Argv[0], order.Command.Argv[1:]...)
		// It holds the server's output open, as a real child does.
		child.Stdout, child.Stderr = os.Stdout, os.Stderr
		child.SysProcAttr = &syscall.SysProcAttr{Setsid: order.Detached}
		err = child.Start()
	case WatchStdin:
		go func() {
			_, _ = io.Copy(io.Discard, os.Stdin)
			p.report(Report{Event: StdinEnded})
		}()
	case Read:
		reply.Data, err = io.ReadAll(io.LimitReader(os.Stdin, int64(order.Size)))
	case Write:
		write(order.Data)
	case Flood:
		go func() {
			for block, err := make([]byte, 64<<10), error(nil); err == nil; {
				_, err = os.Stdout.Write(block)
			}
		}()
	case End:
		write(order.Data)
		end(order.Exit)
	case EndOn:
		p.mu.Lock()
		defer p.mu.Unlock()
		p.endOn[order.Trigger] = order
	}
	return err
}

func wouldBlock(fd int32, events int16) bool {
	ready, err := unix.Poll([]unix.PollFd{{Fd: fd, Events: events}}, 0)
	return ready == 0 && err == nil
}

// write leaves it to the reader to notice what is missing.
func write(data []byte) {
	_, _ = os.Stderr.Write(data)
	_, _ = os.Stdout.Write(data)
}

func end(exit proc.Exit) {
	if exit.Signal != 0 {
		signal.Reset(exit.Signal)
		_ = syscall.Kill(os.Getpid(), exit.Signal)
		<-time.After(time.Minute) // Another thread takes the signal.
	}
	// os.Exit would sleep for a second in a build with the race detector.
	syscall.Exit(exit.Code)
}

func (p *puppet) launch(command proc.Command) (int, error) {
	for _, variable := range command.Env {
		if path, ok := strings.CutPrefix(variable, "PATH="); ok {
			_ = os.Setenv("PATH", path) // For the lookup below.
		}
	}
	child := exec.Command(command.Argv[0], command.Argv[1:]...)
	child.Env, child.Dir = command.Env, command.Dir
	child.Stdin, child.Stdout, child.Stderr = os.Stdin, os.Stdout, os.Stderr
	child.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := child.Start(); err != nil {
		return 0, err
	}
	go func() {
		_ = child.Wait() // The status is read below.
		p.report(Report{Event: Reaped, Exit: proc.ExitOf(child.ProcessState)})
	}()
	return child.Process.Pid, errors.Join(os.Stdin.Close(), os.Stderr.Close())
}
