//go:build unix

package execserver

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/jarcoal/httpmock"

	"github.com/peerproof/peerproof/fakes/orchestrator"
	"github.com/peerproof/peerproof/spec/execwire"
	"github.com/peerproof/peerproof/spec/jsonrpc"
)

// Where a count is costly to reach, these tests start just below it.

// wantLimit checks an outcome at a limit, and one just past it.
func wantLimit(t *testing.T, at, past error, code int64, cause string) {
	t.Helper()
	if refusal, ok := errors.AsType[*jsonrpc.Error](past); at != nil || !ok || refusal.Code != code || !strings.Contains(refusal.Message, cause) {
		t.Errorf("at the limit: %v; past it: %v; want %d %q", at, past, code, cause)
	}
}

func TestSessionsAreBounded(t *testing.T) {
	server := New(Options{})
	defer server.Close()
	other := &session{cancel: func() {}}
	for i := range 65536 - 1 {
		server.sessions[fmt.Sprint(i)] = other
	}
	attach := func() error {
		_, err := server.attach(server.newConnection(t.Context(), nil), nil)
		return err
	}
	wantLimit(t, attach(), attach(), jsonrpc.CodeInternal, "limit of 65536 sessions")
}

func TestTheProcessesOfASessionAreBounded(t *testing.T) {
	server := New(Options{})
	conn := connectTo(t, server)
	server.mu.Lock()
	crowded, other := server.sessions[conn.SessionID()], &process{}
	server.mu.Unlock()
	crowded.mu.Lock()
	for i := range 65536 - 1 {
		crowded.processes[fmt.Sprint(i)] = other
	}
	crowded.mu.Unlock()
	_, at := conn.Start(t.Context(), shellParams("last", "true"))
	_, past := conn.Start(t.Context(), shellParams("more", "true"))
	wantLimit(t, at, past, jsonrpc.CodeInternal, "limit of 65536 processes")
}

func TestAMetadataBatchIsBounded(t *testing.T) {
	conn, paths := connectTo(t, New(Options{})), slices.Repeat([]execwire.FileURI{execwire.FileURIOf(t.TempDir())}, 1025)
	ask := func(paths []execwire.FileURI) error {
		return conn.Send(execwire.MethodGetMetadataBatch, execwire.MetadataBatchParams{Paths: paths}).Result(t.Context(), nil)
	}
	wantLimit(t, ask(paths[1:]), ask(paths), jsonrpc.CodeInvalidRequest, "at most 1024 paths")
}

func TestStreamedResponsesAreBounded(t *testing.T) {
	mock := httpmock.NewMockTransport()
	mock.RegisterNoResponder(func(r *http.Request) (*http.Response, error) {
		body, endless := io.Pipe()
		context.AfterFunc(r.Context(), func() { _ = endless.Close() })
		return &http.Response{StatusCode: http.StatusOK, Body: body}, nil
	})
	conn := connectTo(t, New(Options{HTTPTransport: mock}))
	stream := func(id int) error {
		_, err := conn.HTTP(t.Context(), execwire.HTTPRequest{Method: http.MethodGet, URL: "http://site.test/", RequestID: fmt.Sprint(id), StreamResponse: true})
		return err
	}
	var at error
	for id := range 1024 {
		at = errors.Join(at, stream(id))
	}
	wantLimit(t, at, stream(1024), jsonrpc.CodeInvalidRequest, "at most 1024 responses")
}

func TestAClientsReasonIsCut(t *testing.T) {
	server := New(Options{})
	conn, full := connectTo(t, server), strings.Repeat("x", 1024)
	// A reply shows that notifications have begun to flow.
	if err := conn.Send(execwire.MethodEnvironmentStatus, nil).Result(t.Context(), nil); err != nil {
		t.Fatal(err)
	}
	server.mu.Lock()
	asker := server.sessions[conn.SessionID()]
	server.mu.Unlock()
	for given, want := range map[string]string{full: full, full + "y": full + "..."} {
		from, ruled := len(conn.Messages()), make(chan execwire.Ruling)
		go func() { ruled <- asker.askPolicy(t.Context(), execwire.PolicyRequest{}) }()
		question, err := conn.Await(t.Context(), from, orchestrator.Message.IsRequest)
		err = errors.Join(err, conn.Answer(question, execwire.PolicyAnswer{Decision: execwire.Ruling{Type: execwire.Deny, Reason: given}}))
		if got := <-ruled; err != nil || got.Reason != want {
			t.Errorf("a reason of %d bytes became one of %d, %v", len(given), len(got.Reason), err)
		}
	}
}

func TestALongToolCallIDIsNotExported(t *testing.T) {
	for length, attributes := range map[int]int{256: 1, 257: 0} {
		launch := telemetry{}.newLaunch(t.Context(), nil, &execwire.Metadata{ToolCallID: new(strings.Repeat("x", length))})
		if len(launch.identity) != attributes {
			t.Errorf("%d bytes: %v", length, launch.identity)
		}
	}
}

// impatient turns a wait into an error.
func impatient() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}

func TestAWriteWaitsOnceTheQueueIsFull(t *testing.T) {
	child, stdin := io.Pipe()
	in := newInput(stdin)
	for i, size := range []int{1<<20 - 1, 1, 1} {
		var blocked bool
		if err := in.write(impatient(), writeID{byte(i)}, make([]byte, size), func() { blocked = true }); (err != nil) != (i == 2) || blocked != (i == 2) {
			t.Errorf("write %d: blocked is %v, %v", i, blocked, err)
		}
	}
	go func() { _, _ = io.Copy(io.Discard, child) }()
	if err := in.write(t.Context(), writeID{3}, []byte("x"), func() {}); err != nil {
		t.Errorf("once the child reads: %v", err)
	}
	in.close()
	_ = stdin.Close()
}

func TestTheOldestWriteIDIsForgotten(t *testing.T) {
	var written strings.Builder
	in := newInput(&written)
	write := func(id int, data string) {
		if err := in.write(t.Context(), sha256.Sum256(fmt.Append(nil, id)), []byte(data), func() {}); err != nil {
			t.Fatal(err)
		}
	}
	for id := range 4096 {
		write(id, "")
	}
	write(0, "remembered")
	write(4096, "")
	write(0, "forgotten")
	if in.close(); written.String() != "forgotten" {
		t.Errorf("the child read %q", written.String())
	}
}

func TestWaitingRequestsAreBounded(t *testing.T) {
	for room, size := range map[int]int{65536: 0, 256: 1 << 20} {
		s, release := newScheduler(1), make(chan struct{})
		submit := func(ctx context.Context) error { return s.submit(ctx, &job{size: size, run: func() { <-release }}) }
		taken := 0
		for taken < 2*room && submit(impatient()) == nil {
			taken++
		}
		if close(release); taken != 1+room {
			t.Errorf("%d requests of %d bytes were taken, of which one runs", taken, size)
		}
		if err := submit(t.Context()); err != nil {
			t.Errorf("once one has finished: %v", err)
		}
		s.close()
	}
}
