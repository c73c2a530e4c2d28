package collector_test

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
	"testing"
	"unicode/utf16"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"pgregory.net/rapid"

	"github.com/peerproof/peerproof/collector"
	_ "github.com/peerproof/peerproof/internal/seeded"
)

func TestLeaksSayExactlyWhere(t *testing.T) {
	canary := collector.NewCanary("argv")
	const attribute = `"attributes":[{"key":"k","value":{"stringValue":"SECRET"}}]`
	wire := base64.StdEncoding.EncodeToString([]byte(base64.StdEncoding.EncodeToString([]byte(canary.Text))))
	for want, test := range map[string]struct{ path, body, header, value string }{
		`log "e", its body`:                              {path: "/v1/logs", body: logsJSON(`{"eventName":"e","body":{"stringValue":"ran SECRET"}}`)},
		`a log record, its body[0].cmd`:                  {path: "/v1/logs", body: logsJSON(`{"body":{"arrayValue":{"values":[{"kvlistValue":{"values":[{"key":"cmd","value":{"stringValue":"SECRET"}}]}}]}}}`)},
		`a log record, its body (as base64)`:             {path: "/v1/logs", body: logsJSON(`{"body":{"bytesValue":"` + wire + `"}}`)},
		`a log record, its body (in part)`:               {path: "/v1/logs", body: logsJSON(`{"body":{"stringValue":"` + canary.Text[:8] + `..."}}`)},
		`a log record, its body, read as bytes`:          {path: "/v1/logs", body: logsJSON(`{"body":` + byteArray(canary.Text) + `}`)},
		`the resource of logs, attribute k`:              {path: "/v1/logs", body: `{"resourceLogs":[{"resource":{` + attribute + `},"scopeLogs":[{}]}]}`},
		`span "[withheld]", its name`:                    {path: "/v1/traces", body: spansJSON(`{"name":"run SECRET"}`)},
		`span "s", its status message`:                   {path: "/v1/traces", body: spansJSON(`{"name":"s","status":{"message":"SECRET"}}`)},
		`span "s", event "e", attribute k`:               {path: "/v1/traces", body: spansJSON(`{"name":"s","events":[{"name":"e",` + attribute + `}]}`)},
		`metric "m", attribute k`:                        {path: "/v1/metrics", body: metricsJSON(`{"name":"m","histogram":{"dataPoints":[{` + attribute + `}]}}`)},
		`the raw body of a logs export, at byte 12`:      {path: "/v1/logs", body: `{"unknown":"SECRET"}`},
		`the raw body of a traces export, at byte 3`:     {path: "/v1/traces", body: `{} SECRET`},
		`the raw body of an export, at byte 0`:           {path: "/elsewhere", body: `SECRET`},
		`the URL of a logs export`:                       {path: "/v1/logs?q=SECRET", body: `{}`},
		`header X-Note of a logs export`:                 {path: "/v1/logs", body: `{}`, header: "X-Note", value: "SECRET"},
		`a header name of a logs export (as upper case)`: {path: "/v1/logs", body: `{}`, header: "X-SECRET", value: "1"},
	} {
		c := collector.Start(t)
		plant := strings.NewReplacer("SECRET", canary.Text).Replace
		var headers []string
		if test.header != "" {
			headers = []string{plant(test.header), plant(test.value)}
		}
		c.Refuse(collector.Refusal{Status: 503})
		for range 2 {
			post(c.URL()+plant(test.path), plant(test.body), headers...)
		}
		leaks, err := c.Leaks(collector.NewCanary("other"), canary)
		if got := fmt.Sprint(leaks); err != nil || got != "[argv leaked in "+want+"]" {
			t.Errorf("got %s, %v; want %s", got, err, want)
		}
	}
}

func byteArray(s string) string {
	var items []string
	for _, b := range []byte(s) {
		items = append(items, fmt.Sprintf(`{"intValue":%d}`, b))
	}
	return `{"arrayValue":{"values":[` + strings.Join(items, ",") + `]}}`
}

func quoted(s string) string {
	data, _ := json.Marshal(s)
	return string(data)
}

var encodings = map[string]func(string) string{
	"plain":       func(s string) string { return s },
	"base64":      func(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) },
	"base64url":   func(s string) string { return base64.RawURLEncoding.EncodeToString([]byte(s)) },
	"hex":         func(s string) string { return hex.EncodeToString([]byte(s)) },
	"HEX":         func(s string) string { return fmt.Sprintf("%X", s) },
	"Go bytes":    func(s string) string { return fmt.Sprintf("%d", []byte(s)) },
	"Rust bytes":  func(s string) string { return strings.ReplaceAll(fmt.Sprintf("%d", []byte(s)), " ", ", ") },
	"path":        url.PathEscape,
	"query":       url.QueryEscape,
	"JSON":        quoted,
	"JSON twice":  func(s string) string { return quoted(quoted(s)) },
	"JSON in URL": func(s string) string { return url.PathEscape(quoted(s)) },
	"URL base64":  func(s string) string { return url.QueryEscape(base64.StdEncoding.EncodeToString([]byte(s))) },
	"Node Buffer": func(s string) string { return fmt.Sprintf("<Buffer % x>", s) },
	"UTF-16": func(s string) string {
		data, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune(s)))
		return string(data)
	},
	"MIME": func(s string) string {
		line := base64.StdEncoding.EncodeToString([]byte(strings.Repeat("-", 54) + s + "-----"))
		return line[:76] + "\r\n" + line[76:]
	},
	"Rust escapes": func(s string) (out string) {
		for _, r := range s {
			out += fmt.Sprintf(`\u{%x}`, r)
		}
		return out
	},
	"all escaped": func(s string) (out string) {
		for _, unit := range utf16.Encode([]rune(s)) {
			out += fmt.Sprintf(`\u%04x`, unit)
		}
		return out
	},
}

func TestASecretIsFoundInEveryEncoding(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		secret := collector.Secret{Label: "s", Text: rapid.StringMatching(`[a-z"\\/ +é😀<\n]{4,30}`).Draw(t, "secret")}
		around := rapid.StringMatching(`[A-Z]{0,5}`)
		text := around.Draw(t, "before") + secret.Text + around.Draw(t, "after")
		for name, encode := range encodings {
			if leaks, err := collector.Search("data", []byte(encode(text)), secret); err != nil || len(leaks) != 1 || leaks[0].Partial {
				t.Fatalf("%s: %v, %v", name, leaks, err)
			}
		}
	})
}

func TestAnyEightBytesOfACanaryAreFoundAndSixAreNot(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		canary := collector.Secret{Label: "c", Text: string(rapid.Permutation([]byte("abcdefghijklmnopqrstuv27")).Draw(t, "canary")), MinPart: 8}
		from := rapid.IntRange(0, 16).Draw(t, "from")
		padding := rapid.StringMatching(`-{0,3}`).Draw(t, "padding")
		for name, encode := range encodings {
			found, _ := collector.Search("data", []byte(encode(padding+canary.Text[from:from+8]+"-")), canary)
			missed, _ := collector.Search("data", []byte(encode(padding+canary.Text[from:from+6]+"-")), canary)
			if len(found) != 1 || !found[0].Partial || len(missed) != 0 {
				t.Fatalf("%s: eight bytes gave %v, six gave %v", name, found, missed)
			}
		}
	})
}

func TestASecretNeedsFourBytes(t *testing.T) {
	if leaks, err := collector.Search("data", []byte("pin 1234"), collector.Secret{Text: "1234"}); len(leaks) != 1 || err != nil {
		t.Error(leaks, err)
	}
	if _, err := collector.Search("data", nil, collector.Secret{Label: "pin", Text: "123"}); !strings.Contains(fmt.Sprint(err), "fewer than 4 bytes") {
		t.Error(err)
	}
}

func TestTheSearchReachesAsFarAsStated(t *testing.T) {
	secret := collector.Secret{Text: "p@ss word"}
	escaped := func(times int) string {
		text := secret.Text
		for range times {
			text = url.PathEscape(text)
		}
		return text
	}
	wrapped := func(columns int) string {
		line := base64.StdEncoding.EncodeToString([]byte(strings.Repeat("-", 40) + secret.Text + "---"))
		return line[:columns] + "\n" + line[columns:]
	}
	for data, want := range map[string]int{escaped(4): 1, escaped(5): 0, wrapped(60): 1, wrapped(59): 0} {
		if leaks, _ := collector.Search("data", []byte(data), secret); len(leaks) != want {
			t.Errorf("%q: %v", data, leaks)
		}
	}
}

func TestKeyPartsFindACutKeyButNoCommonWords(t *testing.T) {
	for _, test := range []struct {
		secret, data string
		want         int
	}{
		{"sk-proj-4fT9xQ2mZ7vB1nL8kR3w", "key sk-proj-4fT9xQ2mZ7vB...", 1},
		{"sk-proj-4fT9xQ2mZ7vB1nL8kR3w", "key sk-proj-4fT9xQ2mZ7v...", 0},
		{"sk-proj-4fT9xQ2mZ7vB1nL8kR3w", "4fT9xQ2mZ7vB1nL8kR3w", 1},
		{"k-4fT9xQ2mZ7vB1nL8", "4fT9xQ2mZ7vB", 1},
		{"k-4fT9xQ2mZ7vB1nL", "4fT9xQ2mZ7vB", 0},
		{"/home/ada/projects/plan", "/home/ada/projects/other", 0},
		{"customerAccountNumber2024", "customerAccountNumber", 0},
	} {
		leaks, _ := collector.Search("data", []byte(test.data), collector.Secret{Text: test.secret, KeyParts: true})
		if len(leaks) != test.want || (test.want == 1 && !leaks[0].Partial) {
			t.Errorf("%s in %s: %v", test.secret, test.data, leaks)
		}
	}
}

// The bytes that frame a protobuf string can look like the start of an escape, and a
// number is not text until it is decoded. Neither shows in the raw body.
func TestLeaksThatOnlyDecodingShows(t *testing.T) {
	for secret, set := range map[string]func(pcommon.Value){
		"4111111111111111": func(v pcommon.Value) { v.SetInt(4111111111111111) },
		"pass word":        func(v pcommon.Value) { v.SetStr(fmt.Sprintf("%-*s", '\\', `\u0070ass word`)) },
	} {
		logs := plog.NewLogs()
		set(logs.ResourceLogs().AppendEmpty().ScopeLogs().AppendEmpty().LogRecords().AppendEmpty().Body())
		body, _ := new(plog.ProtoMarshaler).MarshalLogs(logs)
		c := collector.Start(t)
		post(c.Endpoint(collector.Logs), string(body), "Content-Type", "application/x-protobuf")
		if leaks, _ := c.Leaks(collector.Secret{Text: secret}); len(leaks) != 1 || leaks[0].Where != "a log record, its body" {
			t.Errorf("%s: %v", secret, leaks)
		}
	}
}
