//go:build unix

package execserver

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/peerproof/peerproof/fakes/orchestrator"
	"github.com/peerproof/peerproof/internal/proc"
	"github.com/peerproof/peerproof/spec/execwire"
	"github.com/peerproof/peerproof/spec/jsonrpc"
)

func shellParams(id, script string) execwire.StartParams {
	return execwire.StartParams{
		ProcessID: id, Argv: []string{"/bin/sh", "-c", script}, Cwd: "file:///", Env: map[string]string{"PATH": "/usr/bin:/bin"}, PipeStdin: true,
	}
}

// connectTo serves the server on a WebSocket until the test ends.
func connectTo(t *testing.T, server *Server) *orchestrator.Conn {
	t.Helper()
	web := httptest.NewServer(server)
	t.Cleanup(web.Close)
	t.Cleanup(server.Close)
	conn, err := orchestrator.Dial(t.Context(), web.URL, orchestrator.Options{})
	if err == nil {
		t.Cleanup(conn.Close)
		err = conn.Initialize(t.Context())
	}
	if err != nil {
		t.Fatal(err)
	}
	return conn
}

// On the wire a session moves only after its connection has ended, which cancels the
// read. Here it moves while the old connection can still be answered.
func TestAReadWhoseSessionHasMovedIsRefused(t *testing.T) {
	server := New(Options{})
	defer server.Close()
	old, next := server.newConnection(t.Context(), nil), server.newConnection(t.Context(), nil)
	send := func(c *connection, id int64, method string, params any) {
		message := jsonrpc.Message{Method: method, Params: encode(params)}
		if id != 0 {
			message.ID = jsonrpc.IntID(id)
		}
		if err := c.receive(encode(message)); err != nil {
			t.Fatal(err)
		}
	}
	send(old, 1, execwire.MethodInitialize, execwire.InitializeParams{})
	send(old, 0, execwire.MethodInitialized, struct{}{})
	send(old, 2, execwire.MethodStart, shellParams("p", "read line; echo secret"))
	send(old, 3, execwire.MethodRead, execwire.ReadParams{ProcessID: "p", WaitMs: 3_600_000})
	old.scheduler.awaitQuiet(t.Context())
	<-old.outbox
	<-old.outbox

	server.detach(old)
	send(next, 1, execwire.MethodInitialize, execwire.InitializeParams{ResumeSessionID: &old.session.Load().id})
	send(next, 0, execwire.MethodInitialized, struct{}{})
	send(next, 2, execwire.MethodWrite, execwire.WriteParams{ProcessID: "p", Data: []byte("\n"), WriteID: "w"})

	const want = `{"id":3,"error":{"code":-32600,"message":"session has been resumed by another connection"}}`
	if got := string(<-old.outbox); got != want {
		t.Errorf("got %s", got)
	}
}

func TestWhatCannotBeEnforcedIsNeverRun(t *testing.T) {
	conn, mark := connectTo(t, New(Options{})), filepath.Join(t.TempDir(), "ran")
	for name, change := range map[string]func(*execwire.StartParams){
		"existing proxy": func(p *execwire.StartParams) { p.ManagedNetwork = json.RawMessage(`{}`) },
		"enforcement":    func(p *execwire.StartParams) { p.EnforceManagedNetwork = true },
	} {
		params := shellParams("p", "echo >"+mark)
		change(&params)
		if _, err := conn.Start(t.Context(), params); !errors.As(err, new(*jsonrpc.Error)) {
			t.Errorf("%s: %v", name, err)
		}
	}
	if _, err := os.Stat(mark); err == nil {
		t.Error("the command ran")
	}
}

func TestCloseEndsAGroupWhoseProcessIsLongClosed(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	t.Run("serve", func(t *testing.T) {
		server := New(Options{ProcessRetention: 1})
		conn := connectTo(t, server)
		process, err := conn.Start(t.Context(), shellParams("p", "sleep 3600 >/dev/null 2>&1 & echo $!"))
		if err != nil {
			t.Fatal(err)
		}
		done, _ := process.Wait(t.Context())
		var pid int
		_, _ = fmt.Sscan(done.Output(), &pid)
		daemon, alive := proc.Find(pid)
		if !alive {
			t.Fatal("the background job is not running")
		}
		for err == nil {
			_, err = process.Read(t.Context(), execwire.ReadParams{})
		}

		server.Close()
		// SIGKILL takes effect a moment after it is sent.
		for deadline := time.Now().Add(time.Minute); daemon.Alive(); {
			if time.Now().After(deadline) {
				t.Fatal("the background job outlived the server")
			}
		}
	})
}

func TestPipedRequestsAreAnsweredBeforeTheEnd(t *testing.T) {
	server := New(Options{})
	defer server.Close()
	const input = `{"id":1,"method":"initialize","params":{"clientName":""}}
{"method":"initialized"}
{"id":2,"method":"environment/status"}`
	replies, out := io.Pipe()
	served := make(chan error, 1)
	go func() { served <- server.ServeStream(t.Context(), io.NopCloser(strings.NewReader(input)), out) }()

	got, _ := io.ReadAll(replies)
	if err := <-served; err != nil || !strings.HasSuffix(string(got), `{"id":2,"result":{"status":"ready"}}`+"\n") {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestTerminateNeverOvertakesItsOwnStart(t *testing.T) {
	for _, slots := range []int{1, 4} {
		conn := connectTo(t, New(Options{ConcurrentRequests: slots}))
		for i := range 20 {
			id := fmt.Sprint(i)
			conn.Send(execwire.MethodStart, shellParams(id, "read line"))
			if running, err := conn.Process(id).Terminate(t.Context()); err != nil || !running {
				t.Fatalf("%d slots: running=%v, %v", slots, running, err)
			}
		}
	}
}
