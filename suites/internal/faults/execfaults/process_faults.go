package execfaults

import (
	"bytes"
	"fmt"
	"os"
	"strings"
)

var startFaults = []fault{
	{"protocol/start-returns-the-process-id", "returns an id of its own", onReply(start, setting("result.processId", `"1"`))},
	{"protocol/start-returns-the-process-id", "claims a sandbox", onReply(start, setting("result.sandboxType", `"linuxSeccomp"`))},
	{"protocol/process-ids-are-opaque", "refuses an empty id", onRequest(start, when(`"processId":""`, refusing(invalidParams)))},
	{"protocol/duplicate-process-id", "lets both win", onError(invalidRequest, answering(`{"processId":""}`))},
	{"protocol/duplicate-process-id", "words the error its own way", onError(invalidRequest, refusing(invalidRequest))},
	{"protocol/process-ids-are-per-session", "has one table for all sessions", onRequest(start, func(l *link, m *message) {
		if !l.once(m.processID()) {
			l.refuse(m, invalidRequest)
		}
	})},
	{"protocol/closed-process-keeps-its-id", "forgets a process as it closes", onRequest(read, func(l *link, m *message) {
		if l.has(closed, m.processID()) {
			l.refuse(m, invalidRequest)
		}
	})},
	{"protocol/id-reusable-after-retention", "never forgets", withFlags("--process-retention=1h")},
	{"protocol/argv-is-literal", "drops empty arguments", onRequest(start, replacing(`"",`, ""))},
	{"protocol/arg0-replaces-the-name", "ignores arg0", onRequest(start, removing("params.arg0"))},
	{"protocol/bare-names-use-the-childs-path", "searches its own PATH", onRequest(start, func(_ *link, m *message) {
		m.set("params.env.PATH", os.Getenv("PATH"))
	})},
	{"protocol/cwd-is-a-file-uri", "does not decode escapes", onRequest(start, func(_ *link, m *message) {
		m.set("params.cwd", strings.ReplaceAll(m.get("params.cwd").Str, "%", "%25"))
	})},
	{"protocol/cwd-in-another-form-is-refused", "ignores the host", onRequest(start, replacing("elsewhere.invalid", ""))},
	{"protocol/empty-argv-is-refused", "runs a shell instead", onRequest(start, defaulting("params.argv.0", `"/bin/sh"`))},
	{"protocol/spawn-failure-reaches-caller", "gives no message", onError(internalError, setting("error.message", `""`))},
	{"protocol/spawn-failure-reaches-caller", "keeps the id", onRequest(start, func(l *link, m *message) {
		if !l.once(m.processID()) {
			l.refuse(m, invalidRequest)
		}
	})},
	{"protocol/unstartable-process-is-an-error", "falls back to /", onRequest(start, replacing("/no/such/folder", "/"))},
	{"protocol/spawn-failure-names-its-kind", "sends no data", onError(internalError, removing("error.data"))},
}

var outputFaults = []fault{
	{"protocol/streams-stay-apart", "merges them", onNotification(output, setting("params.stream", `"stdout"`))},
	{"protocol/bytes-pass-unchanged", "decodes output as UTF-8", onNotification(output, editingChunk(func(data []byte) []byte {
		return bytes.ToValidUTF8(data, []byte("\ufffd"))
	}))},
	{"protocol/exit-is-notified", "keeps the code in a signed byte", onNotification(exited, replacing(`"exitCode":255`, `"exitCode":-1`))},
	{"protocol/exit-is-notified", "infers a denial with no sandbox", onNotification(exited, setting("params.sandboxDenied", "true"))},
	{"protocol/closed-follows-all-output", "stops reading at the exit", onNotification(output, func(l *link, m *message) {
		m.dropped = l.has(exited, m.processID()) && m.get("params.chunk").Str == encoded("late\n")
	})},
	{"protocol/closed-follows-all-output", "skips a number", onNotification(closed, func(l *link, m *message) {
		if l.has(output, m.processID()) {
			m.set("params.seq", m.get("params.seq").Int()+1)
		}
	})},
	{"protocol/slow-reader-loses-nothing", "loses some of the stalled connection's output", onNotification(output, func(l *link, m *message) {
		if m.get("params.seq").Int() == 100 && m.processID() == l.values(start, "params.processId")[1] {
			m.set("params.chunk", "")
		}
	})},
}

var readFaults = []fault{
	{"protocol/read-of-unknown-process", "returns an empty result", onError(invalidRequest, answering(`{"chunks":[]}`))},
	{"protocol/read-reports-the-state", "gives exit code 0 while running", onReply(read, replacing(`"exitCode":null`, `"exitCode":0`))},
	{"protocol/read-consumes-nothing", "returns each chunk once", onReply(read, func(l *link, m *message) {
		if !l.once(read) {
			m.setRaw("result.chunks", "[]")
		}
	})},
	{"protocol/read-continues-after-seq", "includes afterSeq itself", onRequest(read, func(_ *link, m *message) {
		m.set("params.afterSeq", max(m.get("params.afterSeq").Int()-1, 0))
	})},
	{"protocol/read-honours-max-bytes", "ignores maxBytes", onRequest(read, removing("params.maxBytes"))},
	{"protocol/read-honours-max-bytes", "skips what it left out", onReply(read, setting("result.nextSeq", "6"))},
	{"protocol/read-waits-for-output", "waits the whole time", onReply(read, dropping)},
	{"protocol/read-waits-for-output", "ignores waitMs", onRequest(read, answering(`{"chunks":[],"nextSeq":1,"exited":false,"closed":false}`))},
	{"protocol/read-wait-ends-with-the-process", "waits only for output", onReply(read, when(`"chunks":[]`, dropping))},
	{"protocol/read-wait-times-out", "waits for ever", onRequest(read, setting("params.waitMs", "3600000"))},
	{"protocol/read-wait-times-out", "takes the end of the wait for a failure", onReply(read, refusing(internalError))},
	{"protocol/newest-output-is-retained", "keeps much less", onReply(read, func(_ *link, m *message) {
		if chunks := m.get("result.chunks").Array(); len(chunks) > 0 {
			m.setRaw("result.chunks", "["+chunks[len(chunks)-1].Raw+"]")
		}
	})},
	{"protocol/retention-is-bounded", "keeps everything", onReply(read, func(l *link, m *message) {
		if l.once(read) {
			m.setRaw("result.chunks", "["+strings.Join(l.values(output, "params"), ",")+"]")
		}
	})},
}

var controlFaults = []fault{
	{"protocol/stdin-is-empty-by-default", "always pipes stdin", onRequest(start, setting("params.pipeStdin", "true"))},
	{"protocol/write-reports-its-status", "accepts every write", onReply(write, setting("result.status", `"accepted"`))},
	{"protocol/write-after-exit-is-no-error", "reports a broken pipe", onRequest(write, refusing(internalError))},
	{"protocol/empty-write-id-is-refused", "makes one up", onRequest(write, replacing(`"writeId":""`, `"writeId":"own"`))},
	{"protocol/repeated-write-id-writes-once", "ignores write ids", onRequest(write, func(_ *link, m *message) {
		m.set("params.writeId", m.get("id").Raw)
	})},
	{"protocol/repeated-write-id-writes-once", "shares write ids between processes", onRequest(write, func(l *link, m *message) {
		if !l.once(m.get("params.writeId").Str) {
			l.answer(m, `{"status":"accepted"}`)
		}
	})},
	{"protocol/interrupt-sends-sigint", "kills instead", hooks{
		inbound: onRequest(signalling, setting("method", `"`+terminate+`"`)).inbound, outbound: replacing(`"exitCode":137`, `"exitCode":130`),
	}},
	{"protocol/only-interrupt-is-a-signal", "treats any name as interrupt", onRequest(signalling, setting("params.signal", `"interrupt"`))},
	{"protocol/unknown-process-is-no-error", "refuses to terminate it", onRequest(terminate, refusing(invalidRequest))},
	{"protocol/terminate-kills-at-once", "uses a signal that can be caught", onRequest(terminate, func(l *link, m *message) {
		l.upstream.write(&message{raw: fmt.Appendf(nil, `{"id":"own","method":%q,"params":{"processId":%q,"signal":"interrupt"}}`, signalling, m.processID())})
		l.answer(m, `{"running":true}`)
	})},
	{"protocol/terminate-after-exit", "says running for any known id", onReply(terminate, setting("result.running", "true"))},
	{"protocol/tty-is-a-terminal", "uses pipes", onRequest(start, setting("params.tty", "false"))},
	{"protocol/tty-is-a-terminal", "has another size", onRequest(start, prefixingScript("stty rows 50; "))},
	{"protocol/tty-has-a-line-discipline", "does not echo", onRequest(start, prefixingScript("stty -echo; "))},
	{"protocol/tty-signal-exit-code", "reports 1", onNotification(exited, setting("params.exitCode", "1"))},
}

var environmentFaults = []fault{
	{"protocol/env-is-the-whole-environment", "inherits by default", onRequest(start,
		defaulting("params.envPolicy", `{"inherit":"core","ignoreDefaultExcludes":false,"exclude":[],"set":{},"includeOnly":[]}`))},
	{"protocol/env-policy-inherits", "takes core for all", onRequest(start, replacing(`"core"`, `"all"`))},
	{"protocol/env-policy-hides-secrets", "has no default excludes", onRequest(start, changing("params.envPolicy.ignoreDefaultExcludes", "true"))},
	{"protocol/env-policy-applies-in-order", "excludes after set", onRequest(start, removing("params.envPolicy.set.IN_DROP2"))},
	{"protocol/incomplete-env-policy-is-refused", "has a default for includeOnly", onRequest(start, defaulting("params.envPolicy.includeOnly", "[]"))},
	{"protocol/server-variables-are-removed", "passes one on", onRequest(start, prefixingScript("OPENAI_IDENTITY_TOKEN_FILE=/no/such/file; "))},
	{"protocol/metadata-reaches-the-environment", "ignores metadata", onRequest(start, removing("params.metadata"))},
	{"protocol/thread-id-is-a-uuid", "accepts any text", onRequest(start, removing("params.metadata.threadId"))},
}
