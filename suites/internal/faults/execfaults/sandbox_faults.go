package execfaults

import (
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/peerproof/peerproof/spec/execwire"
)

const (
	entries   = "params.sandbox.permissions.file_system.entries"
	deniedLog = execwire.EventSandboxDenied
)

func onSandboxed(hook func(*link, *message)) hooks { return onRequest(start, when(`"sandbox"`, hook)) }

var sandboxFaults = []fault{
	{"protocol/sandbox-denies-writes", "ignores the sandbox", onRequest(start, removing("params.sandbox"))},
	{"protocol/sandbox-denies-writes", "never infers a denial", onNotification(exited, setting("params.sandboxDenied", "false"))},
	{"protocol/sandbox-denies-writes", "replaces the exit code", onNotification(exited, replacing(`"exitCode":23`, `"exitCode":1`))},
	{"protocol/sandbox-denies-writes", "says that there is no sandbox", onReply(start, setting("result.sandboxType", `"none"`))},
	{"protocol/sandbox-denies-every-change", "leaves the cwd writable", onSandboxed(func(_ *link, m *message) {
		m.set(entries+".-1", execwire.Tree(execwire.FileURI(m.get("params.cwd").Str), execwire.AccessWrite))
	})},
	{"protocol/sandbox-holds-on-a-terminal", "confines only what has pipes", onSandboxed(when(`"tty":true`, removing("params.sandbox")))},
	{"protocol/sandbox-allows-writable-trees", "compares paths as text", onSandboxed(when(`/open"`, func(_ *link, m *message) {
		m.set(entries+".-1", execwire.Tree(execwire.FileURI(m.get("params.cwd").Str+"/open2"), execwire.AccessWrite))
	}))},
	{"protocol/sandbox-allows-writable-trees", "knows no project roots", onSandboxed(removing("params.sandbox.workspaceRoots"))},
	{"protocol/sandbox-guards-modes-by-tree", "does not guard chmod", onSandboxed(removing("params.sandbox"))},
	{"protocol/sandbox-guards-modes-by-tree", "forbids chmod everywhere", onSandboxed(removing(entries + ".1"))},
	{"protocol/sandbox-limits-reads", "can always read everything", onSandboxed(replacing(`"minimal"`, `"root"`))},
	{"protocol/sandbox-is-never-weakened", "drops the entry that it cannot enforce", onSandboxed(removing(entries + ".2"))},
	{"protocol/sandbox-is-never-weakened", "ignores globs", onSandboxed(when("glob_pattern", removing(entries+".2")))},
	{"protocol/sandbox-restricts-the-network", "has no sandbox when no file is guarded", onSandboxed(when(`"unrestricted"`, removing("params.sandbox")))},
	{"protocol/sandbox-restricts-the-network", "leaves the network open", onSandboxed(setting("params.sandbox.permissions.network", `"enabled"`))},
	{"protocol/sandbox-restricts-the-network", "never has a network", onSandboxed(setting("params.sandbox.permissions.network", `"restricted"`))},
	{"protocol/enforced-proxy-is-the-only-way-out", "opens the network for the proxy's sake", onSandboxed(func(_ *link, m *message) {
		m.remove("params.enforceManagedNetwork")
		m.set("params.sandbox.permissions.network", "enabled")
	})},
	{"protocol/sandbox-keeps-the-basics", "loses the variables", onSandboxed(removing("params.env.GIVEN"))},
	{"protocol/sandbox-ends-with-its-request", "has confined itself", onRequest(start, func(l *link, m *message) {
		for _, sandbox := range l.values(start, "params.sandbox") {
			m.setRaw("params.sandbox", sandbox)
		}
	})},
	{"protocol/other-failures-are-not-denials", "calls every failure a denial", onNotification(exited, when(`"exitCode":1`, setting("params.sandboxDenied", "true")))},
	{"protocol/malformed-sandbox-is-refused", "runs without it", onRequest(start, when("unheard-of", removing("params.sandbox")))},
	{"protocol/missing-sandboxed-program-is-an-error", "starts only its helper", onSandboxed(setting("params.argv", `["/bin/sh","-c","exit 101"]`))},
	{"protocol/sandbox-path-may-end-in-a-slash", "crashes", onSandboxed(when(`/open/"`, hangingUp))},
	{"protocol/sandbox-holds-for-file-methods", "forgets it for fs/remove", onRequest(remove, removing("params.sandbox"))},
	{"protocol/sandbox-holds-for-file-methods", "checks only the name", onRequest(writeFile, when("/open/", removing("params.sandbox")))},
	{"protocol/sandbox-holds-for-file-methods", "writes nothing under it", onRequest(writeFile, when(`"sandbox"`, refusing(invalidRequest)))},
	{"protocol/sandbox-hides-files-from-methods", "forgets it for fs/getMetadata", onRequest(metadata, removing("params.sandbox"))},
	{"protocol/sandbox-hides-files-from-methods", "forgets it for fs/walk", onRequest(walk, removing("params.sandbox"))},
	{"protocol/sandbox-hides-files-from-methods", "forgets it for a batch", onRequest(execwire.MethodGetMetadataBatch, removing("params.sandbox"))},
	{"protocol/sandbox-hides-files-from-methods", "lists nothing under it", onRequest(execwire.MethodReadDirectory, refusing(invalidRequest))},
	{"teardown/terminate-reaches-into-the-sandbox", "signals only what ignores it", onRequest(terminate, answering(`{"running":true}`))},

	{"privacy/sandbox-denial-has-no-payload", "logs the output", logging(deniedLog, "output", output, "params.chunk")},
	{"privacy/sandbox-denial-has-no-payload", "logs the policy", logging(deniedLog, "policy", start, "params.sandbox")},
	{"privacy/stderr-shows-no-denial", "prints the policy", printing(start, "params.sandbox")},
	{"privacy/logs-have-no-body", "describes the denial", onLog(deniedLog, func(_ *relay, record plog.LogRecord) { record.Body().SetStr("denied") })},
	{"spans/denial-is-a-separate-event", "logs no denial", losingLogs(deniedLog)},
	{"spans/denial-is-a-separate-event", "marks the exit log too", onLog(exitLog, func(_ *relay, record plog.LogRecord) {
		record.Attributes().PutStr("reason", "inferred_denial")
	})},
}
