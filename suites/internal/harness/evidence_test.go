//go:build unix

package harness_test

import (
	"bufio"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/peerproof/peerproof/collector"
	"github.com/peerproof/peerproof/suites/internal/harness"
	"github.com/peerproof/peerproof/suites/report"
	"github.com/peerproof/peerproof/suites/target"
)

func spanJSON(id, parent int, name, value string) string {
	now, parentID := time.Now().UnixNano(), ""
	if parent != 0 {
		parentID = fmt.Sprintf("%016x", parent)
	}
	return fmt.Sprintf(`{"traceId":"%032x","spanId":"%016x","parentSpanId":%q,"name":%q,"startTimeUnixNano":"%d","endTimeUnixNano":"%d",
		"attributes":[{"key":"k","value":{"stringValue":%q}}]}`, 1, id, parentID, name, now, now+2e9, value)
}

func exportSpans(c *harness.Case, spans ...string) {
	export(c, c.Collector.Endpoint(collector.Traces), `{"resourceSpans":[{"scopeSpans":[{"spans":[`+strings.Join(spans, ",")+`]}]}]}`)
}

func TestEvidenceNestsSpansAndLogs(t *testing.T) {
	got := execute(t.Context(), privacyRule, target.Program{}, func(_ context.Context, c *harness.Case) {
		exportSpans(c, spanJSON(2, 1, "child", "\u00e9"), spanJSON(1, 0, "parent", "v"))
		export(c, c.Collector.Endpoint(collector.Logs), fmt.Sprintf(`{"resourceLogs":[{"scopeLogs":[{"logRecords":[
			{"eventName":"inside","traceId":"%032x","spanId":"%016x"},{"eventName":"outside","body":{"stringValue":"\u001b"}}]}]}]}`, 1, 2))
		c.Broken("wrong")
	}).Evidence.Telemetry

	var lines []string
	for _, span := range got.Spans {
		lines = append(lines, fmt.Sprintf("%d %s %.1f %v %v", span.Depth, span.Name, span.End-span.Start, span.Attributes, span.Events))
	}
	want := []string{"0 parent 2.0 [{k v}] []", "1 child 2.0 [{k é}] [{inside 0 true []}]", `[{outside 0 true [{(body) \x1b}]}]`}
	if difference := cmp.Diff(want, append(lines, fmt.Sprint(got.Logs))); difference != "" {
		t.Error(difference)
	}
}

func TestEvidenceIsBoundedAndKeepsTheLeak(t *testing.T) {
	const flood = 1000
	var canaries harness.Canaries
	canaries.New("the input")
	canary := canaries.New("the input")
	encoded, filler := base64.StdEncoding.EncodeToString([]byte(canary)), strings.Repeat("-", 20_000)
	got := execute(t.Context(), privacyRule, target.Program{}, func(_ context.Context, c *harness.Case) {
		c.Transcript.Eventf("", "sent %s", canary)
		var spans []string
		for i := range flood {
			spans = append(spans, spanJSON(10+i, 0, "noise", filler[:1000]))
		}
		exportSpans(c, append(spans, spanJSON(1, 0, "parent", ""), spanJSON(2, 1, "leaker", filler+encoded+filler))...)
		c.ExpectNoLeaks(canaries)
	}).Evidence

	spans := got.Telemetry.Spans
	if data, _ := json.Marshal(got); len(data) > 200<<10 || len(spans) != 200 || got.Telemetry.LeftOut != flood+2-200 {
		t.Fatalf("the evidence has %d bytes and %d spans, and leaves out %d", len(data), len(spans), got.Telemetry.LeftOut)
	}
	if last := spans[199]; spans[198].Name != "parent" || last.Depth != 1 || !strings.Contains(last.Attributes[0].Value, encoded) {
		t.Errorf("the leak is not in the last spans: %v", spans[198:])
	}
	if leak := got.Leaks[0]; leak.Canary != canary || !strings.Contains(leak.Sample, encoded) || !slices.Equal(leak.Marks, []string{encoded, canary}) {
		t.Errorf("got %+v", leak)
	}
}

func TestLeaksAndAttributesAreBounded(t *testing.T) {
	var canaries harness.Canaries
	attributes := strings.Repeat(`{"key":"plain","value":{"stringValue":"v"}},`, 40)
	for i := range 25 {
		attributes += fmt.Sprintf(`{"key":"k%d","value":{"stringValue":%q}},`, i, canaries.New(fmt.Sprint("input ", i)))
	}
	outcome := execute(t.Context(), privacyRule, target.Program{}, func(_ context.Context, c *harness.Case) {
		exportSpans(c, strings.Replace(spanJSON(1, 0, "wide", ""), `"attributes":[`, `"attributes":[`+attributes, 1))
		c.ExpectNoLeaks(canaries)
	})

	if named := strings.Count(outcome.Message, "planted"); named != 25 || len(outcome.Evidence.Leaks) != 20 {
		t.Errorf("the message names %d leaks, and the evidence has %d", named, len(outcome.Evidence.Leaks))
	}
	want := []report.Attribute{{Key: "k0", Value: canaries[0].Text}, {Key: "(left out)", Value: "33 attributes"}}
	if difference := cmp.Diff(want, outcome.Evidence.Telemetry.Spans[0].Attributes[32:]); difference != "" {
		t.Error(difference)
	}
}

func TestEvidencePrefersTheTraceOnTheWire(t *testing.T) {
	other, ours := fmt.Sprintf("%032x", 1), fmt.Sprintf("%032x", 2)
	spans := execute(t.Context(), privacyRule, target.Program{}, func(_ context.Context, c *harness.Case) {
		c.Transcript.Eventf("", "traceparent 00-%s-01", ours)
		for i := range 200 {
			exportSpans(c, spanJSON(10+i, 0, "noise", ""))
		}
		exportSpans(c, strings.Replace(spanJSON(1, 0, "ours", ""), other, ours, 1))
		c.Broken("wrong")
	}).Evidence.Telemetry.Spans

	if last := spans[len(spans)-1]; len(spans) != 200 || last.Name != "ours" {
		t.Errorf("the last of %d spans is %v", len(spans), last)
	}
}

func TestEvidenceTellsEachProcessFate(t *testing.T) {
	program := target.Program{Command: []string{"sh", "-c", `sleep 600 & a=$!; sleep 600 & b=$!; sleep 600 & trap 'kill $a; wait $a; exit 3' TERM; echo $a $b $!; wait`}}
	outcome := execute(t.Context(), protocolRule, program, func(ctx context.Context, c *harness.Case) {
		process := c.Launch(harness.Launch{})
		var pids [3]int
		_, err := fmt.Fscan(bufio.NewReader(process.Stdout), &pids[0], &pids[1], &pids[2])
		c.Must(err)
		shell, mortal, orphan := process.Member("the shell", process.PID()), process.Member("the mortal", pids[0]), process.Member("unnamed", pids[1])
		process.Member("the bystander", pids[2])
		process.Send(syscall.SIGTERM)
		process.AwaitExit(ctx, c.Wait.Case)
		orphan.Name = "the orphan"
		c.ExpectGone(ctx, time.Millisecond, "the stop", shell, mortal, orphan)
	})

	var got []string
	timeline := outcome.Evidence.Timeline
	for _, process := range timeline.Processes {
		got = append(got, strings.TrimSpace(fmt.Sprint(process.Name, ": ", process.Fate, " ", process.Exit)))
		if signalled := timeline.Events[1].Seconds; process.From > signalled || process.Until < signalled {
			t.Errorf("%+v does not live through the signal at %v", process, signalled)
		}
	}
	for _, event := range timeline.Events[1:] {
		got = append(got, event.Text)
	}
	if difference := cmp.Diff([]string{
		"the shell: ended exited with status 3", "the mortal: ended", "the orphan: survived", "the bystander: running",
		"we send the target SIGTERM", "the target exited with status 3", "due to end within 1ms after the stop",
	}, got); difference != "" {
		t.Error(outcome.Message, difference)
	}
}

func TestTimelineIsBoundedAndKeepsSurvivors(t *testing.T) {
	const children = 50
	program := target.Program{Command: []string{"sh", "-c", fmt.Sprintf(`for i in $(seq %d); do sleep 600 & echo $!; done; wait`, children)}}
	got := execute(t.Context(), protocolRule, program, func(ctx context.Context, c *harness.Case) {
		process := c.Launch(harness.Launch{})
		pids, members := bufio.NewReader(process.Stdout), make([]harness.Member, children)
		for i := range members {
			var pid int
			_, err := fmt.Fscan(pids, &pid)
			c.Must(err)
			members[i] = process.Member(fmt.Sprint("child ", i), pid)
			c.Transcript.Eventf("", "seen")
		}
		c.ExpectGone(ctx, time.Millisecond, "the stop", members[0])
	}).Evidence.Timeline

	if len(got.Processes) != 40 || len(got.Events) != 40 || got.Processes[0].Fate != report.Survived {
		t.Errorf("got %+v", got)
	}
}
