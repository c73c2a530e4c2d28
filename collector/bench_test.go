//go:build unix

package collector_test

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"runtime"
	"slices"
	"syscall"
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

// exportsLikeCodex hides the leak in the last span.
func exportsLikeCodex(encoding collector.Encoding, count int, leak string) []export {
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
	for i := range count / 2 {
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
		if i == count/2-1 {
			spans.At(recordsPerExport-1).Attributes().PutStr("user", leak)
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
	if leaks, err := c.Leaks(canaries...); len(leaks) != 1 || err != nil {
		b.Fatalf("one leak was planted; found %v, %v", leaks, err)
	}
}

// BenchmarkIngestAndSearch times a collector from its start to its close: it gets exports
// over loopback, and searches them for 100 canaries, of which one is there. That takes turns
// with pdata's bare decoding of the same bodies, at two sizes. The figures are ratios of
// median times: to pdata at each size, and of ten times the data to the smaller size.
// Those that end in -cpu count the processor time of all threads, the sender's too.
func BenchmarkIngestAndSearch(b *testing.B) {
	const exportsInSmall = 20
	var canaries []collector.Secret
	for i := range 100 {
		canaries = append(canaries, collector.NewCanary(fmt.Sprint("canary ", i)))
	}
	for _, encoding := range []collector.Encoding{collector.JSON, collector.Protobuf} {
		b.Run(string(encoding), func(b *testing.B) {
			small := exportsLikeCodex(encoding, exportsInSmall, canaries[0].Text)
			large := exportsLikeCodex(encoding, 10*exportsInSmall, canaries[0].Text)
			var bareSmall, oursSmall, bareLarge, oursLarge timings
			for b.Loop() {
				bareSmall.add(func() { decodeBare(b, small) })
				oursSmall.add(func() { ingestAndSearch(b, small, encoding, canaries) })
				bareLarge.add(func() { decodeBare(b, large) })
				oursLarge.add(func() { ingestAndSearch(b, large, encoding, canaries) })
			}
			b.ReportMetric(median(oursLarge.wall), "ns/op")
			oursSmall.reportRatio(b, bareSmall, "pdata-small")
			oursLarge.reportRatio(b, bareLarge, "pdata-large")
			oursLarge.reportRatio(b, oursSmall, "tenth")
		})
	}
}

type timings struct{ wall, cpu []float64 }

func (t *timings) add(work func()) {
	runtime.GC()
	start, spent := time.Now(), cpuTime()
	work()
	t.wall, t.cpu = append(t.wall, float64(time.Since(start))), append(t.cpu, float64(cpuTime()-spent))
}

func (t *timings) reportRatio(b *testing.B, to timings, name string) {
	b.ReportMetric(median(t.wall)/median(to.wall), "x-"+name)
	b.ReportMetric(median(t.cpu)/median(to.cpu), "x-"+name+"-cpu")
}

func median(times []float64) float64 { return slices.Sorted(slices.Values(times))[len(times)/2] }

func cpuTime() int64 {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only for a bad argument.
	return usage.Utime.Nano() + usage.Stime.Nano()
}
