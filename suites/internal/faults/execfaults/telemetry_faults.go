package execfaults

import (
	"encoding/hex"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/peerproof/peerproof/spec/execwire"
)

func onLog(event string, hook func(*relay, plog.LogRecord)) hooks {
	return hooks{logs: func(r *relay, records plog.LogRecordSlice) {
		for _, record := range records.All() {
			if record.EventName() == event {
				hook(r, record)
			}
		}
	}}
}

func onSpan(name string, hook func(*relay, ptrace.Span)) hooks {
	return hooks{spans: func(r *relay, spans ptrace.SpanSlice) {
		for _, span := range spans.All() {
			if span.Name() == name {
				hook(r, span)
			}
		}
	}}
}

// logging copies a part of the wire to an attribute of a log event.
func logging(event, attribute, method, path string) hooks {
	return onLog(event, func(r *relay, record plog.LogRecord) { record.Attributes().PutStr(attribute, r.all(method, path)) })
}

// loggingNotes copies what the relay has overheard to an attribute of a log event.
func loggingNotes(event string) hooks {
	return onLog(event, func(r *relay, record plog.LogRecord) { record.Attributes().PutStr("detail", r.overheard) })
}

// tracing copies a part of the wire to an attribute of every process/start span.
func tracing(method, path string) hooks {
	return onSpan(start, func(r *relay, span ptrace.Span) { span.Attributes().PutStr("detail", r.all(method, path)) })
}

func spanID(text string) (id pcommon.SpanID) {
	_, _ = hex.Decode(id[:], []byte(text))
	return id
}

func attribute(record plog.LogRecord, name string) string {
	if value, found := record.Attributes().Get(name); found {
		return value.AsString()
	}
	return ""
}

const (
	startLog  = execwire.EventProcessStart
	exitLog   = execwire.EventProcessExit
	failedLog = execwire.EventSpawnFailed
)

var privacyFaults = []fault{
	{"privacy/logs-carry-no-payload", "logs the process id", logging(exitLog, "id", start, "params.processId")},
	{"privacy/logs-carry-no-payload", "logs argv", logging(startLog, "argv", start, "params.argv")},
	{"privacy/logs-carry-no-payload", "logs arg0", logging(startLog, "arg0", start, "params.arg0")},
	{"privacy/logs-carry-no-payload", "logs the names in env", logging(startLog, "env", start, "params.env.@keys")},
	{"privacy/logs-carry-no-payload", "logs stdin as base64", logging(exitLog, "stdin", write, "params.chunk")},
	{"privacy/logs-carry-no-payload", "logs the start of the output as hex", onLog(exitLog, func(r *relay, record plog.LogRecord) {
		for i, chunk := range r.values(output, "params.chunk") {
			record.Attributes().PutStr(fmt.Sprint("output", i), fmt.Sprintf("%.12x", decoded(chunk)))
		}
	})},
	{"privacy/logs-carry-no-payload", "sends the cwd in a header", hooks{export: func(r *relay, request *http.Request, body []byte) []byte {
		request.Header.Set("X-Cwd", r.all(start, "params.cwd"))
		return body
	}}},
	{"privacy/logs-carry-no-payload", "sends env in a field that OTLP lacks", hooks{export: func(r *relay, _ *http.Request, body []byte) []byte {
		return fmt.Appendf(nil, `{"debug":%q,%s`, r.all(start, "params.env.@values"), body[1:])
	}}},
	{"privacy/logs-have-no-body", "describes the failure", onLog(failedLog, func(_ *relay, record plog.LogRecord) { record.Body().SetStr("spawn failed") })},
	{"privacy/spans-carry-no-payload", "traces argv", tracing(start, "params.argv")},
	{"privacy/spans-carry-no-payload", "traces the policy", tracing(start, "params.envPolicy")},
	{"privacy/spans-carry-no-payload", "traces output", tracing(output, "params.chunk")},
	{"privacy/spans-carry-no-payload", "puts the spawn error in the status", onSpan(start, func(r *relay, span ptrace.Span) {
		span.Status().SetMessage(r.all("", "error.message"))
	})},
	{"privacy/spans-carry-no-payload", "labels a metric with the cwd", hooks{export: exportMetricWithCwd}},
	{"privacy/stderr-carries-no-payload", "prints what is written", onRequest(write, func(_ *link, m *message) {
		fmt.Fprintf(os.Stderr, "write %d\n", decoded(m.get("params.chunk").Str))
	})},
	{"privacy/stderr-carries-no-payload", "prints the env of a failed spawn", onError(internalError, printingRequest("params.env"))},
	{"privacy/stderr-carries-no-payload", "prints a refused start", onError(invalidRequest, printingRequest("params.argv"))},
	{"privacy/stderr-carries-no-payload", "prints a write that nobody took", onReply(write, when("unknownProcess", printingRequest("params.chunk")))},
	{"privacy/stderr-carries-no-payload", "prints what has succeeded", onNotification(exited, when(`"exitCode":0`, func(l *link, m *message) {
		l.printStarts(func(id string) bool { return id == m.processID() })
	}))},
	{"privacy/stderr-carries-no-payload", "prints what a client leaves running", hooks{disconnect: func(l *link) {
		l.printStarts(func(id string) bool { return l.has(output, id) && !l.has(exited, id) })
	}}},
	{"privacy/stderr-carries-no-payload", "prints argv, but only on stdio", onRequest(start, func(l *link, m *message) {
		if _, overStdio := l.client.(*lineEnd); overStdio {
			fmt.Fprintln(os.Stderr, m.get("params.argv"))
		}
	})},
	{"privacy/spans-carry-no-process-id", "traces the id", tracing(start, "params.processId")},
	{"privacy/unknown-method-is-not-exported", "traces the method", tracing("", "method")},
	{"privacy/envelope-is-not-exported", "traces the client's name", tracing(initialize, "params.clientName")},
	{"privacy/envelope-is-not-exported", "traces request ids", tracing("", "id")},
	{"privacy/invalid-identity-is-dropped", "logs any tool call id", logging(startLog, "tool.call_id", start, "params.metadata.toolCallId")},
	{"privacy/invalid-identity-is-dropped", "accepts version ff", onRequest(start, replacing(`"traceparent":"ff`, `"traceparent":"00`))},
	{"privacy/invalid-identity-is-dropped", "logs an empty id", logging(exitLog, "launch.trace_id", start, "absent")},
	{"privacy/client-cannot-set-executor", "trusts metadata", logging(startLog, "executor.environment_id", start, "params.metadata.environmentId")},
	{"privacy/spawn-failure-has-no-text", "logs the error", logging(failedLog, "error", "", "error.message")},
	{"privacy/spawn-failure-has-no-text", "logs an outcome", onLog(failedLog, func(_ *relay, record plog.LogRecord) {
		record.Attributes().PutInt("process.exit_code", -1)
	})},
}

// printing copies a part of each request of a method to stderr.
func printing(method, path string) hooks {
	return onRequest(method, func(_ *link, m *message) { fmt.Fprintln(os.Stderr, method, m.get(path)) })
}

// printingRequest copies to stderr a part of the request that a reply answers.
func printingRequest(path string) func(*link, *message) {
	return func(_ *link, m *message) { fmt.Fprintln(os.Stderr, m.request.get(path)) }
}

// printStarts copies to stderr the argv of some processes.
func (l *link) printStarts(chosen func(processID string) bool) {
	for _, m := range l.seen {
		if m.is(start) && chosen(m.processID()) {
			fmt.Fprintln(os.Stderr, m.get("params.argv"))
		}
	}
}

// exportMetricWithCwd sends a metric in the place of each log export.
func exportMetricWithCwd(r *relay, request *http.Request, body []byte) []byte {
	if request.URL.Path != "/v1/logs" {
		return body
	}
	request.URL.Path = "/v1/metrics"
	const metric = `{"name":"starts","sum":{"dataPoints":[{"asInt":1,"attributes":[{"key":"cwd","value":{"stringValue":%q}}]}]}}`
	return fmt.Appendf(nil, `{"resourceMetrics":[{"scopeMetrics":[{"metrics":[`+metric+`]}]}]}`, r.all(start, "params.cwd"))
}

// takesLaterTrace gives an exit log the trace of a request that came after the start.
func takesLaterTrace(method string) hooks {
	return onLog(exitLog, func(r *relay, record plog.LogRecord) {
		for _, traceparent := range r.values(method, "trace.traceparent") {
			record.Attributes().PutStr("launch.trace_id", strings.Split(traceparent, "-")[1])
		}
	})
}

func takesNewestToolCall(event string) hooks {
	return onLog(event, func(r *relay, record plog.LogRecord) {
		calls := r.values(start, "params.metadata.toolCallId")
		record.Attributes().PutStr("tool.call_id", calls[len(calls)-1])
	})
}

func losingLogs(event string) hooks {
	return hooks{logs: func(_ *relay, records plog.LogRecordSlice) {
		records.RemoveIf(func(record plog.LogRecord) bool { return record.EventName() == event })
	}}
}

func doublingLogs(event string) hooks {
	return hooks{logs: func(_ *relay, records plog.LogRecordSlice) {
		for i := range records.Len() {
			if records.At(i).EventName() == event {
				records.At(i).CopyTo(records.AppendEmpty())
			}
		}
	}}
}

var spanFaults = []fault{
	{"spans/logs-keep-launch-identity", "takes the trace of the terminate", takesLaterTrace(terminate)},
	{"spans/logs-keep-launch-identity", "takes the newest tool call", takesNewestToolCall(exitLog)},
	{"spans/launch-identity-survives-resume", "takes the trace of the new connection's write", takesLaterTrace(write)},
	{"spans/unsampled-launch-correlates-logs", "ignores an unsampled caller", onRequest(start, when(`-00"`, removing("trace")))},
	{"spans/launch-span-ends-before-exit", "holds the span until the exit", hooks{spans: holdLaunchSpan()}},
	{"spans/launch-span-ends-before-exit", "has two launch spans", hooks{spans: func(_ *relay, spans ptrace.SpanSlice) {
		for i := range spans.Len() {
			if spans.At(i).Name() == start {
				spans.At(i).CopyTo(spans.AppendEmpty())
				spans.At(spans.Len() - 1).SetSpanID(spanID("0123456789abcdef"))
			}
		}
	}}},
	{"spans/process-span-is-a-sibling", "nests it in another span", onSpan(execwire.SpanProcess, func(_ *relay, span ptrace.Span) {
		span.SetParentSpanID(spanID("0123456789abcdef"))
	})},
	{"spans/logs-belong-to-their-spans", "logs the exit in the caller's span", onLog(exitLog, func(_ *relay, record plog.LogRecord) {
		record.SetSpanID(spanID(attribute(record, "launch.span_id")))
	})},
	{"spans/logs-belong-to-their-spans", "logs the start in another span", onLog(startLog, func(_ *relay, record plog.LogRecord) {
		record.SetSpanID(spanID("0123456789abcdef"))
	})},
	{"spans/lifecycle-attributes-are-exact", "logs the exit code as text", onLog(exitLog, func(_ *relay, record plog.LogRecord) {
		record.Attributes().PutStr("process.exit_code", attribute(record, "process.exit_code"))
	})},
	{"spans/lifecycle-attributes-are-exact", "never notes a termination", onLog(exitLog, func(_ *relay, record plog.LogRecord) {
		record.Attributes().PutBool("process.termination_requested", false)
	})},
	{"spans/lifecycle-attributes-are-exact", "logs each start twice", doublingLogs(startLog)},
	{"spans/requests-have-server-spans", "calls every result a success", onSpan(read, func(_ *relay, span ptrace.Span) {
		span.Attributes().PutStr("result", "success")
	})},
}

func holdLaunchSpan() func(*relay, ptrace.SpanSlice) {
	held := ptrace.NewSpanSlice()
	return func(r *relay, spans ptrace.SpanSlice) {
		spans.MoveAndAppendTo(held)
		if slices.ContainsFunc(r.seen, func(m *message) bool { return m.is(exited) }) {
			held.MoveAndAppendTo(spans)
		}
	}
}
