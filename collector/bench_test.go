package collector_test

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"runtime"
	"slices"
	"testing"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/peerproof/peerproof/collector"
)

// The batch size of the OpenTelemetry SDKs.
const recordsPerExport = 512

// export is a body, and pdata's way to decode it.
type export struct {
	signal collector.Signal
	body   []byte
	decode func([]byte) (any, error)
}

// fillLikeCodex gives one record in eight a command and its output, escapes included.
func fillLikeCodex(attributes pcommon.Map, random *rand.Rand) {
	attributes.PutStr("event.name", "codex.tool_result")
	attributes.PutStr("code.file.path", "core/src/tools/registry.rs")
	attributes.PutInt("code.line.number", random.Int64N(2000))
	attributes.PutStr("thread.name", "tokio-runtime-worker")
	attributes.PutStr("conversation.id", fmt.Sprintf("%016x-%016x", random.Uint64(), random.Uint64()))
	attributes.PutInt("busy_ns", random.Int64N(1e9))
	attributes.PutBool("success", true)
	if random.IntN(8) == 0 {
		attributes.PutStr("arguments", fmt.Sprintf(`{"cmd":"grep -rn \"item %d\" src | head","login":false}`, random.Int()))
		attributes.PutStr("output", fmt.Sprintf("Exit code: 0\nOutput:\nsrc/a.rs:%d: GET /find?q=item+%%22x%%22\n", random.IntN(999)))
	}
}

func exportsLikeCodex(encoding collector.Encoding, count int) []export {
	source := rand.NewChaCha8([32]byte{})
	random := rand.New(source)
	var (
		logsOut   plog.Marshaler     = new(plog.ProtoMarshaler)
		logsIn    plog.Unmarshaler   = new(plog.ProtoUnmarshaler)
		tracesOut ptrace.Marshaler   = new(ptrace.ProtoMarshaler)
		tracesIn  ptrace.Unmarshaler = new(ptrace.ProtoUnmarshaler)
	)
	if encoding == collector.JSON {
		logsOut, logsIn, tracesOut, tracesIn = new(plog.JSONMarshaler), new(plog.JSONUnmarshaler), new(ptrace.JSONMarshaler), new(ptrace.JSONUnmarshaler)
	}
	var exports []export
	for range count / 2 {
		logs, traces := plog.NewLogs(), ptrace.NewTraces()
		records := logs.ResourceLogs().AppendEmpty().ScopeLogs().AppendEmpty().LogRecords()
		spans := traces.ResourceSpans().AppendEmpty().ScopeSpans().AppendEmpty().Spans()
		for range recordsPerExport {
			var ids [24]byte
			_, _ = source.Read(ids[:])
			now := pcommon.Timestamp(18e17 + random.Uint64N(1e12))
			record, span := records.AppendEmpty(), spans.AppendEmpty()
			record.SetTimestamp(now)
			record.SetSeverityText("INFO")
			record.SetTraceID(pcommon.TraceID(ids[:16]))
			record.SetSpanID(pcommon.SpanID(ids[16:]))
			fillLikeCodex(record.Attributes(), random)
			span.SetName("dispatch_tool_call")
			span.SetStartTimestamp(now)
			span.SetEndTimestamp(now + 1e6)
			span.SetTraceID(record.TraceID())
			span.SetSpanID(record.SpanID())
			fillLikeCodex(span.Attributes(), random)
		}
		logsBody, _ := logsOut.MarshalLogs(logs)
		tracesBody, _ := tracesOut.MarshalTraces(traces)
		exports = append(exports,
			export{collector.Logs, logsBody, func(body []byte) (any, error) { return logsIn.UnmarshalLogs(body) }},
			export{collector.Traces, tracesBody, func(body []byte) (any, error) { return tracesIn.UnmarshalTraces(body) }})
	}
	return exports
}

func decodeBare(b *testing.B, exports []export) {
	for _, e := range exports {
		if _, err := e.decode(e.body); err != nil {
			b.Fatal(err)
		}
	}
}

func ingestAndSearch(b *testing.B, exports []export, encoding collector.Encoding, canaries []collector.Secret) {
	c, err := collector.New(collector.Options{})
	if err != nil {
		b.Fatal(err)
	}
	defer c.Close()
	contentType := map[collector.Encoding]string{collector.JSON: "application/json", collector.Protobuf: "application/x-protobuf"}[encoding]
	for _, e := range exports {
		response, err := http.Post(c.Endpoint(e.signal), contentType, bytes.NewReader(e.body))
		if err != nil || response.StatusCode != http.StatusOK {
			b.Fatal(response, err)
		}
		_, _ = io.Copy(io.Discard, response.Body)
		response.Body.Close()
	}
	post(c.Endpoint(collector.Logs), logsJSON(`{"eventName":"`+canaries[0].Text+`"}`))
	if leaks, err := c.Leaks(canaries...); len(leaks) != 1 || err != nil {
		b.Fatalf("one leak was planted; found %v, %v", leaks, err)
	}
}

// BenchmarkIngestAndSearch posts exports over loopback and searches them for 100
// canaries, by turns with pdata's bare decoding of the same bodies. It reports the
// ratio of the median times. Equal ns/byte at both sizes means linear growth.
func BenchmarkIngestAndSearch(b *testing.B) {
	var canaries []collector.Secret
	for i := range 100 {
		canaries = append(canaries, collector.NewCanary(fmt.Sprint("canary ", i)))
	}
	timed := func(work func()) float64 {
		runtime.GC()
		start := time.Now()
		work()
		return float64(time.Since(start))
	}
	median := func(times []float64) float64 { return slices.Sorted(slices.Values(times))[len(times)/2] }
	for name, encoding := range map[string]collector.Encoding{"json": collector.JSON, "protobuf": collector.Protobuf} {
		for _, count := range []int{20, 200} {
			b.Run(fmt.Sprintf("%s/%d-records", name, count*recordsPerExport), func(b *testing.B) {
				exports, size := exportsLikeCodex(encoding, count), 0
				for _, e := range exports {
					size += len(e.body)
				}
				var bare, ours []float64
				for b.Loop() {
					bare = append(bare, timed(func() { decodeBare(b, exports) }))
					ours = append(ours, timed(func() { ingestAndSearch(b, exports, encoding, canaries) }))
				}
				b.ReportMetric(median(ours), "ns/op")
				b.ReportMetric(median(ours)/float64(size), "ns/byte")
				b.ReportMetric(median(ours)/median(bare), "x-pdata")
			})
		}
	}
}
