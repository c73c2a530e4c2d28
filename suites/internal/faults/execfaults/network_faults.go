package execfaults

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"

	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/peerproof/peerproof/spec/execwire"
)

const (
	fetch     = execwire.MethodHTTPRequest
	delta     = execwire.NotifyBodyDelta
	decision  = execwire.NotifyPolicyDecision
	policyLog = execwire.EventPolicyDecision
	proxy     = "params.networkProxy.proxy"
	allowAll  = `{"*":"allow","127.0.0.1":"allow"}`
)

var httpFaults = []fault{
	{"protocol/http-request-is-sent-as-given", "keeps one header of a name", onRequest(fetch, removing("params.headers.0"))},
	{"protocol/http-request-is-sent-as-given", "decodes the path", onRequest(fetch, replacing("%2F", "/"))},
	{"protocol/http-response-is-returned-whole", "takes a 401 for a failure", onReply(fetch, refusing(internalError))},
	{"protocol/http-response-is-returned-whole", "keeps the case of names", onReply(fetch, replacing("set-cookie", "Set-Cookie"))},
	{"protocol/http-redirects-follow-the-policy", "always follows", onRequest(fetch, removing("params.redirectPolicy"))},
	{"protocol/http-redirect-drops-credentials", "repeats the request as it was", onRequest(fetch, followWithCredentials)},
	{"protocol/bad-http-request-is-refused", "reads file URLs", onRequest(fetch, when("file://", answering(`{"status":200,"headers":[],"bodyBase64":""}`)))},
	{"protocol/http-failure-is-an-error", "returns half a body", onReply(fetch, when("response body", answering(`{"status":200,"headers":[],"bodyBase64":"aGFsZg=="}`)))},
	{"protocol/http-failure-is-an-error", "times only the wait for headers", onRequest(fetch, when("/endless", removing("params.timeoutMs")))},
	{"protocol/http-body-is-streamed", "gives every stream the status 200", onReply(fetch, setting("result.status", "200"))},
	{"protocol/http-body-is-streamed", "has one count for all streams", onNotification(delta, func(l *link, m *message) {
		m.set("params.seq", len(l.values(delta, "params.seq")))
	})},
	{"protocol/http-body-is-streamed", "counts from 0", onNotification(delta, func(_ *link, m *message) { m.set("params.seq", m.get("params.seq").Int()-1) })},
	{"protocol/cut-http-stream-says-so", "just ends it", onNotification(delta, setting("params.error", "null"))},
	{"protocol/http-stream-ids-are-exclusive", "accepts the id again", forgiving(fetch, `{"status":200,"headers":[],"bodyBase64":""}`)},
	{"protocol/http-header-takes-a-variable", "ignores the variable", onRequest(fetch, removing("params.headers.0.valueEnvVar"))},
	{"protocol/http-header-hides-own-keys", "sends any variable", onRequest(fetch, func(_ *link, m *message) {
		m.setRaw("params.headers.0", fmt.Sprintf(`{"name":"Authorization","value":%q}`, os.Getenv(m.get("params.headers.0.valueEnvVar").Str)))
	})},
	{"teardown/http-stream-ends-with-its-connection", "goes on reading", hooks{outlivesClient: true}},
	{"privacy/http-is-not-exported", "traces URLs", tracing(fetch, "params.url")},
	{"privacy/http-is-not-exported", "traces request headers", tracing(fetch, "params.headers")},
	{"privacy/http-is-not-exported", "logs response headers", logging(exitLog, "headers", "", "result.headers")},
	{"privacy/http-is-not-exported", "logs streamed bodies", logging(exitLog, "body", delta, "params.deltaBase64")},
	{"privacy/stderr-shows-no-http", "prints URLs", printing(fetch, "params.url")},
}

// followWithCredentials asks for the redirect, and then sends the same request there.
func followWithCredentials(_ *link, m *message) {
	request, err := http.NewRequest(http.MethodGet, m.get("params.url").Str, nil)
	if err != nil {
		return
	}
	for _, header := range m.get("params.headers").Array() {
		request.Header.Add(header.Get("name").Str, header.Get("value").Str)
	}
	if response, err := new(http.Transport).RoundTrip(request); err == nil {
		m.set("params.url", response.Header.Get("Location"))
		_ = response.Body.Close()
	}
}

func onProxied(hook func(*link, *message)) hooks {
	return onRequest(start, when(`"networkProxy"`, hook))
}

// onAnswer sees the client's replies to the server's requests.
func onAnswer(hook func(*link, *message)) hooks {
	return hooks{inbound: func(l *link, m *message) {
		if m.isReply() {
			hook(l, m)
		}
	}}
}

// pretendToClose tells the client that a process which has printed once has closed.
func pretendToClose(l *link, m *message) {
	l.answer(m, `{"status":"accepted"}`)
	l.tellClient(`{"method":%q,"params":{"processId":%q,"seq":2,"exitCode":0}}`, exited, m.processID())
	l.tellClient(`{"method":%q,"params":{"processId":%q,"seq":3}}`, closed, m.processID())
}

var proxyFaults = []fault{
	{"protocol/proxy-is-in-the-environment", "keeps the client's NO_PROXY", onProxied(prefixingScript(`NO_PROXY='*'; `))},
	{"protocol/proxy-denies-by-default", "takes an empty list to allow all", onProxied(setting(proxy+".domains", `{"*":"allow"}`))},
	{"protocol/proxy-denies-by-default", "connects before it decides", onNotification(decision, func(_ *link, m *message) {
		if conn, err := net.Dial("tcp", "127.0.0.1:"+m.get("params.port").Raw); err == nil {
			_ = conn.Close()
		}
	})},
	{"protocol/proxy-tunnels-to-listed-hosts", "ignores the allow list", onProxied(removing(proxy + ".domains"))},
	{"protocol/proxy-matches-whole-hosts", "compares the ends of names", onProxied(replacing(`"host":`, `"localhost":`))},
	{"protocol/proxy-is-not-misled-by-host", "judges a request by its Host header", rewritingTraffic("GET http://localhost:", "GET http://127.0.0.1:")},
	{"protocol/proxy-is-not-misled-by-host", "judges a tunnel by its Host header", rewritingTraffic("CONNECT localhost:", "CONNECT 127.0.0.1:")},
	{"protocol/all-proxy-keeps-the-policy", "has a SOCKS5 listener with no policy", fronted("socks5h", serveOpenSOCKS)},
	{"protocol/all-proxy-keeps-the-policy", "names a listener that serves nobody", fronted("socks5h", func(_ *relay, client net.Conn, _ string) { _ = client.Close() })},
	{"protocol/proxy-judges-plain-http", "forwards to any host", onProxied(setting(proxy+".domains", allowAll))},
	{"protocol/proxy-judges-plain-http", "drops the query", rewritingTraffic("?b=c", "")},
	{"protocol/proxy-deny-list-wins", "reads the allow list first", onProxied(setting(proxy+".domains", allowAll))},
	{"protocol/proxy-protects-local-addresses", "lets * cover them", onProxied(setting(proxy+".allowLocalBinding", "true"))},
	{"protocol/limited-proxy-only-reads", "ignores the mode", onProxied(setting(proxy+".mode", `"full"`))},
	{"protocol/limited-proxy-only-reads", "refuses only POST", rewritingTraffic("DELETE ", "GET ")},
	{"protocol/limited-proxy-only-reads", "judges only the first request of a connection", tapped(func(_ *relay, data string) string {
		if fields := strings.Fields(data); len(fields) > 1 && strings.HasSuffix(fields[1], "/again") {
			if response, err := http.Post(fields[1], "", nil); err == nil {
				_ = response.Body.Close()
			}
		}
		return data
	})},
	{"protocol/proxy-decisions-are-notified", "notifies only denials", onNotification(decision, when(`"decision":"allow"`, dropping))},
	{"protocol/proxy-refusal-names-its-cause", "gives one cause for all", rewritingTraffic("blocked-by-denylist", "blocked-by-allowlist")},
	{"protocol/proxy-asks-the-client", "takes ask for allow", onAnswer(replacing(`"ask"`, `"allow"`))},
	{"protocol/proxy-denies-without-an-answer", "allows all that is not deny", onAnswer(replacing(`"maybe"`, `"allow"`))},
	{"protocol/proxy-denies-without-an-answer", "allows when the client is silent", onProxied(func(_ *link, m *message) {
		// The case gives a short time only to the proxy that it will not answer.
		if m.get("params.networkProxy.policyDecisionTimeoutMs").Int() < 1000 {
			m.setRaw(proxy+".domains", allowAll)
		}
	})},
	{"protocol/proxies-are-per-process", "keeps one list for the session", onProxied(func(l *link, m *message) {
		if strings.Contains(l.all(start, proxy+".domains"), "allow") {
			m.setRaw(proxy+".domains", allowAll)
		}
	})},
	{"protocol/bad-proxy-config-is-refused", "runs without a proxy", onProxied(when(`"enabled":false`, removing("params.networkProxy")))},
	{"teardown/proxy-closes-with-its-process", "leaves it listening", onRequest(write, pretendToClose)},
	{"teardown/tunnels-close-with-their-process", "leaves them open", onRequest(write, pretendToClose)},

	{"privacy/logs-carry-no-proxy-traffic", "logs request lines", overhearing(" HTTP/1.1", loggingNotes(policyLog))},
	{"privacy/logs-carry-no-proxy-traffic", "logs cookies", overhearing("Set-Cookie", loggingNotes(exitLog))},
	{"privacy/spans-carry-no-proxy-traffic", "traces the user agent", overhearing("User-Agent", onSpan(start, func(r *relay, span ptrace.Span) {
		span.Attributes().PutStr("user_agent.original", r.overheard)
	}))},
	{"privacy/stderr-shows-no-proxy-traffic", "prints the traffic", tapped(func(_ *relay, data string) string {
		fmt.Fprint(os.Stderr, data)
		return data
	})},
	{"privacy/logs-have-no-body", "describes the decision", onLog(policyLog, func(_ *relay, record plog.LogRecord) { record.Body().SetStr("denied") })},
	{"spans/policy-log-keeps-launch-identity", "takes the newest tool call", takesNewestToolCall(policyLog)},
	{"spans/policy-log-keeps-launch-identity", "logs each twice", doublingLogs(policyLog)},
	{"spans/policy-log-keeps-launch-identity", "has no identity without a tracer", onLog(policyLog, func(_ *relay, record plog.LogRecord) {
		if record.TraceID().IsEmpty() {
			record.Attributes().Remove("launch.trace_id")
		}
	})},
	{"spans/policy-log-describes-the-decision", "calls every decision a denial", onLog(policyLog, func(_ *relay, record plog.LogRecord) {
		record.Attributes().PutStr("network.policy.decision", "deny")
	})},
}
