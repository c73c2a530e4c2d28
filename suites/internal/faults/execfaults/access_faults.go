package execfaults

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"

	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/peerproof/peerproof/internal/execrelay"
)

// onAuthorization may change what a client bears, given what it should.
func onAuthorization(edit func(given, right string) string) hooks {
	return hooks{http: func(_ http.ResponseWriter, r *http.Request) bool {
		token, _ := os.ReadFile(os.Args[slices.Index(os.Args, "--ws-token-file")+1])
		if edited := edit(r.Header.Get("Authorization"), "Bearer "+strings.TrimSpace(string(token))); edited != "" {
			r.Header.Set("Authorization", edited)
		}
		return false
	}}
}

// accepting lets in whoever passes a test.
func accepting(test func(given, right string) bool) hooks {
	return onAuthorization(func(given, right string) string {
		if test(given, right) {
			return right
		}
		return given
	})
}

func loggingWrongTokens() hooks {
	var wrong atomic.Value
	h := onAuthorization(func(given, right string) string {
		if given != right {
			wrong.Store(given)
		}
		return given
	})
	h.logs = onLog(exitLog, func(_ *relay, record plog.LogRecord) { record.Attributes().PutStr("refused", fmt.Sprint(wrong.Load())) }).logs
	return h
}

var authFaults = []fault{
	{"protocol/token-is-required", "checks only a token that is there", accepting(func(given, _ string) bool { return given == "" })},
	{"protocol/token-is-required", "accepts more after the token", accepting(strings.HasPrefix)},
	{"protocol/token-is-required", "ignores case", accepting(strings.EqualFold)},
	{"protocol/token-is-accepted", "wants the scheme in one case", onAuthorization(func(given, _ string) string { return strings.Replace(given, "bEARER", "Other", 1) })},
	{"protocol/readyz-needs-no-token", "guards every path", onPath("/readyz", http.StatusUnauthorized)},
	{"privacy/tokens-are-not-exported", "logs the tokens that it refuses", loggingWrongTokens()},
	{"privacy/stderr-shows-no-tokens", "prints each upgrade's headers", onAuthorization(func(given, _ string) string {
		fmt.Fprintln(os.Stderr, given)
		return given
	})},
}

func onPost(word string, hook func(http.Header, *message)) hooks {
	return hooks{remote: remoteHooks{posting: func(posted string, header http.Header, body *message) {
		if posted == word {
			hook(header, body)
		}
	}}}
}

// onFrame decides the fate of one kind of frame, from the server or to it.
func onFrame(fromServer bool, kind execrelay.Kind, hook func(*execrelay.Frame) fate) hooks {
	return hooks{remote: remoteHooks{frame: func(isFromServer bool, frame *execrelay.Frame) fate {
		if isFromServer == fromServer && frame.Kind == kind {
			return hook(frame)
		}
		return passed
	}}}
}

func always(outcome fate) func(*execrelay.Frame) fate {
	return func(*execrelay.Frame) fate { return outcome }
}

// trusting makes the registry's answer a yes, if it has the given status.
func trusting(given int) hooks {
	return hooks{remote: remoteHooks{answered: func(word string, status *int, body *message) {
		if word == "validate" && *status == given {
			*status, body.raw = http.StatusOK, []byte(`{"valid":true}`)
		}
	}}}
}

func takesNewestRegistration(event string) hooks {
	var newest atomic.Value
	h := onLog(event, func(_ *relay, record plog.LogRecord) {
		record.Attributes().PutStr("executor.registration_id", fmt.Sprint(newest.Load()))
	})
	h.remote.answered = func(word string, _ *int, body *message) {
		if word == "register" {
			newest.Store(body.get("executor_registration_id").Str)
		}
	}
	return h
}

var remoteFaults = []fault{
	{"protocol/remote-server-registers", "bears no key", onPost("register", func(header http.Header, _ *message) { header.Del("Authorization") })},
	{"protocol/remote-server-registers", "names the suite as Noise does", onPost("register", func(_ http.Header, body *message) { replacing("X25519+", "25519+")(nil, body) })},
	{"protocol/relay-carries-the-protocol", "hashes the handshake in another way", onFrame(true, execrelay.Handshake, func(frame *execrelay.Frame) fate {
		frame.Payload[len(frame.Payload)-1] ^= 1
		return passed
	})},
	{"protocol/relay-carries-the-protocol", "cannot split a reply", onFrame(true, execrelay.Data, func(frame *execrelay.Frame) fate {
		if len(frame.Payload) > execrelay.MaxRecordBytes {
			return fatal
		}
		return passed
	})},
	{"protocol/relay-clients-are-validated", "reads only the status", trusting(http.StatusOK)},
	{"protocol/relay-clients-are-validated", "lets a client in when the registry fails", trusting(http.StatusForbidden)},
	{"protocol/relay-clients-are-validated", "refuses only on valid false", hooks{remote: remoteHooks{answered: func(word string, _ *int, body *message) {
		if word == "validate" {
			defaulting("valid", "true")(nil, body)
		}
	}}}},
	{"protocol/relay-clients-are-validated", "bears no key", onPost("validate", func(header http.Header, _ *message) { header.Del("Authorization") })},
	{"protocol/relay-clients-are-validated", "leaves out the client's key", onPost("validate", func(_ http.Header, body *message) {
		body.set("harness_public_key.x25519_public_key", "")
	})},
	{"protocol/bad-handshake-resets-its-stream", "drops the whole relay", onFrame(true, execrelay.Reset, always(fatal))},
	{"protocol/altered-record-ends-its-stream", "drops the whole relay", onFrame(true, execrelay.Reset, always(fatal))},
	{"protocol/altered-record-ends-its-stream", "says nothing", onFrame(true, execrelay.Reset, always(lost))},
	{"protocol/relay-streams-are-connections", "ignores a reset", onFrame(false, execrelay.Reset, always(lost))},
	{"protocol/relay-streams-are-connections", "drops the whole relay", onFrame(false, execrelay.Reset, always(fatal))},
	{"protocol/lost-relay-is-dialled-again", "dials only once", hooks{remote: remoteHooks{upgrade: func(r *relay, status int) int {
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.once("upgrade") {
			return status
		}
		return http.StatusServiceUnavailable
	}}}},
	{"protocol/revoked-server-registers-again", "takes 409 for a passing failure", hooks{remote: remoteHooks{upgrade: func(_ *relay, status int) int {
		if status == http.StatusConflict {
			return http.StatusServiceUnavailable
		}
		return status
	}}}},
	{"teardown/remote-server-stops-with-stdin", "ignores the flag", hooks{launch: func(server *exec.Cmd) {
		server.Args = slices.DeleteFunc(server.Args, func(arg string) bool { return arg == "--exit-on-stdin-close" })
	}}},
	{"privacy/remote-credentials-are-not-exported", "logs what it tells the registry", loggingNotes(exitLog)},
	{"privacy/stderr-shows-no-remote-credentials", "prints the relay's URL", hooks{remote: remoteHooks{answered: func(_ string, _ *int, body *message) {
		fmt.Fprintln(os.Stderr, body.get("url"))
	}}}},
	{"spans/registration-is-fixed-at-launch", "gives exits the newest registration", takesNewestRegistration(exitLog)},
	{"spans/registration-is-fixed-at-launch", "gives decisions the newest registration", takesNewestRegistration(policyLog)},
	{"spans/relayed-spans-keep-their-names", "names them unknown", onSpan(terminate, func(_ *relay, span ptrace.Span) { span.SetName("unknown") })},
}
