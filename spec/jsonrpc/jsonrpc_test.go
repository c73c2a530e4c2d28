package jsonrpc_test

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	_ "github.com/peerproof/peerproof/internal/seeded"
	"github.com/peerproof/peerproof/spec/jsonrpc"
)

func TestParseRefuses(t *testing.T) {
	for input, want := range map[string]string{
		``:                                       "expected an object",
		`{`:                                      "invalid JSON",
		`[]`:                                     "expected an object",
		`{}`:                                     "needs a method",
		`{"id":1}`:                               "needs a method",
		`{"ID":1,"Result":{}}`:                   "needs a method",
		`{"method":"m"} {}`:                      "invalid JSON",
		`{"id":null,"method":""}`:                "an id must be",
		`{"id":1.5,"method":""}`:                 "an id must be",
		`{"id":9223372036854775808,"method":""}`: "an id must be",
		`{"method":"m","params":{"a":1,"a":2}}`:  "duplicate",
		`{"id":1,"method":"m","trace":"x"}`:      "trace: expected an object",
		`{"id":1,"error":{"code":1}}`:            "missing field `message`",
		`{"id":1,"result":1,"error":{"code":1,"message":"m"}}`: "either a result or an error",
	} {
		if _, err := jsonrpc.Parse([]byte(input)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Parse(%s) = %v, want %q", input, err, want)
		}
	}
}

func TestParseLimits(t *testing.T) {
	nested := func(depth int) string { return strings.Repeat("[", depth-1) + strings.Repeat("]", depth-1) }
	counted := func(values int) string { return "[" + strings.Repeat("0,", values-4) + "0]" }
	for params, accepted := range map[string]bool{
		nested(jsonrpc.MaxDepth): true, nested(jsonrpc.MaxDepth + 1): false,
		counted(jsonrpc.MaxValues): true, counted(jsonrpc.MaxValues + 1): false,
	} {
		if _, err := jsonrpc.Parse([]byte(`{"method":"m","params":` + params + `}`)); (err == nil) != accepted {
			t.Errorf("params of %d bytes: error %v, want accepted=%v", len(params), err, accepted)
		}
	}
}

func TestRequestsRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		id := rapid.OneOf(rapid.Map(rapid.Int64(), jsonrpc.IntID), rapid.Map(rapid.String(), jsonrpc.StringID))
		params, err := jsonrpc.Marshal(rapid.MapOf(rapid.String(), rapid.Int64()).Draw(t, "params"))
		if err != nil {
			t.Fatal(err)
		}
		sent := jsonrpc.Message{ID: id.Draw(t, "id"), Method: "m" + rapid.String().Draw(t, "method"), Params: params}
		line, _ := jsonrpc.Marshal(sent)
		got, err := jsonrpc.Parse(line)
		if diff := cmp.Diff(sent, got); err != nil || diff != "" || !got.IsRequest() || strings.Contains(string(line), "\n") {
			t.Fatalf("%s: %v %s", line, err, diff)
		}
	})
}

func TestDecodeIsStrict(t *testing.T) {
	type params struct {
		Name  string            `json:"name"`
		List  []string          `json:"list,omitzero"`
		Env   map[string]string `json:"env,omitzero"`
		Count uint64            `json:"count,omitzero"`
		Data  []byte            `json:"data,omitzero"`
	}
	for input, want := range map[string]string{
		`{"name":"a","list":null,"other":1}`: "<nil>",
		`{"Name":"a"}`:                       "missing field `name`",
		`{"name":null}`:                      "field `name`: expected a string",
		`{"name":"a","list":["x",null]}`:     "field `list`: item 1: expected a string",
		`{"name":"a","env":{"k":1}}`:         "field `env`: in a value: expected a string",
		`{"name":"a","count":-1}`:            "field `count`: expected an integer that is not negative",
		`{"name":"a","data":"YQ"}`:           "field `data`: expected padded standard base64",
		``:                                   "expected an object",
	} {
		if got := fmt.Sprint(jsonrpc.Decode([]byte(input), new(params))); got != want {
			t.Errorf("Decode(%s) = %s, want %s", input, got, want)
		}
	}
}

func TestLinesSurviveAnySplitting(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		lines := rapid.SliceOf(rapid.StringMatching(`[a-z\x{2028}é][a-z \x{2028}é]*`)).Draw(t, "lines")
		ends := rapid.SampledFrom([]string{"\n", "\r\n", "\n\n", "\r\n \r\n"})
		var stream strings.Builder
		for _, line := range lines {
			stream.WriteString(line + ends.Draw(t, "end"))
		}
		text := stream.String()
		if rapid.Bool().Draw(t, "no final newline") {
			text = strings.TrimRight(text, "\r\n")
		}
		reader := jsonrpc.NewLineReader(iotest.OneByteReader(strings.NewReader(text)), jsonrpc.MaxBytes)
		for _, want := range lines {
			if got, err := reader.Read(); err != nil || string(got) != want {
				t.Fatalf("got %q, %v; want %q", got, err, want)
			}
		}
		if _, err := reader.Read(); !errors.Is(err, io.EOF) {
			t.Fatalf("at the end: %v", err)
		}
	})
}

func TestLineLimit(t *testing.T) {
	const limit = 100_000
	full := strings.Repeat("x", limit)
	reader := jsonrpc.NewLineReader(strings.NewReader(full+"\r\n"+full+"x\n"), limit)
	if line, err := reader.Read(); err != nil || len(line) != limit {
		t.Errorf("a line at the limit: %d bytes, %v", len(line), err)
	}
	if _, err := reader.Read(); !errors.Is(err, jsonrpc.ErrTooLong) {
		t.Errorf("a line past the limit: %v", err)
	}
}

func ExampleParse() {
	message, _ := jsonrpc.Parse([]byte(`{"id":"a","error":{"code":-32601,"message":"no such method"}}`))
	fmt.Println(message.ID, message.IsReply(), message.Error)
	// Output: "a" true error -32601 "no such method"
}
