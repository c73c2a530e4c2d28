package codefaults

import (
	"fmt"
	"os"

	"go.opentelemetry.io/collector/pdata/ptrace"
	"google.golang.org/protobuf/proto"

	"github.com/peerproof/peerproof/spec/codewire/codepb"
)

// exporting adds to every span all that pick has found in the host's traffic.
func exporting(pick func(proto.Message) string) hooks {
	return hooks{
		request: func(c *call) { c.notes["payload"] += pick(c.message) },
		spans: func(r *relay, spans ptrace.SpanSlice) {
			for _, span := range spans.All() {
				span.Attributes().PutStr("detail", r.notes["payload"])
			}
		},
	}.and(onResponse(func(c *call, response proto.Message) { c.notes["payload"] += pick(response) }))
}

func from[T proto.Message](pick func(T) string) func(proto.Message) string {
	return func(message proto.Message) string {
		typed, _ := message.(T) // The getters of a nil message return nothing.
		return pick(typed)
	}
}

func untraced(method string) hooks {
	return hooks{request: func(c *call) {
		if c.method == method {
			c.header.Del("Traceparent")
		}
	}}
}

var telemetryFaults = []fault{
	{"privacy/exports-carry-no-payload", "exports the source", exporting(from((*codepb.ExecuteRequest).GetSource))},
	{"privacy/exports-carry-no-payload", "exports a tool's input", exporting(from(func(sent *codepb.ToolCall) string { return string(sent.GetInputJson()) }))},
	{"privacy/exports-carry-no-payload", "exports a script's error", exporting(from(func(response *codepb.WaitResponse) string {
		return response.GetLiveCell().GetCompleted().GetErrorText()
	}))},
	{"privacy/exports-carry-no-payload", "exports the output of an execute", exporting(from(func(event *codepb.ExecuteEvent) string {
		return fmt.Sprint(event.GetOutcome().GetContentItems())
	}))},
	{"privacy/exports-carry-no-payload", "exports images", exporting(from(func(response *codepb.WaitResponse) (urls string) {
		for _, item := range response.GetLiveCell().GetContentItems() {
			urls += item.GetImage().GetImageUrl()
		}
		return urls
	}))},
	{"privacy/stderr-carries-no-payload", "logs audio", onOutcome(func(_ *call, outcome *codepb.ExecutionOutcome) {
		for _, item := range outcome.GetContentItems() {
			fmt.Fprint(os.Stderr, item.GetAudio().GetAudioUrl())
		}
	})},
	{"privacy/stderr-carries-no-payload", "logs the result of a cell that succeeds", onOutcome(func(_ *call, outcome *codepb.ExecutionOutcome) {
		if completed := outcome.GetCompleted(); completed != nil && completed.GetErrorText() == "" {
			fmt.Fprintln(os.Stderr, outcome.GetContentItems())
		}
	})},
	{"privacy/stderr-carries-no-payload", "logs notifications", onResponse(func(_ *call, event *codepb.SessionEvent) {
		fmt.Fprintln(os.Stderr, event.GetNotification().GetText())
	})},
	{"spans/execute-joins-the-caller", "ignores the traceparent of an execute", untraced("Execute")},
	{"spans/execute-joins-the-caller", "gives a tool's span no parent", hooks{spans: func(_ *relay, spans ptrace.SpanSlice) {
		for _, span := range spans.All() {
			if span.Name() == "code_mode.runtime.invoke_tool" {
				span.SetParentSpanID([8]byte{})
			}
		}
	}}},
	{"spans/wait-joins-the-caller", "ignores the traceparent of a wait", untraced("Wait")},
	{"spans/tool-call-names-its-span", "passes on the caller's traceparent", onRequest(func(c *call, _ *codepb.ExecuteRequest) {
		c.notes["traceparent"] = c.header.Get("Traceparent")
	}).and(onResponse(func(c *call, sent *codepb.ToolCall) { sent.Traceparent = new(c.notes["traceparent"]) }))},
}
