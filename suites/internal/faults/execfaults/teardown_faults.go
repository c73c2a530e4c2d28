package execfaults

import (
	"bufio"
	"os"
	"os/exec"
	"syscall"

	"github.com/peerproof/peerproof/internal/proc"
)

var teardownFaults = []fault{
	{"teardown/child-has-its-own-group", "starts children in its own group", onRequest(start, startInOurGroup)},
	{"teardown/terminate-kills-the-group", "kills only the child", onRequest(terminate, func(l *link, m *message) {
		for _, pid := range proc.Children(l.server.Process.Pid) {
			if child, err := os.FindProcess(pid); err == nil {
				_ = child.Kill()
			}
		}
		l.answer(m, `{"running":true}`)
	})},
	{"teardown/terminate-kills-the-group", "gives a tty's grandchild another group", losesTerminalGrandchild},
	{"teardown/shutdown-leaves-no-children", "gives a tty's grandchild another group", losesTerminalGrandchild},
	{"teardown/terminate-after-exit-kills-the-group", "does nothing after the exit", onRequest(terminate, answering(`{"running":false}`))},
	{"teardown/terminate-closes-despite-escapees", "waits for the end of the output", onNotification(closed, dropping)},
	{"teardown/blocked-write-does-not-block-terminate", "reads nothing while a write waits", hooks{waitsFor: func(m *message) bool { return m.is(write) }}},
	{"teardown/expired-session-is-killed", "keeps sessions for ever", withFlags("--session-lifetime=1h")},
	{"teardown/shutdown-leaves-no-children", "dies of SIGTERM at once", diesOf(syscall.SIGTERM)},
	{"teardown/shutdown-leaves-no-children", "exits at once at the end of stdin", hooks{disconnect: func(l *link) {
		if _, overStdio := l.client.(*lineEnd); overStdio {
			_ = l.server.Process.Kill()
		}
	}}},
	{"teardown/interrupt-leaves-no-children", "dies of SIGINT at once", diesOf(syscall.SIGINT)},
	{"teardown/shutdown-exits-zero", "exits with 1", hooks{exitStatus: 1}},
	{"teardown/child-dies-with-the-server", "leaves its children to a helper that outlives it", hooks{launch: func(server *exec.Cmd) {
		helper := exec.Command("setsid", server.Args...)
		server.Path, server.Args, server.Err = helper.Path, helper.Args, helper.Err
	}}},
}

var losesTerminalGrandchild = onRequest(start, when(`"tty":true`, replacing("; sh -c", "; setsid sh -c")))

func diesOf(fatal os.Signal) hooks {
	return hooks{signal: func(received os.Signal) os.Signal {
		if received == fatal {
			return os.Kill
		}
		return received
	}}
}

// startInOurGroup runs the script itself, and relays its first line.
func startInOurGroup(l *link, m *message) {
	child := exec.Command("/bin/sh", "-c", m.get("params.argv.2").Str)
	stdout, err := child.StdoutPipe()
	if err != nil || child.Start() != nil {
		l.refuse(m, internalError)
		return
	}
	l.answer(m, `{}`)
	line, _ := bufio.NewReader(stdout).ReadBytes('\n')
	l.tellClient(`{"method":%q,"params":{"processId":%q,"seq":1,"stream":"stdout","chunk":%q}}`, output, m.processID(), encoded(string(line)))
}
