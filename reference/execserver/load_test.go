//go:build soak && linux

package execserver_test

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http/httptest"
	"strings"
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

func runShortOnes(t *testing.T, conn *orchestrator.Conn, count int) {
	for id := range count {
		process, err := conn.Start(t.Context(), command(id, "echo", fmt.Sprint(id)))
		if err != nil {
			t.Fatal(err)
		}
		if done, err := process.Wait(t.Context()); err != nil || done.Output() != fmt.Sprintln(id) {
			t.Fatalf("process %d: %q, %v", id, done.Output(), err)
		}
	}
}

func TestLoad10000ShortProcesses(t *testing.T) {
	underLoad(t, shortLived, func(t *testing.T, url string) { runShortOnes(t, session(t, url), 10_000) })
}

func TestLoad1GiBToASlowReaderInFlatMemory(t *testing.T) {
	steady.Across(t, func(t *testing.T) {
		const total, flat = 1 << 30, 16 << 20
		server := execserver.New(execserver.Options{})
		defer server.Close()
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
		// Each line of input releases a burst, so the child never outruns the retention.
		const rounds, burst = 200, 20_000
		random, conn := rand.New(rand.NewPCG(1, 2)), session(t, url)
		if _, err := conn.Start(t.Context(), command("p", "sh", "-c", `while read from to; do seq $from $to; done`)); err != nil {
			t.Fatal(err)
		}
		var want, got strings.Builder
		var after uint64
		take := func(chunks []execwire.Chunk) {
			for _, chunk := range chunks {
				if chunk.Seq == after+1 {
					got.Write(chunk.Data)
					after++
				}
			}
		}
		for round := range rounds {
			if _, err := conn.Process("p").Write(t.Context(), fmt.Appendln(nil, round*burst, (round+1)*burst-1)); err != nil {
				t.Fatal(err)
			}
			for n := range burst {
				fmt.Fprintln(&want, round*burst+n)
			}
			enough := after + random.Uint64N(8)
			notified, _ := conn.Process("p").Await(t.Context(), func(n orchestrator.Notified) bool {
				return len(n.Chunks) > 0 && n.Chunks[len(n.Chunks)-1].Seq > enough
			})
			conn.Close()
			take(notified.Chunks)

			old := conn
			conn = open(t, url)
			err := conn.Resume(t.Context(), old.SessionID())
			for err == nil && got.Len() < want.Len() {
				var page execwire.ReadResult
				if page, err = conn.Process("p").Read(t.Context(), execwire.ReadParams{AfterSeq: after, WaitMs: 30_000}); len(page.Chunks) == 0 || page.Chunks[0].Seq != after+1 {
					t.Fatalf("round %d: nothing follows seq %d: %v", round, after, err)
				}
				take(page.Chunks)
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
// it could never finish. There are more records than the exporters' queues hold.
func TestLoadAStuckOrAbsentCollectorDelaysNoRequest(t *testing.T) {
	for _, state := range []string{"stuck", "down"} {
		c := collector.Start(t)
		if c.Refuse(collector.Refusal{Times: 1 << 30, Until: make(chan struct{})}); state == "down" {
			c.Close()
		}
		providers, err := otlp.Start(t.Context(), "load", otlp.Config{
			Logs:   otlp.Exporter{Protocol: otlp.JSON, Endpoint: c.Endpoint(collector.Logs)},
			Traces: otlp.Exporter{Protocol: otlp.JSON, Endpoint: c.Endpoint(collector.Traces)},
		}, nil)
		if err != nil {
			t.Fatal(err)
		}
		server := execserver.New(execserver.Options{TracerProvider: providers.Traces, LoggerProvider: providers.Logs})
		web := httptest.NewServer(server)
		runShortOnes(t, session(t, web.URL), 3000)
		if state == "stuck" && len(c.Requests()) == 0 {
			t.Error("nothing was exported, so nothing was stuck")
		}
		server.Close()
		web.Close()
		providers.Shutdown()
	}
}
