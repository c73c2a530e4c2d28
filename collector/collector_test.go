package collector_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/plog/plogotlp"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/pmetric/pmetricotlp"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/pdata/ptrace/ptraceotlp"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	_ "google.golang.org/grpc/encoding/gzip"
	"google.golang.org/grpc/status"

	"github.com/peerproof/peerproof/collector"
)

func logsJSON(records string) string {
	return `{"resourceLogs":[{"scopeLogs":[{"logRecords":[` + records + `]}]}]}`
}

func spansJSON(spans string) string {
	return `{"resourceSpans":[{"scopeSpans":[{"spans":[` + spans + `]}]}]}`
}

func metricsJSON(metrics string) string {
	return `{"resourceMetrics":[{"scopeMetrics":[{"metrics":[` + metrics + `]}]}]}`
}

type answer struct {
	status int
	header http.Header
	body   string
}

func send(method, url, body string, headers ...string) answer {
	request, _ := http.NewRequest(method, url, strings.NewReader(body))
	request.Close = true
	request.Header.Set("Content-Type", "application/json; charset=utf-8")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return answer{body: err.Error()}
	}
	defer response.Body.Close()
	data, _ := io.ReadAll(response.Body)
	return answer{response.StatusCode, response.Header, string(data)}
}

func post(url, body string, headers ...string) answer {
	return send(http.MethodPost, url, body, headers...)
}

func gzipped(data string) string {
	var out bytes.Buffer
	writer := gzip.NewWriter(&out)
	_, _ = writer.Write([]byte(data))
	_ = writer.Close()
	return out.String()
}

func dial(t *testing.T, c *collector.Collector) *grpc.ClientConn {
	t.Helper()
	conn, err := grpc.NewClient(strings.TrimPrefix(c.URL(), "http://"), grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func TestEverySignalInEveryEncoding(t *testing.T) {
	bodies := map[collector.Signal]string{
		collector.Logs:    logsJSON(`{"eventName":"e"}`),
		collector.Traces:  spansJSON(`{"name":"s","spanId":"00000000000000AB"}`),
		collector.Metrics: metricsJSON(`{"name":"m","sum":{"dataPoints":[{"asInt":"3"}]}}`),
	}
	logs, _ := new(plog.JSONUnmarshaler).UnmarshalLogs([]byte(bodies[collector.Logs]))
	traces, _ := new(ptrace.JSONUnmarshaler).UnmarshalTraces([]byte(bodies[collector.Traces]))
	metrics, _ := new(pmetric.JSONUnmarshaler).UnmarshalMetrics([]byte(bodies[collector.Metrics]))
	logsRequest, tracesRequest, metricsRequest := plogotlp.NewExportRequestFromLogs(logs), ptraceotlp.NewExportRequestFromTraces(traces), pmetricotlp.NewExportRequestFromMetrics(metrics)
	binary := map[collector.Signal]interface{ MarshalProto() ([]byte, error) }{
		collector.Logs: logsRequest, collector.Traces: tracesRequest, collector.Metrics: metricsRequest,
	}

	for _, encoding := range []collector.Encoding{collector.JSON, collector.Protobuf, collector.GRPC} {
		for _, compression := range []string{"identity", "gzip"} {
			t.Run(string(encoding)+" "+compression, func(t *testing.T) {
				c := collector.Start(t)
				if encoding == collector.GRPC {
					conn, option := dial(t, c), grpc.UseCompressor(compression)
					_, err1 := plogotlp.NewGRPCClient(conn).Export(t.Context(), logsRequest, option)
					_, err2 := ptraceotlp.NewGRPCClient(conn).Export(t.Context(), tracesRequest, option)
					_, err3 := pmetricotlp.NewGRPCClient(conn).Export(t.Context(), metricsRequest, option)
					if err := errors.Join(err1, err2, err3); err != nil {
						t.Fatal(err)
					}
				}
				for signal, body := range bodies {
					contentType, want := "application/json", "{}"
					if encoding == collector.GRPC {
						break
					}
					if encoding == collector.Protobuf {
						data, _ := binary[signal].MarshalProto()
						body, contentType, want = string(data), "application/x-protobuf", ""
					}
					if compression == "gzip" {
						body = gzipped(body)
					}
					got := post(c.Endpoint(signal), body, "Content-Type", contentType, "Content-Encoding", compression)
					if got.status != 200 || got.body != want || got.header.Get("Content-Type") != contentType {
						t.Fatalf("%s: %+v", signal, got)
					}
				}
				got := fmt.Sprint(c.Logs()[0].Event(), " ", c.Spans()[0].SpanID(), " ", c.Metrics()[0].Sum().DataPoints().At(0).IntValue())
				if got != "e 00000000000000ab 3" || c.Requests()[0].Encoding != encoding {
					t.Errorf("got %s in %s", got, c.Requests()[0].Encoding)
				}
			})
		}
	}
}

func TestBadRequestsGetTheirStatus(t *testing.T) {
	c := collector.Start(t)
	logs := c.Endpoint(collector.Logs)
	deep := logsJSON(`{"body":` + strings.Repeat(`{"arrayValue":{"values":[`, 200_000))
	for name, test := range map[string]struct {
		got  answer
		want int
	}{
		"empty":       {post(logs, ""), 200},
		"bad data":    {post(logs, `{"resourceLogs":7}`), 400},
		"deep":        {post(logs, deep), 400},
		"bad gzip":    {post(logs, "{}", "Content-Encoding", "gzip"), 400},
		"path":        {post(c.URL()+"/v2/logs", "{}"), 404},
		"method":      {send(http.MethodPut, logs, "{}"), 405},
		"type":        {post(logs, "{}", "Content-Type", "text/plain"), 415},
		"compression": {post(logs, "{}", "Content-Encoding", "zstd"), 415},
	} {
		if test.got.status != test.want || (test.want != 200) != strings.Contains(test.got.body, `"message"`) {
			t.Errorf("%s: %+v, want %d", name, test.got, test.want)
		}
	}
}

func TestABodyThatCannotBeUnpackedMakesTheSearchIncomplete(t *testing.T) {
	for _, compression := range []string{"zstd", "gzip"} {
		c := collector.Start(t)
		post(c.Endpoint(collector.Logs), "{}", "Content-Encoding", compression)
		if _, err := c.Leaks(); !errors.Is(err, collector.ErrIncomplete) || !errors.Is(c.Err(), collector.ErrIncomplete) {
			t.Errorf("%s: %v, %v", compression, err, c.Err())
		}
	}
}

func TestLimitsMakeTheSearchIncomplete(t *testing.T) {
	for name, options := range map[string]collector.Options{
		"request": {MaxRequestBytes: 10_000}, "total": {MaxTotalBytes: 20_000},
	} {
		c, err := collector.New(options)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(c.Close)
		padded := func(size int) string { return gzipped("{}" + strings.Repeat(" ", size-2)) }
		fits := post(c.Endpoint(collector.Logs), padded(10_000), "Content-Encoding", "gzip")
		if _, err := c.Leaks(collector.NewCanary("x")); fits.status != 200 || err != nil {
			t.Errorf("%s, at the limit: %+v, %v", name, fits, err)
		}
		over := post(c.Endpoint(collector.Logs), padded(10_001), "Content-Encoding", "gzip")
		if _, err := c.Leaks(collector.NewCanary("x")); over.status != 413 || !errors.Is(err, collector.ErrIncomplete) {
			t.Errorf("%s, past the limit: %+v, %v", name, over, err)
		}
	}
}

func TestGRPCTakesLargeMessagesAndRefusals(t *testing.T) {
	c := collector.Start(t)
	request := plogotlp.NewExportRequest()
	request.Logs().ResourceLogs().AppendEmpty().ScopeLogs().AppendEmpty().LogRecords().AppendEmpty().Body().SetStr(strings.Repeat("x", 5<<20))
	client := plogotlp.NewGRPCClient(dial(t, c))
	c.Refuse(collector.Refusal{Status: 503}, collector.Refusal{Status: 413}, collector.Refusal{Status: 400})
	for _, want := range []codes.Code{codes.Unavailable, codes.ResourceExhausted, codes.InvalidArgument, codes.OK} {
		if _, err := client.Export(t.Context(), request); status.Code(err) != want {
			t.Errorf("got %v, want %v", err, want)
		}
	}
	if len(c.Logs()) != 1 {
		t.Errorf("%d records", len(c.Logs()))
	}
}

func TestRetriesCountOnceAndRealRepeatsTwice(t *testing.T) {
	c := collector.Start(t)
	c.Refuse(collector.Refusal{Signal: collector.Logs, Times: 2, Status: 503, RetryAfter: 1500 * time.Millisecond})
	const a, b = `{"name":"a","spanId":"0000000000000001"}`, `{"name":"b","spanId":"0000000000000002"}`
	post(c.Endpoint(collector.Traces), spansJSON(a))
	post(c.Endpoint(collector.Traces), spansJSON(b+","+a))
	var got []string
	for range 4 {
		reply := post(c.Endpoint(collector.Logs), logsJSON(`{"eventName":"e"},{"eventName":"e"}`))
		got = append(got, fmt.Sprint(reply.status, " ", reply.header.Get("Retry-After"), " ", len(c.Logs())))
	}
	if want := "503 2 0|503 2 0|200  2|200  2"; strings.Join(got, "|") != want || len(c.Spans()) != 2 {
		t.Errorf("got %q and %d spans", got, len(c.Spans()))
	}
}

func TestASlowAnswerDoesNotDelayWaiters(t *testing.T) {
	c := collector.Start(t)
	release, answered := make(chan struct{}), make(chan answer, 1)
	c.Refuse(collector.Refusal{Until: release, Delay: time.Millisecond})
	go func() { answered <- post(c.Endpoint(collector.Metrics), metricsJSON(`{"name":"m"}`)) }()
	if _, err := c.WaitForMetric(t.Context(), func(m collector.Metric) bool { return m.Name() == "m" }); err != nil || len(answered) > 0 {
		t.Fatalf("error %v, %d early answers", err, len(answered))
	}
	close(release)
	if got := <-answered; got.status != 200 {
		t.Errorf("%+v", got)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := c.WaitForSpan(ctx, func(collector.Span) bool { return true }); !errors.Is(err, context.Canceled) {
		t.Errorf("waiting for nothing: %v", err)
	}
}

func TestTreesIgnoreArrivalOrderAndSurviveCycles(t *testing.T) {
	c := collector.Start(t)
	span := func(name string, id, parent int) string {
		return fmt.Sprintf(`{"name":%q,"spanId":"%016x","parentSpanId":"%016x","startTimeUnixNano":%d}`, name, id, parent, id)
	}
	for _, s := range []string{span("late", 3, 1), span("early", 2, 1), span("root", 1, 99), span("x", 4, 5), span("y", 5, 4)} {
		post(c.Endpoint(collector.Traces), spansJSON(s))
	}
	post(c.Endpoint(collector.Logs), logsJSON(`{"eventName":"e","spanId":"0000000000000002"}`))
	if got, want := fmt.Sprint(c.Trees()), "[root\n  early\n    log e\n  late\n y\n  x\n]"; got != want {
		t.Errorf("got %q", got)
	}
}

// A program may write its last export and exit without reading the answer.
func TestCloseKeepsWhatWasAlreadySent(t *testing.T) {
	for round := range 100 {
		c := collector.Start(t)
		conn, err := net.Dial("tcp", strings.TrimPrefix(c.URL(), "http://"))
		if err != nil {
			t.Fatal(err)
		}
		export := func(event string) {
			request, _ := http.NewRequest(http.MethodPost, c.Endpoint(collector.Logs), strings.NewReader(logsJSON(`{"eventName":"`+event+`"}`)))
			request.Header.Set("Content-Type", "application/json")
			if err := request.Write(conn); err != nil {
				t.Fatal(err)
			}
		}
		// Every other round, the last export comes on a connection that has been used.
		if round%2 == 1 {
			export("first")
			_, _ = conn.Read(make([]byte, 1000))
		}
		export("last")
		_ = conn.Close()
		c.Close()
		if logs := c.Logs(); len(logs) != 1+round%2 {
			t.Fatalf("round %d: %d records", round, len(logs))
		}
	}
}
