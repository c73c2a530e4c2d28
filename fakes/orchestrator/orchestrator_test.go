package orchestrator_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/peerproof/peerproof/fakes/caller"
	"github.com/peerproof/peerproof/fakes/orchestrator"
	"github.com/peerproof/peerproof/fakes/transcript"
	_ "github.com/peerproof/peerproof/internal/seeded"
	"github.com/peerproof/peerproof/spec/jsonrpc"
)

// piped returns a connection, the lines that it sends, and the server's stdout.
func piped(options orchestrator.Options) (*orchestrator.Conn, *bufio.Scanner, io.WriteCloser) {
	stdout, server := io.Pipe()
	requests, stdin := io.Pipe()
	return orchestrator.Attach(stdout, stdin, options), bufio.NewScanner(requests), server
}

func TestPipelinedCallsFindTheirRepliesInAnyOrder(t *testing.T) {
	record := transcript.New()
	conn, requests, server := piped(orchestrator.Options{Transcript: record, Name: "a"})
	defer conn.Close()
	span := caller.Span{TraceID: "t", SpanID: "s", Sampled: true}
	first, second := conn.Send("one", nil, orchestrator.Under(span)), conn.Send("two", []int{2}, orchestrator.WithID(jsonrpc.StringID("1")))
	conn.SendRaw([]byte("raw\n"))
	for _, want := range []string{`{"id":1,"method":"one","trace":{"traceparent":"00-t-s-01"}}`, `{"id":"1","method":"two","params":[2]}`, "raw"} {
		if requests.Scan(); requests.Text() != want {
			t.Errorf("sent %s, want %s", requests.Text(), want)
		}
	}
	fmt.Fprint(server, `{"id":"1","error":{"code":5,"message":"no"}}`+"\n"+`{"id":1,"result":7}`+"\n")

	var result int
	if err := first.Result(t.Context(), &result); err != nil || result != 7 {
		t.Errorf("got %d, %v", result, err)
	}
	if refusal, ok := errors.AsType[*jsonrpc.Error](second.Result(t.Context(), nil)); !ok || refusal.Code != 5 {
		t.Errorf("got %v", refusal)
	}
	if entries := record.Entries(); len(entries) != 5 || !strings.HasSuffix(entries[4].String(), `s a < {"id":1,"result":7}`) {
		t.Errorf("the transcript is\n%s", record)
	}
}

func TestAPendingCallLearnsWhyNothingWillCome(t *testing.T) {
	for output, want := range map[string]string{"": "the connection ended", "Listening...\n": `sent "Listening...", which is not a JSON-RPC message`} {
		conn, _, server := piped(orchestrator.Options{})
		call := conn.Send("m", nil)
		go func() {
			fmt.Fprint(server, output)
			server.Close()
		}()
		if _, err := call.Reply(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
		conn.Close()
	}
}

func TestNotificationsMayArriveInAnyOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		conn, _, server := piped(orchestrator.Options{})
		defer conn.Close()
		lines := rapid.Permutation([]string{
			`{"method":"process/output","params":{"processId":"p","seq":1,"stream":"stdout","chunk":"YQ=="}}`,
			`{"method":"process/exited","params":{"processId":"p","seq":2,"exitCode":3}}`,
			`{"method":"process/output","params":{"processId":"p","seq":3,"stream":"stderr","chunk":"Yg=="}}`,
			`{"method":"process/closed","params":{"processId":"p","seq":4}}`,
			`{"method":"process/output","params":{"processId":"other","seq":1,"stream":"stdout","chunk":"eA=="}}`,
		}).Draw(t, "order")
		go func() {
			for _, line := range lines {
				fmt.Fprintln(server, line)
			}
		}()
		done, err := conn.Process("p").Wait(t.Context())
		if err != nil || done.Output() != "ab" || done.Output("stderr") != "b" || done.Exits[0].ExitCode != 3 {
			t.Fatalf("%+v, %v", done, err)
		}
	})
}
