package clientfaults

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/peerproof/peerproof/fakes/script"
)

// shimOrders lie beside the shim, since the client owns its arguments and environment.
type shimOrders struct {
	Fault, Server string
	// Env is the client's own.
	Env map[string]string
}

type shim struct {
	shimOrders
	server *exec.Cmd
	stdin  io.Writer

	mu sync.Mutex
	// memory is for a hook to keep a value from line to line.
	memory script.JSON
}

func runShim(path string, args []string) int {
	s := &shim{}
	orders, err := os.ReadFile(path + ".json")
	check(err)
	check(json.Unmarshal(orders, &s.shimOrders))
	h := table.Hooks(s.Fault)
	// The server is in our group, so it gets each signal by itself.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGTERM, syscall.SIGPIPE)

	output, theirs, err := os.Pipe()
	check(err)
	s.server = exec.Command(s.Server, args...)
	s.server.Env, s.server.Stdout, s.server.Stderr = os.Environ(), theirs, os.Stderr
	stdin, err := s.server.StdinPipe()
	check(err)
	s.stdin = stdin
	if h.launch != nil {
		h.launch(s, s.server)
	}
	check(s.server.Start())
	theirs.Close()

	go func() {
		if s.pump(os.Stdin, stdin, h.toServer); h.stdinEnd != nil {
			h.stdinEnd(s)
		}
		stdin.Close()
	}()
	drained := make(chan struct{})
	go func() {
		if s.pump(output, os.Stdout, h.fromServer); !h.lingers {
			os.Stdout.Close()
			close(drained)
		}
	}()
	if _ = s.server.Wait(); h.serverExit != nil {
		h.serverExit(s)
	}
	// A descendant may hold the pipe open. The supervisor's SIGKILL ends a shim that lingers.
	patience := 2 * time.Second
	if h.lingers {
		patience = time.Minute
	}
	select {
	case <-drained:
	case <-time.After(patience):
	}
	return max(s.server.ProcessState.ExitCode(), 0)
}

// pump keeps together the lines that came together.
func (s *shim) pump(from io.Reader, to io.Writer, change func(*shim, script.JSON) script.JSON) {
	if change == nil {
		_, _ = io.Copy(struct{ io.Writer }{to}, struct{ io.Reader }{from})
		return
	}
	lines := bufio.NewReaderSize(from, 64<<10)
	for batch := []byte(nil); ; {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return
		}
		s.mu.Lock()
		if changed := change(s, script.JSON(bytes.TrimSuffix(line, []byte("\n")))); changed != "" {
			batch = append(batch, changed+"\n"...)
		}
		s.mu.Unlock()
		if lines.Buffered() == 0 {
			_, _ = to.Write(batch)
			batch = nil
		}
	}
}
