package jsonrpc_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/peerproof/peerproof/spec/execwire"
	"github.com/peerproof/peerproof/spec/jsonrpc"
)

func FuzzParse(f *testing.F) {
	f.Add([]byte(`{"id":"a","method":"process/start","params":{"processId":"p","argv":["x"],"cwd":"file:///","env":{"A":"b"},"tty":false},"trace":{"traceparent":"t"}}`))
	f.Add([]byte(`{"id":-1,"error":{"code":-32600,"message":"m","data":[null]}}`))
	f.Add([]byte(`{"id":1,"result":{"chunks":[{"seq":1,"stream":"pty","chunk":"YQ=="}],"nextSeq":2,"exited":false,"closed":false}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		message, err := jsonrpc.Parse(data)
		if err != nil {
			return
		}
		// The standard library is the second opinion on what the members are.
		var members map[string]json.RawMessage
		if err := json.Unmarshal(data, &members); err != nil || (members["id"] == nil) != message.IsNotification() {
			t.Fatalf("accepted as %+v, but: %v", message, err)
		}
		if members["method"] != nil && !bytes.Equal(members["params"], message.Params) {
			t.Fatalf("the params are %s", message.Params)
		}
		survivesEncoding[execwire.StartParams](t, message.Params)
		survivesEncoding[execwire.ReadResult](t, message.Result)
		encoded, err := jsonrpc.Marshal(message)
		if err != nil || bytes.ContainsRune(encoded, '\n') {
			t.Fatalf("accepted, but encodes as %q, %v", encoded, err)
		}
		// An empty method is left out when encoded.
		again, err := jsonrpc.Parse(encoded)
		if (message.Method != "" || message.IsReply()) && (err != nil || again.ID != message.ID || again.Method != message.Method) {
			t.Fatalf("%s reads back as %+v, %v", encoded, again, err)
		}
	})
}

// survivesEncoding wants whatever Decode accepts to mean the same once it is passed on.
func survivesEncoding[T any](t *testing.T, data []byte) {
	var first, second T
	if jsonrpc.Decode(data, &first) != nil {
		return
	}
	once, _ := jsonrpc.Marshal(first)
	err := jsonrpc.Decode(once, &second)
	if twice, _ := jsonrpc.Marshal(second); err != nil || !bytes.Equal(once, twice) {
		t.Fatalf("%s became %s and then %s, %v", data, once, twice, err)
	}
}

func FuzzLineReader(f *testing.F) {
	f.Add("a\r\n\n \t\nb", uint8(4))
	f.Fuzz(func(t *testing.T, stream string, limit uint8) {
		reader := jsonrpc.NewLineReader(strings.NewReader(stream), int(limit))
		for want := range strings.SplitSeq(stream, "\n") {
			if want = strings.TrimSuffix(want, "\r"); strings.Trim(want, " \t\r") == "" && len(want) <= int(limit) {
				continue
			}
			got, err := reader.Read()
			if tooLong := len(want) > int(limit); tooLong != (err != nil) || (!tooLong && string(got) != want) {
				t.Fatalf("got %q, %v; want %q", got, err, want)
			}
			if err != nil {
				return
			}
		}
		if got, err := reader.Read(); !errors.Is(err, io.EOF) {
			t.Fatalf("at the end: %q, %v", got, err)
		}
	})
}
