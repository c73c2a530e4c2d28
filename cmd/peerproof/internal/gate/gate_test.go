package gate_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/peerproof/peerproof/cmd/peerproof/internal/gate"
	"github.com/peerproof/peerproof/collector"
	"github.com/peerproof/peerproof/internal/selfexec"
)

const secret = "hünter two"

func logOf(body string) string {
	return `{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"eventName":"e","body":{"stringValue":"` + body + `"}}]}]}]}`
}

func export(url, body string) {
	if response, err := http.Post(url, "application/json", strings.NewReader(body)); err == nil {
		response.Body.Close()
	}
}

// The exporter picks its address as an SDK does, unless it is given one. Its status
// may be "wait", to stay until it is stopped.
func init() {
	selfexec.Register("exporter", func(args []string) int {
		status, url, bodies := args[0], args[1], args[2:]
		if url == "" {
			url = os.Getenv("OTEL_EXPORTER_OTLP_LOGS_ENDPOINT")
		}
		if url == "" {
			url = os.Getenv("OTEL_EXPORTER_OTLP_ENDPOINT") + "/v1/logs"
		}
		for _, body := range bodies {
			export(url, body)
		}
		if status == "wait" {
			fmt.Println("waiting")
			_, _ = io.Copy(io.Discard, os.Stdin)
		}
		code, _ := strconv.Atoi(status)
		return code
	})
}

func exporter(status string, bodies ...string) []string {
	return selfexec.Argv("exporter", append([]string{status, ""}, bodies...)...)
}

func fileWith(t *testing.T, contents string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "my secrets.txt")
	if err := os.WriteFile(path, []byte(contents), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestVerdicts(t *testing.T) {
	t.Setenv("GORACE", "atexit_sleep_ms=0")
	t.Setenv("THE_KEY", secret+"\n")
	t.Setenv("BLANK", "")
	t.Setenv("OTEL_EXPORTER_OTLP_LOGS_ENDPOINT", collector.Start(t).Endpoint(collector.Logs))
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("other text\r\n\r\n" + secret)
	file, tiny := fileWith(t, utf16), fileWith(t, secret+"\nab\n")
	leaking, clean := exporter("0", logOf("is "+secret)), exporter("0", logOf("fine"))
	forbid := gate.Forbidden{Texts: []string{secret}}
	type options = gate.Options

	for name, test := range map[string]struct {
		options options
		want    gate.Verdict
		says    string
	}{
		"clean":              {options{Forbid: forbid, Command: clean}, gate.Clean, "ok: no leak of 1 secret in 1 log record"},
		"nothing forbidden":  {options{Command: clean}, gate.Clean, "no text was forbidden"},
		"leak":               {options{Forbid: forbid, Command: leaking, Show: true}, gate.Leaked, `--forbid #1 leaked in log "e", its body`},
		"variable":           {options{Forbid: gate.Forbidden{Variables: []string{"THE_KEY"}}, Command: leaking}, gate.Leaked, "$THE_KEY leaked"},
		"file":               {options{Forbid: gate.Forbidden{Files: []string{file}}, Command: leaking}, gate.Leaked, "my secrets.txt:3 leaked"},
		"part":               {options{Forbid: gate.Forbidden{Texts: []string{secret}, MinPart: 7}, Command: exporter("0", logOf("hünter"))}, gate.Leaked, "(in part)"},
		"cut key":            {options{Forbid: gate.Forbidden{Texts: []string{"k-4fT9xQ2mZ7vB1nL8"}}, Command: exporter("0", logOf("4fT9xQ2mZ7vB"))}, gate.Leaked, "(in part)"},
		"whole only":         {options{Forbid: gate.Forbidden{Texts: []string{"k-4fT9xQ2mZ7vB1nL8"}, WholeOnly: true}, Command: exporter("0", logOf("4fT9xQ2mZ7vB"))}, gate.Clean, "ok"},
		"placeholder":        {options{Forbid: forbid, Command: selfexec.Argv("exporter", "0", "{endpoint}/v1/logs", logOf(secret))}, gate.Leaked, "FAIL"},
		"leak, then failure": {options{Forbid: forbid, Command: exporter("3", logOf(secret))}, gate.Leaked, "exit status 3"},
		"failure":            {options{Forbid: forbid, Command: exporter("3", logOf("fine"))}, gate.Unproven, "exit status 3"},
		"silence":            {options{Forbid: forbid, Command: exporter("0")}, gate.Unproven, "nothing was exported"},
		"empty export":       {options{Forbid: forbid, Command: exporter("0", "{}")}, gate.Unproven, "nothing was exported"},
		"bad export":         {options{Forbid: forbid, Command: exporter("0", logOf("fine"), "[")}, gate.Unproven, "not valid OTLP logs"},
		"missing signal":     {options{Forbid: forbid, Command: clean, Require: []collector.Signal{"logs", "traces"}}, gate.Unproven, "no traces were exported"},
		"unknown signal":     {options{Forbid: forbid, Command: clean, Require: []collector.Signal{"trace"}}, gate.Unproven, "traces"},
		"full": {
			options{Forbid: forbid, Command: exporter("0", logOf("fine"), logOf(strings.Repeat("x", 2000)+secret)), Collector: collector.Options{MaxTotalBytes: 2000}},
			gate.Unproven, "full at its limit",
		},
		"secret as command": {options{Forbid: forbid, Command: []string{"/no/" + secret}}, gate.Unproven, "/no/[withheld]: no such file"},
		"secret as path":    {options{Forbid: forbid, Command: clean, Save: "/no/" + secret}, gate.Unproven, "cannot write /no/[withheld]"},
		"value as name":     {options{Forbid: gate.Forbidden{Variables: []string{secret}}, Command: clean}, gate.Unproven, "give its name"},
		"unset variable":    {options{Forbid: gate.Forbidden{Variables: []string{"NO_SUCH_KEY"}}, Command: clean}, gate.Unproven, "NO_SUCH_KEY is not set"},
		"empty variable":    {options{Forbid: gate.Forbidden{Variables: []string{"BLANK"}}, Command: clean}, gate.Unproven, "$BLANK is empty"},
		"empty file":        {options{Forbid: gate.Forbidden{Files: []string{fileWith(t, "\n")}}, Command: clean}, gate.Unproven, "holds no secret"},
		"tiny line":         {options{Forbid: gate.Forbidden{Files: []string{tiny}}, Command: clean}, gate.Unproven, "txt:2 is shorter than 4 bytes"},
		"saving over input": {options{Forbid: gate.Forbidden{Files: []string{file}}, Command: clean, Save: file}, gate.Unproven, "save to another file"},
		"at the size limit": {options{Forbid: gate.Forbidden{Texts: []string{strings.Repeat("s", gate.MaxSecretBytes)}}, Command: clean}, gate.Clean, "ok"},
		"past the limit":    {options{Forbid: gate.Forbidden{Texts: []string{strings.Repeat("s", gate.MaxSecretBytes+1)}}, Command: clean}, gate.Unproven, "larger than 1 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			// A file, because the command and the live view both write to it.
			stderr, err := os.Create(filepath.Join(t.TempDir(), "stderr"))
			if err != nil {
				t.Fatal(err)
			}
			defer stderr.Close()
			test.options.Stderr = stderr
			got := gate.Run(t.Context(), test.options)
			said, _ := os.ReadFile(stderr.Name())
			if got != test.want || !strings.Contains(string(said), test.says) || strings.Contains(string(said), "hünter") {
				t.Errorf("verdict %d, want %d with %q; it said:\n%s", got, test.want, test.says, said)
			}
		})
	}
}

func TestAHundredLeaksAreListedAndAllAreCounted(t *testing.T) {
	for _, count := range []int{100, 101} {
		var forbid gate.Forbidden
		for i := range count {
			forbid.Texts = append(forbid.Texts, fmt.Sprintf("secret-%03d", i))
		}
		var said strings.Builder
		gate.Run(t.Context(), gate.Options{Forbid: forbid, Command: exporter("0", logOf(strings.Join(forbid.Texts, " "))), Stderr: &said})
		if strings.Count(said.String(), "leaked in") != 100 || !strings.Contains(said.String(), fmt.Sprint("FAIL: ", count, " leaks")) {
			t.Errorf("of %d: %s", count, &said)
		}
	}
}

// started runs the gate until the returned function stops it.
func started(t *testing.T, options gate.Options) (*bufio.Scanner, func() gate.Verdict) {
	t.Helper()
	reader, writer := io.Pipe()
	options.Stdout, options.Stderr = writer, io.Discard
	ctx, cancel := context.WithCancel(t.Context())
	verdict := make(chan gate.Verdict, 1)
	go func() { verdict <- gate.Run(ctx, options) }()
	return bufio.NewScanner(reader), func() gate.Verdict {
		cancel()
		_ = reader.Close()
		return <-verdict
	}
}

func TestServingShowsRecordsAsTheyComeAndSavesThem(t *testing.T) {
	saved := filepath.Join(t.TempDir(), "saved.jsonl")
	lines, stop := started(t, gate.Options{Forbid: gate.Forbidden{Texts: []string{secret}}, Save: saved})
	next := func() string {
		lines.Scan()
		return lines.Text()
	}
	url := next() + "/v1/logs"
	export(url, logOf("fine"))
	shown := []string{next()}
	export(url, logOf(secret))
	shown = append(shown, next(), next())

	verdict := stop()
	if got := strings.Join(shown, "|"); verdict != gate.Leaked || got != `log   e "fine"|log   e "[withheld]"|LEAK  --forbid #1 leaked in log "e", its body` {
		t.Errorf("verdict %d after %s", verdict, got)
	}
	if data, _ := os.ReadFile(saved); strings.Count(string(data), "\n") != 2 || !strings.Contains(string(data), "fine") || strings.Contains(string(data), "nter") {
		t.Errorf("saved %s", data)
	}
}

func TestAnInterruptStopsTheCommandAndIsNoPass(t *testing.T) {
	stdin, keptOpen, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer stdin.Close()
	defer keptOpen.Close()
	lines, stop := started(t, gate.Options{Forbid: gate.Forbidden{Texts: []string{secret}}, Command: exporter("wait", logOf("fine")), Stdin: stdin})
	lines.Scan()
	if got := stop(); got != gate.Unproven || lines.Text() != "waiting" {
		t.Errorf("verdict %d after %q", got, lines.Text())
	}
}
