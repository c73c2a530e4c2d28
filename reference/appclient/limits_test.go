package appclient

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/peerproof/peerproof/spec/jsonrpc"
)

func tools(count int) []Tool {
	all := make([]Tool, count)
	for i := range all {
		all[i] = Tool{Name: fmt.Sprint("t", i), Run: func(context.Context, json.RawMessage) (ToolResult, error) { return ToolResult{}, nil }}
	}
	return all
}

func TestBadRequestsNameTheirMistake(t *testing.T) {
	for want, spoil := range map[string]func(*Request){
		"":                    func(r *Request) { r.Tools, r.Grace, r.Drain = tools(MaxTools), new(MaxGrace), new(MaxGrace) },
		"and the drain must":  func(r *Request) { r.Drain = new(MaxGrace + time.Millisecond) },
		"no model":            func(r *Request) { r.Model = "" },
		"no prompt":           func(r *Request) { r.Prompt = "" },
		"OPENAI_API_KEY":      func(r *Request) { r.APIKey = "" },
		`not "oauth"`:         func(r *Request) { r.Auth = "oauth" },
		"from 0 to 10s":       func(r *Request) { r.Grace = new(MaxGrace + time.Millisecond) },
		"call limit":          func(r *Request) { r.CallLimit = MaxCalls + 1 },
		"129 tools":           func(r *Request) { r.Tools = tools(MaxTools + 1) },
		"two tools":           func(r *Request) { r.Tools = append(tools(1), tools(1)...) },
		"a function to run":   func(r *Request) { r.Tools = []Tool{{Name: "t"}} },
		"not a JSON object":   func(r *Request) { r.Tools = tools(1); r.Tools[0].InputSchema = []byte("{") },
		`image 1: its type m`: func(r *Request) { r.Images = []Image{{MediaType: "image/gif", Data: []byte{1}}} },
	} {
		request := Request{Auth: APIKey, APIKey: "k", Model: "m", Prompt: "p"}
		spoil(&request)
		if err := request.validate(); (err == nil) != (want == "") || (err != nil && !strings.Contains(err.Error(), want)) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestLimitsOnAToolsResult(t *testing.T) {
	for limit, blocks := range map[int]func(size int) []Block{
		MaxBlocks:     func(n int) []Block { return make([]Block, n) },
		MaxTextLength: func(n int) []Block { return []Block{{Text: strings.Repeat("é", n)}} },
		MaxImageBytes: func(n int) []Block { return []Block{{Image: &Image{MediaType: "image/webp", Data: make([]byte, n)}}} },
	} {
		if _, err := (ToolResult{Content: blocks(limit)}).encode(strings.Clone); err != nil {
			t.Errorf("at %d: %v", limit, err)
		}
		if _, err := (ToolResult{Content: blocks(limit + 1)}).encode(strings.Clone); err == nil || !strings.Contains(err.Error(), fmt.Sprint(limit)) {
			t.Errorf("past %d: %v", limit, err)
		}
	}
}

func TestAServerCannotPileUpWork(t *testing.T) {
	for name, test := range map[string]struct {
		callID   func(int) int
		answered bool
		limit    int
		class    Class
	}{
		"distinct calls":            {func(i int) int { return i }, false, MaxCalls, BudgetExceeded},
		"repeats of a running call": {func(int) int { return 0 }, false, MaxCalls, BudgetExceeded},
		"unread answers":            {func(int) int { return 0 }, true, maxUnsent, RuntimeUnavailable},
	} {
		s := session{
			request: &Request{Tools: tools(1)}, turn: turn{threadID: "T", requested: true},
			link: &link{unsent: make(chan *jsonrpc.Message, maxUnsent)},
		}
		var err error
		admitted := 0
		for ; admitted <= test.limit; admitted++ {
			params := fmt.Appendf(nil, `{"threadId":"T","turnId":"U","callId":"%d","tool":"t0","arguments":{}}`, test.callID(admitted))
			if err = s.admit(jsonrpc.Message{ID: "0", Method: "item/tool/call", Params: params}); err != nil {
				break
			}
			if test.answered && admitted == 0 {
				_ = s.answer(outcome{call: s.calls.admitted[0], answer: []byte("{}")})
			}
		}
		if failure, ok := errors.AsType[*Error](err); !ok || failure.Class != test.class || admitted != test.limit {
			t.Errorf("%s: got %v after %d", name, err, admitted)
		}
	}
}
