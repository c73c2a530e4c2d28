package execfaults

import (
	"bytes"
	"encoding/base64"
	"net/http"
	"os/exec"
	"slices"
	"strings"

	"github.com/peerproof/peerproof/spec/execwire"
	"github.com/peerproof/peerproof/spec/jsonrpc"
)

// Short names keep each fault on a line.
const (
	initialize = execwire.MethodInitialize
	start      = execwire.MethodStart
	read       = execwire.MethodRead
	write      = execwire.MethodWrite
	signalling = execwire.MethodSignal
	terminate  = execwire.MethodTerminate
	status     = execwire.MethodEnvironmentStatus
	output     = execwire.NotifyOutput
	exited     = execwire.NotifyExited
	closed     = execwire.NotifyClosed
)

const (
	invalidRequest = jsonrpc.CodeInvalidRequest
	invalidParams  = jsonrpc.CodeInvalidParams
	internalError  = jsonrpc.CodeInternal
)

func onRequest(method string, hook func(*link, *message)) hooks {
	return hooks{inbound: func(l *link, m *message) {
		if m.is(method) {
			hook(l, m)
		}
	}}
}

func onReply(method string, hook func(*link, *message)) hooks {
	return hooks{outbound: func(l *link, m *message) {
		if m.request != nil && m.request.is(method) {
			hook(l, m)
		}
	}}
}

func onNotification(method string, hook func(*link, *message)) hooks {
	return hooks{outbound: onRequest(method, hook).inbound}
}

// onError sees the errors with a code, whatever they answer.
func onError(code int64, hook func(*link, *message)) hooks {
	return hooks{outbound: func(l *link, m *message) {
		if m.get("error.code").Int() == code {
			hook(l, m)
		}
	}}
}

// forgiving turns the errors for a method into a result.
func forgiving(method, result string) hooks {
	return onReply(method, when(`"error"`, answering(result)))
}

func onPath(path string, status int) hooks {
	return hooks{http: func(w http.ResponseWriter, r *http.Request) bool {
		if strings.HasPrefix(r.URL.RequestURI(), path) {
			w.WriteHeader(status)
		}
		return strings.HasPrefix(r.URL.RequestURI(), path)
	}}
}

// when applies a hook only to the messages that hold some text.
func when(text string, hook func(*link, *message)) func(*link, *message) {
	return func(l *link, m *message) {
		if bytes.Contains(m.raw, []byte(text)) {
			hook(l, m)
		}
	}
}

func setting(path, json string) func(*link, *message) {
	return func(_ *link, m *message) { m.setRaw(path, json) }
}

// changing is setting, for a path that is already there.
func changing(path, json string) func(*link, *message) {
	return func(_ *link, m *message) {
		if m.get(path).Exists() {
			m.setRaw(path, json)
		}
	}
}

func defaulting(path, json string) func(*link, *message) {
	return func(_ *link, m *message) {
		if !m.get(path).Exists() {
			m.setRaw(path, json)
		}
	}
}

func removing(path string) func(*link, *message) {
	return func(_ *link, m *message) { m.remove(path) }
}

func replacing(old, replacement string) func(*link, *message) {
	return func(_ *link, m *message) { m.raw = bytes.ReplaceAll(m.raw, []byte(old), []byte(replacement)) }
}

func answering(result string) func(*link, *message) {
	return func(l *link, m *message) { l.answer(m, result) }
}

func refusing(code int) func(*link, *message) {
	return func(l *link, m *message) { l.refuse(m, code) }
}

func dropping(_ *link, m *message) { m.dropped = true }

func hangingUp(l *link, m *message) { l.hangUp(m) }

// prefixingScript runs some commands before the child's own script.
func prefixingScript(commands string) func(*link, *message) {
	return when(`"-c"`, func(_ *link, m *message) { m.set("params.argv.2", commands+m.get("params.argv.2").Str) })
}

func editingChunk(edit func([]byte) []byte) func(*link, *message) {
	return func(_ *link, m *message) {
		m.set("params.chunk", encoded(string(edit(decoded(m.get("params.chunk").Str)))))
	}
}

func encoded(data string) string { return base64.StdEncoding.EncodeToString([]byte(data)) }

func decoded(chunk string) []byte {
	data, _ := base64.StdEncoding.DecodeString(chunk)
	return data
}

func withFlags(flags ...string) hooks {
	return hooks{launch: func(server *exec.Cmd) { server.Args = slices.Concat(server.Args, flags) }}
}
