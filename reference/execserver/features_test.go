//go:build unix

package execserver

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/jarcoal/httpmock"
	"go.uber.org/goleak"

	"github.com/peerproof/peerproof/fakes/orchestrator"
	"github.com/peerproof/peerproof/fakes/registry"
	"github.com/peerproof/peerproof/reference/execserver/internal/sandbox"
	"github.com/peerproof/peerproof/spec/execwire"
	"github.com/peerproof/peerproof/spec/jsonrpc"
)

func needSandbox(t *testing.T) {
	t.Helper()
	if err := sandbox.Available(); err != nil {
		t.Skip("no sandbox: ", err)
	}
}

func runToEnd(t *testing.T, conn *orchestrator.Conn, params execwire.StartParams) orchestrator.Notified {
	t.Helper()
	process, err := conn.Start(t.Context(), params)
	if err != nil {
		t.Fatal(err)
	}
	done, err := process.Wait(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return done
}

func TestAPolicyFromTheFutureRunsNothing(t *testing.T) {
	conn, mark := connectTo(t, New(Options{})), filepath.Join(t.TempDir(), "ran")
	confined, proxied := shellParams("p", "echo >"+mark), shellParams("p", "echo >"+mark)
	confined.Sandbox = &execwire.Sandbox{Permissions: execwire.Permissions{Type: "from the future"}}
	proxied.NetworkProxy = &execwire.NetworkProxy{Proxy: execwire.ProxyConfig{Enabled: true, Mode: "from the future"}}
	for _, params := range []execwire.StartParams{confined, proxied} {
		if _, err := conn.Start(t.Context(), params); !errors.As(err, new(*jsonrpc.Error)) {
			t.Error(err)
		}
	}
	if _, err := os.Stat(mark); err == nil {
		t.Error("the command ran")
	}
}

// The words come last, and a grandchild keeps the pipe open, so neither the first read
// nor the end of the output is a way to see them in time.
func TestADenialIsInferredFromAllOutputBeforeTheExit(t *testing.T) {
	needSandbox(t)
	conn := connectTo(t, New(Options{}))
	for i := range 10 {
		params := shellParams(fmt.Sprint(i), `sleep 3600 & printf '%60000s'; printf 'Permission '; printf x >&2; printf denied; exit 1`)
		params.Sandbox, params.TTY = execwire.ReadOnly(""), i%2 == 1
		if params.TTY {
			params.Argv[2] = strings.Replace(params.Argv[2], "printf x >&2;", "", 1)
		}
		process, err := conn.Start(t.Context(), params)
		if err != nil {
			t.Fatal(err)
		}
		got, err := process.Await(t.Context(), func(n orchestrator.Notified) bool { return len(n.Exits) > 0 })
		if err != nil || !*got.Exits[0].SandboxDenied {
			t.Fatalf("run %d was not called a denial: %v", i, err)
		}
	}
}

func TestASandboxedChildHasItsNameItsTerminalAndNoOtherDescriptor(t *testing.T) {
	needSandbox(t)
	params := shellParams("p", `echo $0 >/dev/stderr; for fd in 3 4 5; do test -e /dev/fd/$fd && echo $fd is open; done`)
	params.Sandbox, params.TTY, params.Arg0 = execwire.ReadOnly(""), true, new("renamed")
	if got := runToEnd(t, connectTo(t, New(Options{})), params).Output(); got != "renamed\r\n" {
		t.Errorf("%q", got)
	}
}

func TestModesOwnersAndTimesChangeOnlyInWritableTrees(t *testing.T) {
	needSandbox(t)
	conn, dir := connectTo(t, New(Options{})), t.TempDir()
	params := shellParams("stage", "mkdir open; echo text >outside; chmod 644 outside; touch -d @1000 outside; ln -s ../outside open/link")
	params.Cwd = execwire.FileURIOf(dir)
	runToEnd(t, conn, params)
	params.ProcessID, params.Sandbox = "confined", execwire.ReadOnly("", execwire.Tree(params.Cwd+"/open", execwire.AccessWrite))
	params.Argv[2] = `set -e; cd open
		touch new; chmod 751 "$PWD/new"; touch -d @2000 new; chown $(id -u) new; touch -h -d @3000 link
		cp -p ../outside copy; sed -i s/text/edited/ copy; tar cf - new | (mkdir unpacked; tar xpf - -C unpacked)
		for change in "chmod 600" touch "chown $(id -u)"; do for path in ../outside link /proc/self/fd/0; do
			! $change $path <../outside 2>/dev/null || echo "$change $path succeeded"
		done; done
		! touch - 1<../outside 2>/dev/null || echo "touching a descriptor succeeded"
		chmod 600 absent 2>/dev/null || stat -c '%n %a %Y' new unpacked/new link ../outside; cat copy`

	const want = "new 751 2000\nunpacked/new 751 2000\nlink 777 3000\n../outside 644 1000\nedited\n"
	if got := runToEnd(t, conn, params).Output(); got != want {
		t.Errorf("got:\n%s", got)
	}
}

func TestAConfinedFileMethodConfinesNoOther(t *testing.T) {
	needSandbox(t)
	conn, dir := connectTo(t, New(Options{ConcurrentRequests: 8})), t.TempDir()
	var calls []*orchestrator.Call
	for i := range 200 {
		params := execwire.WriteFileParams{PathParams: execwire.PathParams{Path: execwire.FileURIOf(fmt.Sprint(dir, "/", i))}}
		if i%2 == 1 {
			params.Sandbox = execwire.ReadOnly("")
		}
		calls = append(calls, conn.Send(execwire.MethodWriteFile, params))
	}
	for i, call := range calls {
		if err := call.Result(t.Context(), nil); (err != nil) != (i%2 == 1) {
			t.Fatalf("write %d: %v", i, err)
		}
	}
}

func TestHTTPGoesThroughTheGivenTransport(t *testing.T) {
	mock := httpmock.NewMockTransport()
	mock.RegisterResponder(http.MethodGet, "https://site.test/", httpmock.NewStringResponder(http.StatusOK, "body"))
	conn := connectTo(t, New(Options{HTTPTransport: mock}))
	// The id is free again as soon as its last delta has been seen.
	for range 20 {
		response, err := conn.HTTP(t.Context(), execwire.HTTPRequest{Method: http.MethodGet, URL: "https://site.test/", RequestID: "same", StreamResponse: true})
		if err != nil {
			t.Fatal(err)
		}
		if deltas, err := response.Deltas(t.Context(), nil); err != nil || len(deltas) != 2 || string(deltas[0].Data) != "body" {
			t.Fatalf("%+v, %v", deltas, err)
		}
	}
}

func TestTokenFlags(t *testing.T) {
	const mode = "capability-token"
	file := func(contents string) string {
		path := filepath.Join(t.TempDir(), "token")
		if err := os.WriteFile(path, []byte(contents), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	hex := fmt.Sprintf("%X", sha256.Sum256([]byte("made-up")))
	for _, good := range []authFlags{{mode, file("\ufeffmade-up\r\n"), ""}, {mode, "", hex}} {
		if digest, err := good.digest(); err != nil || *digest != *digestOf("made-up") {
			t.Errorf("%+v: %v", good, err)
		}
	}
	for _, bad := range []authFlags{
		{mode, "", ""}, {"", "", hex}, {"signed-bearer-token", "", hex}, {mode, file("x"), hex}, {mode, "", hex[2:]},
		{mode, file("\n"), ""}, {mode, file("a\nb"), ""}, {mode, file("") + ".absent", ""},
	} {
		if _, err := bad.digest(); err == nil {
			t.Errorf("%+v was accepted", bad)
		}
	}
}

func FuzzAuthorization(f *testing.F) {
	for _, value := range []string{"bEARER made-up", "Bearer  made-up ", "Bearer made-up x", "Basic made-up", "made-up"} {
		f.Add(value)
	}
	proper := regexp.MustCompile(`^[Bb][Ee][Aa][Rr][Ee][Rr] [ \t]*made-up[ \t]*$`)
	f.Fuzz(func(t *testing.T, value string) {
		if refusal := digestOf("made-up").refusal(http.Header{"Authorization": {value}}); (refusal == "") != proper.MatchString(value) {
			t.Fatalf("the refusal is %q", refusal)
		}
	})
}

func TestTheTokenOptionGuardsTheUpgrade(t *testing.T) {
	server := New(Options{Token: "made-up"})
	web := httptest.NewServer(server)
	defer web.Close()
	defer server.Close()
	for token, want := range map[string]string{"made-up": "<nil>", "other": "the WebSocket upgrade got HTTP status 401"} {
		conn, err := orchestrator.Dial(t.Context(), web.URL, orchestrator.Options{Header: http.Header{"Authorization": {"Bearer " + token}}})
		if err == nil {
			conn.Close()
		}
		if fmt.Sprint(err) != want {
			t.Errorf("%s: %v", token, err)
		}
	}
}

func TestListeningBeyondLoopbackNeedsATokenOrConsent(t *testing.T) {
	everywhere := netip.AddrPortFrom(netip.IPv4Unspecified(), 0)
	if _, err := new(commandLine).checkExposure(everywhere, nil); err == nil || !strings.Contains(err.Error(), "--allow-unauthenticated") {
		t.Errorf("with neither: %v", err)
	}
	if isOpen, err := new(commandLine).checkExposure(everywhere, digestOf("made-up")); isOpen || err != nil {
		t.Errorf("with a token: %v, %v", isOpen, err)
	}
	if isOpen, err := (&commandLine{allowOpen: true}).checkExposure(everywhere, nil); !isOpen || err != nil {
		t.Errorf("with consent: %v, %v", isOpen, err)
	}
}

func TestRemoteModeGivesUpOnlyOnWhatCannotBeMended(t *testing.T) {
	const answer = `{"environment_id":"e","security_profile":"noise_hybrid_ik_v1","executor_registration_id":"r","url":"ws://relay.test/"}`
	for want, test := range map[string]struct {
		registry string
		answers  httpmock.Responder
	}{
		"registry's URL is refused": {"http://registry.test", nil},
		"status 401":                {"https://registry.test", httpmock.NewStringResponder(503, "").Then(httpmock.NewStringResponder(401, ""))},
		"more than 1 MiB":           {"https://registry.test", httpmock.NewStringResponder(200, "{}"+strings.Repeat(" ", 1<<20-1))},
		"malformed":                 {"https://registry.test", httpmock.NewStringResponder(200, "{}"+strings.Repeat(" ", 1<<20-2))},
		"another environment":       {"https://registry.test", httpmock.NewStringResponder(200, strings.Replace(answer, `"e"`, `"x"`, 1))},
		"relay's URL is refused":    {"https://registry.test/", httpmock.NewStringResponder(200, answer)},
	} {
		mock := httpmock.NewMockTransport()
		mock.RegisterResponder(http.MethodPost, "https://registry.test/cloud/environment/e/register", test.answers)
		server := New(Options{HTTPTransport: mock})
		if err := server.ServeRemote(t.Context(), Remote{Registry: test.registry, EnvironmentID: "e"}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
		server.Close()
	}
}

func TestCloseLeavesNothingOfARelayAProxyOrAWatch(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	fake, err := registry.New(registry.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer fake.Close()
	server, ended := New(Options{}), make(chan error)
	go func() {
		ended <- server.ServeRemote(context.Background(), Remote{Registry: fake.URL(), EnvironmentID: fake.EnvironmentID()})
	}()
	executor, err := fake.Executor(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	stream, err := executor.Open(t.Context(), registry.Client{})
	if err != nil {
		t.Fatal(err)
	}
	conn, params := orchestrator.Over(stream, orchestrator.Options{}), shellParams("p", "read line")
	defer conn.Close()
	params.NetworkProxy = &execwire.NetworkProxy{Proxy: execwire.ProxyConfig{Enabled: true, Mode: "full"}}
	watch := execwire.WatchMissingParams{Missing: []execwire.FileURI{execwire.FileURIOf(t.TempDir() + "/absent")}}
	if err := errors.Join(
		conn.Initialize(t.Context()), conn.Send(execwire.MethodStart, params).Result(t.Context(), nil), conn.Send(execwire.MethodWatchMissing, watch).Result(t.Context(), nil),
	); err != nil {
		t.Fatal(err)
	}

	server.Close()
	if err := <-ended; err != nil {
		t.Error(err)
	}
}
