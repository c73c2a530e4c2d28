package collector_test

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/peerproof/peerproof/collector"
)

func watched(t *testing.T, c *collector.Collector, secrets ...collector.Secret) string {
	t.Helper()
	c.Close()
	var out strings.Builder
	if err := c.Watch(&out, secrets...); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestWatchJoinsATreeThatComesInPieces(t *testing.T) {
	c := collector.Start(t)
	span := func(name string, id, parent int, more string) string {
		return fmt.Sprintf(`{"name":%q,"traceId":"%032x","spanId":"%016x","parentSpanId":"%016x","startTimeUnixNano":1000000,"endTimeUnixNano":3000000%s}`, name, 7, id, parent, more)
	}
	post(c.Endpoint(collector.Traces), spansJSON(span("query", 2, 1, `,"status":{"code":2,"message":"no rows"},"events":[{"name":"retry"}]`)))
	post(c.Endpoint(collector.Logs), logsJSON(`{"eventName":"a\u001b[2J\nb","severityText":"WARN","attributes":[{"key":"k","value":{"stringValue":"x y"}}]}`))
	post(c.Endpoint(collector.Traces), spansJSON(span("request", 1, 0, "")))
	post(c.Endpoint(collector.Traces), spansJSON(span("late", 3, 1, "")))
	post(c.Endpoint(collector.Metrics), "[")
	const trace = "trace 00000000000000000000000000000007"
	want := trace + `, under a span that has not come (0000000000000001)
  query 2ms ERROR "no rows"
    event retry
log   WARN a\x1b[2J\nb k="x y"
` + trace + `
  request 2ms
    query (shown above)
` + trace + `, under request
  late 2ms
refused a request with 400: the body is not valid OTLP metrics (http/json)
`
	if diff := cmp.Diff(want, watched(t, c)); diff != "" {
		t.Error(diff)
	}
}

func TestNoOutputHoldsASecret(t *testing.T) {
	canary := collector.NewCanary("the key")
	secrets := []collector.Secret{canary, {Label: "the card", Text: "4111111111111111"}}
	inBase64 := func(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) }
	values := []string{
		`{"bytesValue":"` + inBase64(canary.Text) + `"}`, `{"bytesValue":"` + inBase64(inBase64(canary.Text)) + `"}`,
		byteArray(canary.Text), `{"intValue":"4111111111111111"}`, `{"doubleValue":4111111111111111}`,
		`{"kvlistValue":{"values":[{"key":"` + canary.Text + `","value":{"boolValue":true}}]}}`,
		// Clipping must not leave the start of the secret behind.
		`{"stringValue":"` + strings.Repeat("x", 114) + canary.Text + `"}`,
	}
	for _, encode := range encodings {
		values = append(values, `{"stringValue":`+quoted(encode(canary.Text))+`}`)
	}
	for _, value := range values {
		c := collector.Start(t)
		post(c.Endpoint(collector.Logs), logsJSON(`{"eventName":"kept","body":`+value+`,"attributes":[{"key":"k","value":`+value+`}]}`))
		var saved bytes.Buffer
		if err := c.WriteJSON(&saved, secrets...); err != nil {
			t.Fatalf("%s: %v", value, err)
		}
		for _, output := range []string{saved.String(), watched(t, c, secrets...)} {
			leaks, _ := collector.Search("output", []byte(output), secrets...)
			if len(leaks) > 0 || strings.Contains(output, canary.Text[:6]) || !strings.Contains(output, "kept") || !strings.Contains(output, "[withheld]") {
				t.Errorf("%s gave %s", value, output)
			}
		}
		again := collector.Start(t)
		post(again.Endpoint(collector.Logs), saved.String())
		if leaks, _ := again.Leaks(secrets...); len(leaks) > 0 || again.Count(collector.Logs) != 1 {
			t.Errorf("%s was saved as %s", value, &saved)
		}
	}
}

func TestWriteJSONKeepsExactValuesAndSaysWhatItLeavesOut(t *testing.T) {
	c := collector.Start(t)
	const record = `{"body":{"intValue":"9223372036854775807"},"attributes":[{"key":"k","value":{"bytesValue":"AP8="}}]}`
	for range 2 {
		post(c.Endpoint(collector.Logs), logsJSON(record))
	}
	post(c.Endpoint(collector.Traces), spansJSON(`{"name":"s"}`))
	var saved strings.Builder
	// This secret is part of the syntax of every export of spans.
	err := c.WriteJSON(&saved, collector.Secret{Text: "resourceSpans"})
	if !errors.Is(err, collector.ErrLeftOut) || strings.Count(saved.String(), "\n") != 1 || !strings.Contains(saved.String(), record) {
		t.Errorf("%v; saved %s", err, &saved)
	}
}

func TestWatchCutsLongValues(t *testing.T) {
	c := collector.Start(t)
	whole, long := strings.Repeat("a", 120), strings.Repeat("b", 121)
	post(c.Endpoint(collector.Logs), logsJSON(`{"body":{"stringValue":"`+whole+`"}},{"body":{"stringValue":"`+long+`"}}`))
	if got := watched(t, c); !strings.Contains(got, whole) || !strings.Contains(got, long[:100]) || strings.Contains(got, long) {
		t.Errorf("got %q", got)
	}
}

func TestWatchSaysWhenTheCollectorIsFull(t *testing.T) {
	c, err := collector.New(collector.Options{MaxTotalBytes: 100})
	if err != nil {
		t.Fatal(err)
	}
	post(c.Endpoint(collector.Logs), "{}")
	if got := watched(t, c); !strings.Contains(got, "full at its limit of 100 bytes") {
		t.Errorf("got %q", got)
	}
}

// nestedLog is a protobuf export whose one body is text inside that many arrays.
func nestedLog(depth int, text string) string {
	// The field numbers from the text outwards. It is built backwards, to stay linear.
	fields := slices.Concat([]protowire.Number{1}, slices.Repeat([]protowire.Number{1, 5}, depth), []protowire.Number{5, 2, 2, 1})
	body := []byte(text)
	slices.Reverse(body)
	for _, field := range fields {
		header := protowire.AppendVarint(protowire.AppendTag(nil, field, protowire.BytesType), uint64(len(body)))
		slices.Reverse(header)
		body = append(body, header...)
	}
	slices.Reverse(body)
	return string(body)
}

func TestDeepNestingIsSearchedOrRefusedAndNeverShown(t *testing.T) {
	canary := collector.NewCanary("the key")
	for depth, status := range map[int]int{40: 200, 500_000: 400} {
		c := collector.Start(t)
		got := post(c.Endpoint(collector.Logs), nestedLog(depth, canary.Text), "Content-Type", "application/x-protobuf")
		if shown := watched(t, c, canary); got.status != status || !strings.Contains(shown, "LEAK") || strings.Contains(shown, canary.Text) {
			t.Errorf("%d levels: status %d, shown as %s", depth, got.status, shown)
		}
	}
}
