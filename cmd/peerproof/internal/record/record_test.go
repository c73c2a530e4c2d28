//go:build linux

package record_test

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/sjson"

	"github.com/peerproof/peerproof/cmd/peerproof/internal/record"
	"github.com/peerproof/peerproof/fakes/appserver"
	"github.com/peerproof/peerproof/fakes/script"
)

// talk is a client. Its ids, folder and key differ between a recording and a replay.
type talk struct {
	id      func(int) any
	cwd     string
	key     string
	success bool
}

var (
	first  = talk{id: func(n int) any { return n }, cwd: "/srv/alice/first", key: "made-up", success: true}
	second = talk{id: func(n int) any { return fmt.Sprint("id-", n) }, cwd: "/other", key: "another", success: true}
)

// turn returns what the server sent, up to the end of the turn or of its output.
func (c talk) turn(stdin io.Writer, stdout io.Reader) (seen []script.JSON) {
	lines := bufio.NewScanner(stdout)
	send := func(format string, values ...any) { fmt.Fprintln(stdin, script.JSONf(format, values...)) }
	until := func(pattern script.JSON) script.JSON {
		for lines.Scan() {
			timeless, _ := sjson.Delete(lines.Text(), "emittedAtMs")
			message := script.JSON(timeless)
			if seen = append(seen, message); message.Fits(`{"method":"item/tool/call"}`) {
				send(`{"id":%v,"result":{"success":%v,"contentItems":[]}}`, message.Get("id"), c.success)
			} else if message.Fits(pattern) {
				return message
			}
		}
		return ""
	}
	call := func(n int, method string, params script.JSON) script.JSON {
		send(`{"id":%v,"method":%v,"params":%v}`, c.id(n), method, params)
		return until(script.JSONf(`{"id":%v,"method":null}`, c.id(n)))
	}
	call(1, "initialize", `{"clientInfo":{"name":"test","version":"1"}}`)
	call(2, "account/login/start", script.JSONf(`{"type":"apiKey","apiKey":%v}`, c.key))
	call(3, "no/such/method", `{}`)
	thread := call(4, "thread/start", script.JSONf(`{"cwd":%v}`, c.cwd)).Get("result.thread.id")
	call(5, "turn/start", script.JSONf(`{"threadId":%v,"input":[]}`, thread))
	until(`{"method":"turn/completed"}`)
	return seen
}

// session is a recorder that is running.
type session struct {
	stdin  *os.File
	stdout *os.File
	wait   func() (int, error)
}

func begin(t *testing.T, options record.Options) session {
	t.Helper()
	inRead, inWrite, _ := os.Pipe()
	outRead, outWrite, _ := os.Pipe()
	options.Stdin, options.Stdout, options.Stderr = inRead, outWrite, io.Discard
	s := session{stdin: inWrite, stdout: outRead, wait: sync.OnceValues(func() (int, error) {
		defer outWrite.Close()
		return record.Run(options)
	})}
	go func() { _, _ = s.wait() }()
	t.Cleanup(func() {
		inWrite.Close()
		outRead.Close()
		_, _ = s.wait()
		inRead.Close()
	})
	return s
}

func optionsFor(t *testing.T, turn string, env ...string) record.Options {
	t.Helper()
	played, err := appserver.Parse("real", []byte("version: 1\nrelease: 9.9.9\nturns:\n- "+turn))
	if err != nil {
		t.Fatal(err)
	}
	return record.Options{
		Command: []string{appserver.Install(t, played).Path, "app-server"},
		Env:     append([]string{"HOME=/srv/alice", "CODEX_HOME=" + t.TempDir()}, env...),
		Out:     filepath.Join(t.TempDir(), "a recording.json"),
	}
}

func recordTurn(t *testing.T, options record.Options) (seen []script.JSON, written string) {
	t.Helper()
	s := begin(t, options)
	seen = first.turn(s.stdin, s.stdout)
	s.stdin.Close()
	if _, err := s.wait(); err != nil {
		t.Fatal(err)
	}
	data, err := os.ReadFile(options.Out)
	if err != nil {
		t.Fatal(err)
	}
	return seen, string(data)
}

func replayer(t *testing.T, path string) *appserver.Fake {
	t.Helper()
	loaded, err := appserver.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	fake, _ := appserver.New(loaded)
	t.Cleanup(func() { _ = fake.Close() })
	return fake
}

func (c talk) replay(fake *appserver.Fake) ([]script.JSON, *appserver.Conn) {
	conn := fake.Connect(appserver.Launch{Dir: "/"})
	return c.turn(conn.Stdin, conn.Stdout), conn
}

func TestAReplayIsTheSameButForWhatTheClientChose(t *testing.T) {
	options := optionsFor(t, `[{tool: look, arguments: {key: Enter, n: 9007199254740993}}, {write: {hex: ff0a}}, {say: "$${HOME} é", chunk: 1}]`)
	live, written := recordTurn(t, options)
	fake := replayer(t, options.Out)
	replayed, _ := second.replay(fake)

	rebind := strings.NewReplacer(first.cwd, second.cwd, strings.TrimPrefix(options.Env[1], "CODEX_HOME="), "/home/user/.codex")
	for i, message := range live {
		if live[i] = script.JSON(rebind.Replace(string(message))); message.Get("method") == "" && message.Get("id") != "" {
			live[i] = live[i].Merge(script.JSONf(`{"id":%v}`, "id-"+message.Get("id").Text()))
		}
	}
	if diff := cmp.Diff(live, replayed); diff != "" || len(live) < 20 {
		t.Errorf("%d messages: %s", len(live), diff)
	}
	if err := fake.Verify(); err != nil || !strings.Contains(written, `"release": "9.9.9"`) {
		t.Errorf("%v\n%s", err, written)
	}
}

func TestAReplayFailsIfTheClientAnswersOtherwise(t *testing.T) {
	options := optionsFor(t, `[{tool: look}]`)
	recordTurn(t, options)
	fake, failing := replayer(t, options.Out), second
	failing.success = false
	failing.replay(fake)
	if err := fake.Verify(); err == nil || !strings.Contains(err.Error(), "result.success: expected true, got false") {
		t.Error(err)
	}
}

func TestNothingPrivateIsWritten(t *testing.T) {
	const (
		inEnv, inLogin, inConfig = "env-4f9c2a7e1b8d3c6a5e0f9d7", "login-7c1e5a9d3b8f2e6c4a0d", "config-5d2b9e7a1c"
		shaped, named, listed    = "sk-proj-0a1b2c3d4e5f6a7b8c9d", "hunter2222", "Project Nightjar"
	)
	private := []string{
		first.key, inEnv, inEnv[4:20], base64.StdEncoding.EncodeToString([]byte(inEnv)), inLogin, inConfig, shaped, listed,
		"/srv/alice", "password=" + named,
	}
	said := strings.Join(private, " ")
	options := optionsFor(t, fmt.Sprintf(`[{say: %[1]q, chunk: 3}, {write: "%[2]s\n"}, {item: {%[3]s: 1, email: alice@corp.test}}, {fail-turn: %[1]q}]`,
		said+" /srv/alice2", said, inLogin), "MY_API_KEY="+inEnv)
	options.Secrets = []string{listed}
	home := strings.TrimPrefix(options.Env[1], "CODEX_HOME=")
	_ = os.WriteFile(filepath.Join(home, "config.toml"), []byte(`experimental_bearer_token = "`+inConfig+`"`), 0o600)
	_ = os.WriteFile(filepath.Join(home, "auth.json"), []byte(`{"tokens":{"refresh_token":"`+inLogin+`"}}`), 0o600)

	live, written := recordTurn(t, options)
	replayed, _ := second.replay(replayer(t, options.Out))
	streamed := ""
	for _, message := range replayed {
		streamed += message.Get("params.delta").Text()
	}
	if want := strings.Repeat("REDACTED ", 8) + "/home/user password=REDACTED /srv/alice2"; streamed != want {
		t.Errorf("the deltas say %q, not %q", streamed, want)
	}
	for _, text := range append(private, home, "alice@corp.test") {
		if !strings.Contains(fmt.Sprint(live), text) {
			t.Errorf("the client never got %q", text)
		}
		if strings.Contains(strings.ReplaceAll(written, "/srv/alice2", ""), text) {
			t.Errorf("the script has %q", text)
		}
	}
}

func TestTheScriptIsWholeOnceTheClientSeesTheTurnEnd(t *testing.T) {
	options := optionsFor(t, `[{say: hello}]`)
	signals := make(chan os.Signal, 1)
	options.Signals = signals
	s := begin(t, options)
	live := first.turn(s.stdin, s.stdout)
	if replayed, _ := second.replay(replayer(t, options.Out)); len(replayed) != len(live) {
		t.Errorf("%d messages of %d", len(replayed), len(live))
	}
	signals <- syscall.SIGINT
	if status, err := s.wait(); status != 130 || err != nil {
		t.Errorf("status %d, %v", status, err)
	}
}

func TestADeathIsReplayed(t *testing.T) {
	options := optionsFor(t, `[{say: bye}, {exit: 3}]`)
	recordTurn(t, options)
	if _, conn := second.replay(replayer(t, options.Out)); conn.Wait() != 3 {
		t.Errorf("exit status %d", conn.Wait())
	}
}

func TestLaunchesThatOverlapAreAllKept(t *testing.T) {
	options := optionsFor(t, `[{say: hello}]`)
	options.Append = true
	var launches sync.WaitGroup
	for range 3 {
		s := begin(t, options)
		launches.Go(func() {
			first.turn(s.stdin, s.stdout)
			s.stdin.Close()
			_, _ = s.wait()
		})
	}
	launches.Wait()
	fake := replayer(t, options.Out)
	for i := range 3 {
		if seen, _ := second.replay(fake); !seen[len(seen)-1].Fits(`{"method":"turn/completed"}`) {
			t.Errorf("launch %d: %v", i+1, seen)
		}
	}
	if conn := fake.Connect(appserver.Launch{}); conn.Wait() != appserver.ExitFailed {
		t.Errorf("a launch that was not recorded exits with %d", conn.Wait())
	}
}

func TestPastTheLimitTheRelayGoesOnAndNoScriptIsWritten(t *testing.T) {
	sent := []byte(`{"method":"a"}` + "\n" + strings.Repeat("x", record.MaxBytes+1))
	var relayed bytes.Buffer
	out := filepath.Join(t.TempDir(), "big.json")
	_, err := record.Run(record.Options{Command: []string{"cat"}, Out: out, Stdin: bytes.NewReader(sent), Stdout: &relayed, Stderr: io.Discard})
	if _, statErr := os.Stat(out); err == nil || !strings.Contains(err.Error(), "more than 16 MiB") || statErr == nil || !bytes.Equal(sent, relayed.Bytes()) {
		t.Errorf("%v; %d bytes of %d were relayed", err, relayed.Len(), len(sent))
	}
}
