package execfaults

import (
	"fmt"
	"net/http"
	"os/exec"

	"github.com/google/uuid"
)

var transportFaults = []fault{
	{"protocol/readyz-answers", "has no /readyz", onPath("/readyz", http.StatusNotFound)},
	{"protocol/plain-http-is-refused", "answers any path with 200", onPath("/no", http.StatusOK)},
	{"protocol/browser-origin-is-refused", "accepts its own origin", hooks{http: func(_ http.ResponseWriter, r *http.Request) bool {
		if r.Header.Get("Origin") == "http://"+r.Host {
			r.Header.Del("Origin")
		}
		return false
	}}},
	{"protocol/upgrade-allows-a-query", "takes the query for a part of the path", onPath("/?", http.StatusNotFound)},
	{"protocol/binary-and-fragmented-messages", "hangs up on a binary message", hooks{inbound: func(l *link, m *message) {
		if m.binary {
			l.hangUp(m)
		}
	}}},
	{"protocol/server-sends-text", "sends output as binary", onNotification(output, func(_ *link, m *message) { m.binary = true })},
	{"protocol/pings-are-answered", "never sends a pong", hooks{swallowsClientPings: true}},
	{"protocol/idle-clients-are-pinged", "never pings", hooks{swallowsServerPings: true}},
	{"protocol/stdio-is-one-message-per-line", "prints a banner", hooks{launch: func(*exec.Cmd) { fmt.Println("listening on stdio") }}},
	{"protocol/stdio-is-one-message-per-line", "ends a line at U+2028", hooks{inbound: replacing("\u2028", "\n")}},
	{"protocol/large-messages-pass", "hangs up past 10 MiB", hooks{inbound: func(l *link, m *message) {
		if len(m.raw) > 10<<20 {
			l.hangUp(m)
		}
	}}},
	{"protocol/oversize-message-ends-the-connection", "has no size limit", hooks{inbound: removing("params.padding")}},
}

var envelopeFaults = []fault{
	{"protocol/ids-come-back-exactly", "keeps ids as doubles", hooks{outbound: replacing("9007199254740993", "9007199254740992")}},
	{"protocol/unknown-members-are-ignored", "refuses unknown members", hooks{inbound: when("fromTheFuture", refusing(invalidParams))}},
	{"protocol/invalid-traceparent-is-ignored", "refuses a bad traceparent", hooks{inbound: when("junk", refusing(invalidRequest))}},
	{"protocol/empty-params-in-any-form", "refuses null params", hooks{inbound: when(`"params":null`, refusing(invalidParams))}},
	{"protocol/unexpected-params-are-refused", "ignores the params", onRequest(status, removing("params"))},
	{"protocol/unknown-method", "uses -32600", onError(-32601, refusing(invalidRequest))},
	{"protocol/bad-params", "has a default for tty", onRequest(start, defaulting("params.tty", "false"))},
	{"protocol/params-are-checked-first", "checks the handshake first", onRequest(read, defaulting("params.processId", `""`))},
	{"protocol/malformed-message-is-survived", "hangs up on bad JSON", onError(invalidRequest, hangingUp)},
	{"protocol/malformed-message-is-survived", "uses -32700", onError(invalidRequest, setting("error.code", "-32700"))},
	{"protocol/ambiguous-or-excessive-json-is-refused", "has no depth limit", hooks{inbound: removing("params.deep")}},
	{"protocol/stray-message-ends-the-connection", "ignores stray replies", hooks{inbound: when(`"result"`, dropping)}},
	{"protocol/invalid-utf8-ends-the-connection", "repairs the text", hooks{inbound: replacing("\xff", "\ufffd")}},
}

var orderingFaults = []fault{
	{"protocol/pipelined-requests-run-in-order", "swaps two writes", onRequest(write, func(l *link, m *message) {
		switch len(l.values(write, "id")) {
		case 1:
			l.notes["held"], m.dropped = string(m.raw), true
		case 3:
			l.upstream.write(&message{raw: []byte(l.notes["held"])})
		}
	})},
	{"protocol/replies-keep-request-order", "lets a start pass a read that waits", hooks{outbound: func(l *link, m *message) {
		switch {
		case m.request != nil && m.request.get("params.waitMs").Int() > 0:
			l.notes["held"], m.dropped = string(m.raw), true
		case l.notes["held"] != "" && m.get("result.processId").Exists():
			m.dropped = true
			l.tellClient("%s", m.raw)
			l.tellClient("%s", l.notes["held"])
		}
	}}},
	{"protocol/notifications-flow-during-a-long-poll", "is silent while a read waits", onNotification(output, func(l *link, m *message) {
		m.dropped = l.hasPending(read)
	})},
	{"protocol/concurrent-requests-pass-a-long-poll", "ignores the flag", withFlags("--concurrent-requests=1")},
	{"protocol/concurrent-starts-share-no-id", "lets every start win", onError(invalidRequest, answering(`{"processId":""}`))},
	{"protocol/control-requests-have-their-own-slots", "has one set of slots", onRequest(status, func(l *link, m *message) {
		m.dropped = l.hasPending(read)
	})},
}

var sessionFaults = []fault{
	{"protocol/handshake-comes-first", "does not guard process/write", onRequest(write, answering(`{"status":"unknownProcess"}`))},
	{"protocol/handshake-comes-first", "does not wait for initialized", onRequest(initialize, func(l *link, m *message) {
		m.dropped = true
		l.upstream.write(m)
		l.upstream.write(&message{raw: []byte(`{"method":"initialized"}`)})
	})},
	{"protocol/session-id-is-uuid", "numbers its sessions", onReply(initialize, setting("result.sessionId", `"session-1"`))},
	{"protocol/session-id-is-uuid", "seeds its ids the same at each start", onReply(initialize, func(l *link, m *message) {
		m.set("result.sessionId", uuid.NewSHA1(uuid.Nil, []byte(l.all(initialize, "id"))).String())
	})},
	{"protocol/client-name-may-be-empty", "wants a name", onRequest(initialize, when(`"clientName":""`, refusing(invalidParams)))},
	{"protocol/initialize-only-once", "accepts it twice", onError(invalidRequest, answering(`{"sessionId":"again"}`))},
	{"protocol/repeated-initialized-is-harmless", "hangs up on the second", onRequest("initialized", func(l *link, m *message) {
		if !l.once("initialized") {
			l.hangUp(m)
		}
	})},
	{"protocol/failed-initialize-can-be-retried", "counts the failed attempt", onRequest(initialize, func(l *link, m *message) {
		if !l.once(initialize) {
			l.refuse(m, invalidRequest)
		}
	})},
	{"protocol/unknown-session-is-refused", "starts a new session instead", onRequest(initialize, removing("params.resumeSessionId"))},
	{"protocol/state-errors-use-the-known-wording", "words one its own way", hooks{outbound: replacing("unknown process id", "no such process")}},
	{"protocol/resume-while-attached", "uses -32600", onError(-32010, setting("error.code", "-32600"))},
	{"protocol/resume-keeps-the-session", "renames the session", onReply(initialize, func(_ *link, m *message) {
		if m.request.get("params.resumeSessionId").Str != "" && m.get("result").Exists() {
			m.set("result.sessionId", uuid.NewString())
		}
	})},
	{"protocol/resume-continues-the-sequence", "replays old output", onRequest(write, func(l *link, _ *message) {
		l.tellClient(`{"method":%q,"params":%s}`, output, l.values(output, "params")[0])
	})},
	{"protocol/resume-continues-the-sequence", "counts from 1 again", onNotification(output, setting("params.seq", "1"))},
	{"protocol/evicted-read-gets-nothing", "answers the read as it detaches", hooks{disconnect: func(l *link) {
		for _, request := range l.requests {
			l.answer(request, `{"chunks":[],"nextSeq":1,"exited":false,"closed":false}`)
		}
	}}},
	{"protocol/output-survives-disconnect", "loses the oldest chunk", onReply(read, removing("result.chunks.0"))},
	{"protocol/output-survives-disconnect", "forgets the exit code", onReply(read, setting("result.exitCode", "null"))},
	{"protocol/status-is-ready", "says ok", onReply(status, setting("result.status", `"ok"`))},
	{"protocol/info-names-the-shell", "names no shell", onReply("environment/info", removing("result.shell"))},
	{"protocol/info-names-the-shell", "contradicts initialize", onReply("environment/info", setting("result.shell.name", `"other"`))},
}
