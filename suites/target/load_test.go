package target_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/peerproof/peerproof/spec"
	"github.com/peerproof/peerproof/suites/target"
)

// These two are version 1 as users have stored it. They must load in every later release.
const (
	storedTarget = `version: 1
roles:
  exec-server:
    command: [./server, --otlp, "{collector}"]
    dir: .
    env: {LEVEL: 010, HOME: null}
    inherit-env: [JAVA_HOME]
    config: "url = '{collector}'"
    transports: [stdio]
    features: [telemetry, host-processes]
    without: [host-processes]
    args: {stdio: []}
    timings: {closed-process: 1500ms}
baseline: known.yaml
skip: [tty-*]
strict: true
slow: true
time-scale: 2.5
`
	storedBaseline = `version: 1
known:
  - rule: exec-server/protocol/tty-signal-exit-code
    reason: We report 1.
`
)

func inFolder(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	t.Chdir(dir)
	for name, content := range files {
		if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestVersionOneLoadsWhole(t *testing.T) {
	dir := inFolder(t, map[string]string{"target.yaml": storedTarget, "known.yaml": storedBaseline})
	t.Chdir(t.TempDir())
	got, err := target.Load(filepath.Join(dir, "target.yaml"))
	want := target.Target{
		Roles: map[spec.Role]target.Program{spec.ExecServer: {
			Command: []string{"./server", "--otlp", "{collector}"}, Dir: dir,
			Env: map[string]*string{"LEVEL": new("010"), "HOME": nil}, InheritEnv: []string{"JAVA_HOME"}, Config: new("url = '{collector}'"),
			Transports: []spec.Transport{spec.Stdio}, Features: []spec.Feature{spec.Telemetry, spec.HostProcesses}, Without: []spec.Feature{spec.HostProcesses},
			Args: map[string][]string{"stdio": {}}, Timings: map[string]time.Duration{"closed-process": 1500 * time.Millisecond},
		}},
		Baseline: target.Baseline{"exec-server/protocol/tty-signal-exit-code": "We report 1."},
		Skip:     []string{"tty-*"}, Strict: true, Slow: true, TimeScale: 2.5,
	}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
}

func TestMistakesGetFileLineCauseAndTheNearestName(t *testing.T) {
	for _, test := range [][3]string{
		{"exec-server:", "exec-sever:", `target.yaml:3: unknown role "exec-sever"; did you mean "exec-server"?`},
		{"command:", "comand:", `target.yaml:4: unknown key "comand"; did you mean "command"?`},
		{`[./server, --otlp, "{collector}"]`, "./server --flag", "target.yaml:4: command: expected a list"},
		{`[./server, --otlp, "{collector}"]`, "[]", "target.yaml:4: a command is needed"},
		{"dir: .", "dir: absent", "target.yaml:5: dir: "},
		{"dir: .", "workdir: /w", "target.yaml:5: workdir is for a program that is attached to"},
		{"dir: .", "url: ws://127.0.0.1:1", "target.yaml:4: command is for a program that is launched"},
		{"'{collector}'", "'{colector}'", `target.yaml:8: unknown placeholder "colector"; did you mean "collector"?`},
		{"[stdio]", "[stdin]", `target.yaml:9: unknown transport "stdin"; did you mean "stdio"?`},
		{"[telemetry,", "[telemetri,", `target.yaml:10: unknown feature "telemetri"; did you mean "telemetry"?`},
		{"{stdio: []}", "{websockets: []}", `target.yaml:12: unknown purpose "websockets"; did you mean "websocket"?`},
		{"1500ms", "80", "target.yaml:13: closed-process: expected a time with its unit"},
		{"known.yaml", "absent.yaml", "target.yaml:14: absent.yaml: "},
		{"tty-*", "no-such-thing-at-all", "target.yaml:15: no rule matches"},
		{"2.5", "-1", "target.yaml:18: the time scale must be"},
		{"signal-exit-code", "signal-exitcode", `known.yaml:3: unknown rule "exec-server/protocol/tty-signal-exitcode"; did you mean "exec-server/protocol/tty-signal-exit-code"?`},
		{"signal-exit-code", "*", `known.yaml:3: "exec-server/protocol/tty-*" is a glob`},
		{"We report 1.", `" "`, "known.yaml:3: exec-server/protocol/tty-signal-exit-code needs a reason"},
		{"    reason: We report 1.\n", "", `known.yaml:3: known: missing key "reason"`},
		{"known:\n", "known:\n  - {rule: exec-server/protocol/tty-signal-exit-code, reason: r}\n", "known.yaml:4: exec-server/protocol/tty-signal-exit-code is listed twice"},
	} {
		edit := func(text string) string { return strings.Replace(text, test[0], test[1], 1) }
		inFolder(t, map[string]string{"target.yaml": edit(storedTarget), "known.yaml": edit(storedBaseline)})
		if _, err := target.Load("target.yaml"); err == nil || !strings.HasPrefix(err.Error(), test[2]) {
			t.Errorf("got %v\nwant %s", err, test[2])
		}
	}
}

func TestReadToken(t *testing.T) {
	inFolder(t, map[string]string{"good": "\ufeffs3cret\r\n", "prefixed": "Bearer s3cret", "empty": "\n", "huge": strings.Repeat("x", 64<<10+1)})
	for file, want := range map[string]string{"good": "", "prefixed": "one ASCII word", "empty": "holds no token", "huge": "at most 64 KiB"} {
		program := target.Program{TokenFile: file}
		if err := program.ReadToken(); want == "" && (err != nil || program.Token != "s3cret") {
			t.Errorf("%s: %q, %v", file, program.Token, err)
		} else if want != "" && (err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret")) {
			t.Errorf("%s: %v", file, err)
		}
	}
}

func TestTheLongestTokenIsReadWhole(t *testing.T) {
	longest := strings.Repeat("x", 64<<10)
	inFolder(t, map[string]string{"token": longest + "\r\n"})
	if program := (target.Program{TokenFile: "token"}); program.ReadToken() != nil || program.Token != longest {
		t.Errorf("%d bytes, %v", len(program.Token), program.ReadToken())
	}
}
