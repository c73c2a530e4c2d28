package codefaults

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"sync"
	"syscall"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/peerproof/peerproof/internal/pipeconn"
	"github.com/peerproof/peerproof/spec/codewire/framed"
	"github.com/peerproof/peerproof/suites/internal/faults"
)

// relay is one run of a good host behind some hooks.
type relay struct {
	hooks
	upstream *http.Transport

	// mu is held while a hook runs. The rest is the hooks' memory.
	mu     sync.Mutex
	notes  map[string]string
	frames []framed.Message
	// toHost takes a frame that a hook makes up.
	toHost io.Writer
}

func (r *relay) locked(hook func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	hook()
}

func must[T any](value T, err error) T {
	if err != nil {
		fmt.Fprintln(os.Stderr, relayHelper+":", err)
		os.Exit(2)
	}
	return value
}

func runRelay(chosen hooks, argv []string) int {
	r := &relay{hooks: chosen, notes: map[string]string{}}
	if i := slices.Index(argv, "--otel-trace-exporter"); i >= 0 {
		const path = "/v1/traces"
		argv[i+1] = faults.Tamper{Spans: r.editSpans}.Relay(strings.TrimSuffix(argv[i+1], path)) + path
	}
	good := exec.Command(argv[0], argv[1:]...)
	stdout, theirs, err := os.Pipe()
	good.Stdout, good.Stderr = must(theirs, err), os.Stderr
	stdin := must(good.StdinPipe())
	must(0, good.Start())
	theirs.Close()
	stops := make(chan os.Signal, 1)
	signal.Notify(stops, syscall.SIGTERM)
	go func() { _ = good.Process.Signal(<-stops) }()

	drained := func() {}
	switch argv[slices.Index(argv, "--listen")+1] {
	case "stdio":
		r.toHost = stdin
		go r.passFrames(os.Stdin, stdin)
		drained = sync.OnceFunc(func() { r.passFrames(stdout, os.Stdout) })
		go drained()
	case "grpc+stdio://":
		conn := pipeconn.New(stdout, stdin)
		go func() {
			r.serveGRPC(pipeconn.New(os.Stdin, os.Stdout).Listener(), func() (net.Conn, error) { return conn, nil })
			stdin.Close()
		}()
	default:
		address := strings.TrimPrefix(strings.TrimSpace(must(bufio.NewReader(stdout).ReadString('\n'))), "http://")
		listener := must(net.Listen("tcp", "127.0.0.1:0"))
		fmt.Printf("http://%s\n", listener.Addr())
		go r.serveGRPC(listener, func() (net.Conn, error) { return net.Dial("tcp", address) })
	}
	_ = good.Wait()
	if drained(); r.exit != nil {
		r.exit()
	}
	return good.ProcessState.ExitCode()
}

func (r *relay) editSpans(spans ptrace.SpanSlice) {
	if r.spans != nil {
		r.locked(func() { r.spans(r, spans) })
	}
}

func (r *relay) passFrames(from io.Reader, to io.WriteCloser) {
	defer to.Close()
	for {
		body, err := framed.Read(from)
		if err != nil {
			return
		}
		passed := []framed.Message{must(framed.Decode(body))}
		if r.frame != nil {
			r.locked(func() { passed = r.frame(r, passed[0]) })
		}
		for _, message := range passed {
			writeFrame(to, message)
		}
	}
}

func writeFrame(to io.Writer, message framed.Message) {
	_, _ = to.Write(framed.Frame(must(framed.Encode(message))))
}
