//go:build soak && linux

package execserver_test

import (
	"bufio"
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"github.com/peerproof/peerproof/collector"
	"github.com/peerproof/peerproof/fakes/orchestrator"
	"github.com/peerproof/peerproof/internal/steady"
	"github.com/peerproof/peerproof/reference/execserver"
	"github.com/peerproof/peerproof/reference/internal/otlp"
	"github.com/peerproof/peerproof/spec/execwire"
	"github.com/peerproof/peerproof/spec/jsonrpc"
)

// underLoad measures while the server is still up, so that Close cannot hide a leak.
func underLoad(t *testing.T, options execserver.Options, load func(t *testing.T, url string)) {
	server := execserver.New(options)
	web := httptest.NewServer(server)
	defer web.Close()
	defer server.Close()
	steady.Across(t, func(t *testing.T) { load(t, web.URL) })
}

var shortLived = execserver.Options{SessionLifetime: time.Millisecond, ProcessRetention: time.Millisecond}

func open(t *testing.T, url string) *orchestrator.Conn {
	conn, err := orchestrator.Dial(t.Context(), url, orchestrator.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Close)
	return conn
}

func session(t *testing.T, url string) *orchestrator.Conn {
	conn := open(t, url)
	if err := conn.Initialize(t.Context()); err != nil {
		t.Fatal(err)
	}
	return conn
}

func command(id any, argv ...string) execwire.StartParams {
	return execwire.StartParams{ProcessID: fmt.Sprint(id), Argv: argv, Cwd: "file:///", PipeStdin: true}
}

func TestLoad500LiveProcessesOver50Sessions(t *testing.T) {
	underLoad(t, shortLived, func(t *testing.T, url string) {
		var cats []*orchestrator.Process
		for range 50 {
			conn := session(t, url)
			for id := range 10 {
				cat, err := conn.Start(t.Context(), command(id, "cat"))
				if err != nil {
					t.Fatal(err)
				}
				cats = append(cats, cat)
			}
		}
		var all errgroup.Group
		for i, cat := range cats {
			all.Go(func() error {
				line := fmt.Sprintln(i)
				_, err := cat.Write(t.Context(), []byte(line))
				got, awaitErr := cat.Await(t.Context(), func(n orchestrator.Notified) bool { return strings.HasSuffix(n.Output(), "\n") })
				if got.Output() != line {
					return fmt.Errorf("process %d echoed %q: %w", i, got.Output(), errors.Join(err, awaitErr))
				}
				return nil
			})
		}
		if err := all.Wait(); err != nil {
			t.Error(err)
		}
	})
}

// runShortOnes gives each a third of the 30 s for which an export is tried.
func runShortOnes(t *testing.T, conn *orchestrator.Conn, count int) {
	for id := range count {
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		var done orchestrator.Notified
		process, err := conn.Start(ctx, command(id, "echo", fmt.Sprint(id)))
		if err == nil {
			done, err = process.Wait(ctx)
		}
		if cancel(); err != nil || done.Output() != fmt.Sprintln(id) {
			t.Fatalf("process %d: %q, %v", id, done.Output(), err)
		}
	}
}

func TestLoad10000ShortProcesses(t *testing.T) {
	underLoad(t, shortLived, func(t *testing.T, url string) { runShortOnes(t, session(t, url), 10_000) })
}

func TestLoad1GiBToASlowReaderInFlatMemory(t *testing.T) {
	server := execserver.New(execserver.Options{SessionLifetime: time.Millisecond})
	defer server.Close()
	steady.Across(t, func(t *testing.T) {
		const total, flat = 1 << 30, 16 << 20
		// An unbuffered pipe, and a reader that stops to collect garbage, are always behind the child.
		stdin, requests := io.Pipe()
		replies, stdout := io.Pipe()
		go func() { _ = server.ServeStream(t.Context(), stdin, stdout) }()
		go fmt.Fprintf(requests, `{"id":1,"method":"initialize","params":{"clientName":""}}
{"method":"initialized"}
{"id":2,"method":"process/start","params":{"processId":"p","argv":["head","-c","%d","/dev/zero"],"cwd":"file:///","env":{},"tty":false}}
`, total)

		start, received, lines := steady.Heap(), 0, bufio.NewScanner(replies)
		for count := 0; lines.Scan() && !bytes.Contains(lines.Bytes(), []byte(execwire.NotifyClosed)); count++ {
			received += base64.RawStdEncoding.DecodedLen(len(strings.TrimRight(gjson.GetBytes(lines.Bytes(), "params.chunk").Str, "=")))
			if count%500 == 0 && steady.Heap() > start+flat {
				t.Fatalf("after %d bytes the heap has grown from %d to %d", received, start, steady.Heap())
			}
		}
		if received != total {
			t.Errorf("%d bytes came", received)
		}
	})
}

func TestLoad200ResumesLoseAndRepeatNothing(t *testing.T) {
	underLoad(t, execserver.Options{SessionLifetime: 5 * time.Second}, func(t *testing.T, url string) {
		// Each line in the FIFO releases a burst, so the child never outruns the retention.
		const rounds, burst = 200, 20_000
		fifo := filepath.Join(t.TempDir(), "fifo")
		err := syscall.Mkfifo(fifo, 0o600)
		gate, openErr := os.OpenFile(fifo, os.O_RDWR, 0)
		if err = errors.Join(err, openErr); err != nil {
			t.Fatal(err)
		}
		defer gate.Close()
		random, conn := rand.New(rand.NewPCG(1, 2)), session(t, url)
		if _, err := conn.Start(t.Context(), command("p", "sh", "-c", `while read from to; do seq $from $to; done <"$0"`, fifo)); err != nil {
			t.Fatal(err)
		}
		var want, got strings.Builder
		var next int
		release := func() {
			fmt.Fprintln(gate, next, next+burst-1)
			for end := next + burst; next < end; next++ {
				fmt.Fprintln(&want, next)
			}
		}
		// taken is the last seq that we have, and notified the last that any connection was told.
		var taken, notified uint64
		take := func(chunk execwire.Chunk) {
			if taken++; chunk.Seq != taken {
				t.Fatalf("seq %d came in the place of %d", chunk.Seq, taken)
			}
			got.Write(chunk.Data)
		}
		for round := range rounds {
			release()
			enough := taken + random.Uint64N(8)
			seen, _ := conn.Process("p").Await(t.Context(), func(n orchestrator.Notified) bool {
				return len(n.Chunks) > 0 && n.Chunks[len(n.Chunks)-1].Seq > enough
			})
			conn.Close()
			release() // So there is always output that the old connection did not get.
			for _, chunk := range seen.Chunks {
				if chunk.Seq <= notified {
					t.Fatalf("round %d: seq %d was notified again", round, chunk.Seq)
				}
				// A read may have returned it already.
				if notified = chunk.Seq; chunk.Seq > taken {
					take(chunk)
				}
			}

			old := conn
			conn = open(t, url)
			err := conn.Resume(t.Context(), old.SessionID())
			for err == nil && got.Len() < want.Len() {
				var page execwire.ReadResult
				if page, err = conn.Process("p").Read(t.Context(), execwire.ReadParams{AfterSeq: taken, WaitMs: 30_000}); len(page.Chunks) == 0 {
					t.Fatalf("round %d: nothing follows seq %d: %v", round, taken, err)
				}
				for _, chunk := range page.Chunks {
					take(chunk)
				}
			}
			if err != nil || got.String() != want.String() {
				t.Fatalf("round %d: %d bytes of %d, %v", round, got.Len(), want.Len(), err)
			}
			got.Reset()
			want.Reset()
		}
	})
}

// The collector answers nothing until the load is over, so a request that waited for
// it would miss its deadline. There are more records than the exporters' queues hold.
func TestLoadAStuckOrAbsentCollectorDelaysNoRequest(t *testing.T) {
	for _, down := range []bool{false, true} {
		outage, recoverFrom := context.WithCancel(t.Context())
		c := collector.Start(t)
		c.Refuse(collector.Refusal{Times: 1 << 30, Until: outage.Done()})
		var tried atomic.Bool
		providers, err := otlp.Start(t.Context(), "load", otlp.Config{
			Logs:   otlp.Exporter{Protocol: otlp.JSON, Endpoint: c.Endpoint(collector.Logs)},
			Traces: otlp.Exporter{Protocol: otlp.JSON, Endpoint: c.Endpoint(collector.Traces)},
		}, &http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			if tried.Store(true); down && outage.Err() == nil {
				return nil, &net.OpError{Op: "dial", Net: network, Err: syscall.ECONNREFUSED}
			}
			return new(net.Dialer).DialContext(ctx, network, address)
		}})
		if err != nil {
			t.Fatal(err)
		}
		options := shortLived
		options.TracerProvider, options.LoggerProvider = providers.Traces, providers.Logs
		underLoad(t, options, func(t *testing.T, url string) {
			defer recoverFrom() // Or the exporters would be busy for as long as they try.
			if runShortOnes(t, session(t, url), 3000); !tried.Load() {
				t.Error("no export was tried, so none was held up")
			}
		})
		providers.Shutdown()
	}
}

// A message of 64 MiB is answered and a longer one ends its connection, on each transport.
func TestLimitOfAMessage(t *testing.T) {
	server := execserver.New(execserver.Options{})
	web := httptest.NewServer(server)
	defer web.Close()
	defer server.Close()
	stdin, requests := io.Pipe()
	replies, stdout := io.Pipe()
	served := make(chan error)
	go func() { served <- server.ServeStream(t.Context(), stdin, stdout) }()
	piped := orchestrator.Attach(replies, requests, orchestrator.Options{})
	defer piped.Close()

	for _, conn := range []*orchestrator.Conn{open(t, web.URL), piped} {
		for from, want := range []error{nil, orchestrator.ErrClosed} {
			conn.SendFrames(false, padded(`{"id":1,"method":"m"}`, 64<<20+from))
			if _, err := conn.Await(t.Context(), from, orchestrator.Message.IsReply); !errors.Is(err, want) {
				t.Errorf("%d bytes past the limit: %v", from, err)
			}
		}
	}
	if err := <-served; !errors.Is(err, jsonrpc.ErrTooLong) {
		t.Errorf("the stream ended with %v", err)
	}
}

func padded(message string, size int) []byte {
	return append([]byte(message), bytes.Repeat([]byte(" "), size-len(message))...)
}
