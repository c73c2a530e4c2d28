package execserver

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	. "github.com/onsi/gomega"

	"github.com/peerproof/peerproof/fakes/orchestrator"
	"github.com/peerproof/peerproof/spec/execwire"
	"github.com/peerproof/peerproof/spec/jsonrpc"
)

const parseError = `{"id":-1,"error":{"code":-32600}}`

var methodsWithoutParams = []string{execwire.MethodEnvironmentStatus, execwire.MethodEnvironmentInfo}

var _ = rule("exec-server/protocol/ids-come-back-exactly", func(ctx context.Context, t *server) {
	c := t.Connect(ctx)
	for _, id := range []string{`0`, `-7`, `9007199254740993`, `9223372036854775807`, `-9223372036854775808`, `"7"`, `""`, `"é \"x\""`} {
		request := `{"id":` + id + `,"method":"process/terminate","params":{"processId":"barrier"}}`
		Expect(c.CallRaw(ctx, request)).To(haveEnvelope(`{"id":` + id + `,"result":{}}`))
	}
})

var _ = rule("exec-server/protocol/unknown-members-are-ignored", func(ctx context.Context, t *server) {
	c := t.Connect(ctx)
	params := edited(t.Shell("true"), "fromTheFuture", `{"a":[1]}`)

	Expect(c.CallRaw(ctx, fmt.Sprintf(`{"jsonrpc":"2.0","id":7,"fromTheFuture":1,"method":"process/start","params":%s}`, params))).To(succeed())
})

var _ = rule("exec-server/protocol/invalid-traceparent-is-ignored", func(ctx context.Context, t *server) {
	c := t.Connect(ctx)
	for _, traceparent := range []string{"junk", "00-" + strings.Repeat("0", 32) + "-" + strings.Repeat("0", 16) + "-01"} {
		Expect(c.Call(ctx, execwire.MethodStart, t.Shell("true"), orchestrator.WithTrace(jsonrpc.Trace{Parent: traceparent}))).To(succeed())
	}
})

var _ = rule("exec-server/protocol/empty-params-in-any-form", func(ctx context.Context, t *server) {
	c := t.Connect(ctx)
	for _, method := range methodsWithoutParams {
		for _, params := range []any{nil, json.RawMessage(`null`), json.RawMessage(`{}`)} {
			Expect(c.Call(ctx, method, params)).To(succeed())
		}
	}
})

var _ = rule("exec-server/protocol/unexpected-params-are-refused", func(ctx context.Context, t *server) {
	c := t.Connect(ctx)
	for _, method := range methodsWithoutParams {
		for _, params := range []string{`{"verbose":true}`, `[1]`, `"text"`} {
			Expect(c.Call(ctx, method, json.RawMessage(params))).To(beRefused(jsonrpc.CodeInvalidParams))
		}
	}
})

var _ = rule("exec-server/protocol/unknown-method", func(ctx context.Context, t *server) {
	c := t.Dial(ctx)
	Expect(c.Call(ctx, "no/such-method", struct{}{})).To(beRefused(jsonrpc.CodeMethodNotFound), "before the handshake")
	Expect(c.Handshake(ctx).Call(ctx, "no/such-method", struct{}{})).To(beRefused(jsonrpc.CodeMethodNotFound), "after the handshake")
})

var _ = rule("exec-server/protocol/bad-params", func(ctx context.Context, t *server) {
	c := t.Dial(ctx)
	Expect(c.Call(ctx, execwire.MethodInitialize, struct{}{})).To(beRefused(jsonrpc.CodeInvalidParams), "params with no clientName")
	c.Handshake(ctx)

	for _, request := range []struct {
		method   string
		params   any
		required []string
	}{
		{execwire.MethodStart, t.Shell("true"), []string{"processId", "argv", "cwd", "env", "tty"}},
		{execwire.MethodRead, execwire.ReadParams{ProcessID: "p"}, []string{"processId"}},
		{execwire.MethodWrite, execwire.WriteParams{ProcessID: "p", Data: []byte("x"), WriteID: "w"}, []string{"processId", "chunk", "writeId"}},
		{execwire.MethodSignal, execwire.SignalParams{ProcessID: "p", Signal: execwire.SignalInterrupt}, []string{"processId", "signal"}},
		{execwire.MethodTerminate, execwire.TerminateParams{ProcessID: "p"}, []string{"processId"}},
	} {
		for _, field := range request.required {
			Expect(c.Call(ctx, request.method, edited(request.params, field, ""))).To(beRefused(jsonrpc.CodeInvalidParams), "params with no %s", field)
			Expect(c.Call(ctx, request.method, edited(request.params, field, "7"))).To(beRefused(jsonrpc.CodeInvalidParams), "params with a number as %s", field)
		}
	}
})

var _ = rule("exec-server/protocol/params-are-checked-first", func(ctx context.Context, t *server) {
	Expect(t.Dial(ctx).Call(ctx, execwire.MethodRead, struct{}{})).To(beRefused(jsonrpc.CodeInvalidParams))
})

var _ = rule("exec-server/protocol/malformed-message-is-survived", func(ctx context.Context, t *server) {
	c := t.Connect(ctx)
	const rest = `"method":"environment/status"}`
	for _, message := range []string{
		`not JSON`, `{"id":1,"method":`, `7`, `[]`, `{}`,
		`{"id":null,` + rest, `{"id":1.5,` + rest, `{"id":9223372036854775808,` + rest, `{"id":1,"trace":"text",` + rest,
	} {
		Expect(c.CallRaw(ctx, message)).To(haveEnvelope(parseError))
	}
	Expect(c.Barrier(ctx)).To(succeed(), "the connection afterwards")
})

var _ = rule("exec-server/protocol/ambiguous-or-excessive-json-is-refused", func(ctx context.Context, t *server) {
	c := t.Connect(ctx)
	for _, member := range []string{
		`"processId":"other"`,
		`"deep":` + strings.Repeat("[", jsonrpc.MaxDepth+1) + strings.Repeat("]", jsonrpc.MaxDepth+1),
		`"many":[` + strings.Repeat("0,", jsonrpc.MaxValues) + `0]`,
	} {
		Expect(c.CallRaw(ctx, `{"id":1,"method":"process/terminate","params":{"processId":"barrier",`+member+`}}`)).To(haveEnvelope(parseError))
	}
})

var _ = rule("exec-server/protocol/stray-message-ends-the-connection", func(ctx context.Context, t *server) {
	Expect(t.Dial(ctx).CallRaw(ctx, `{"method":"initialized","params":{}}`)).To(endTheConnection(), "before initialize")
	for _, stray := range []string{`{"method":"no/such-notification","params":{}}`, `{"id":99,"result":{}}`, `{"id":99,"error":{"code":1,"message":"m"}}`} {
		Expect(t.Connect(ctx).CallRaw(ctx, stray)).To(endTheConnection())
	}
}, overWebSocket)

var _ = rule("exec-server/protocol/invalid-utf8-ends-the-connection", func(ctx context.Context, t *server) {
	Expect(t.Connect(ctx).CallRaw(ctx, paddedRequest(1, "\xff"))).To(endTheConnection())
})
