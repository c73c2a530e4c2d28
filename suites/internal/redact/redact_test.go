package redact

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/peerproof/peerproof/internal/seeded"
	"github.com/peerproof/peerproof/internal/text"
	"github.com/peerproof/peerproof/spec"
	"github.com/peerproof/peerproof/suites/report"
	"github.com/peerproof/peerproof/suites/target"
)

const secret = "Zq81xKv0Tn5wRb7J"

func redactorOf(program target.Program) *Redactor {
	return For(target.Target{Roles: map[spec.Role]target.Program{"any": program}})
}

func command(args ...string) target.Program {
	return target.Program{Command: append([]string{"server"}, args...)}
}

func variable(name, value string) target.Program {
	return target.Program{Env: map[string]*string{name: &value, "UNSET_TOKEN": nil}}
}

func TestCredentialsAreFound(t *testing.T) {
	t.Setenv("INHERITED_TOKEN", secret)
	for _, program := range []target.Program{
		{Token: secret},
		{URL: "ws://host/path?a=1&access_token=" + secret + "&b=2"},
		{URL: "ws://host/?api%5Fkey=%5Aq81xKv0Tn5wRb7J"},
		{URL: "ws://host/?X-Amz-Signature=" + secret},
		{InheritEnv: []string{"INHERITED_TOKEN", "ABSENT_TOKEN"}},
		{Args: map[string][]string{"stdio": {"--secret", secret}}},
		{Config: new("[provider]\nexperimental_bearer_token = \"" + secret + "\"\n")},
		{Config: new(`{"apiKey": "` + secret + `"}`)},
		variable("OPENAI_API_KEY", secret+"\n"), variable("PGPASSWORD", secret), variable("GH_PAT", secret), variable("MYSQL_PWD", secret),
		variable("DATABASE_URL", "postgres://user:"+secret+"@db/name"), variable("REMOTE", "https://"+secret+"@host/repo"),
		variable("OTEL_EXPORTER_OTLP_HEADERS", "x-team="+secret), variable("OPTIONS", "-v --token "+secret),
		command("--token", secret), command("--clientSecret=" + secret), command("-password", secret), command("API_TOKEN=" + secret),
		command("-c", "provider.api_key='"+secret+"'"), command("-H", "Authorization: Bearer "+secret),
		command("-c", "TOKEN="+secret+" exec server"), command("-c", "exec server --verbose --api-key "+secret+" \"$@\""),
		command("--remote=wss://host/?key=" + secret),
	} {
		if got := redactorOf(program).Text("it said " + secret + "!"); got != "it said REDACTED!" {
			t.Errorf("got %q for %+v", got, program)
		}
	}
}

func TestSettingsAreNotCredentials(t *testing.T) {
	for _, program := range []target.Program{
		command("--token-file", "/run/file"), command("--max-tokens", "4096"), command("--auth", "none"), command("--no-auth", "--listen"),
		command("--keyboard", "dvorak"), command("--auth-mode=optional"), command("-c", "server --token $TOKEN"),
		variable("USE_AUTH", "true"), variable("PWD", "/run/file"), variable("TOKENIZER", "dvorak"), variable("KEY", "{home}/key"), variable("TOKEN", ""),
		{URL: "ws://host/?mode=optional&flag"},
	} {
		if found := redactorOf(program).credentials; found != nil {
			t.Errorf("found %q in %+v", found, program)
		}
	}
}

func TestNoFormOfACredentialIsLeft(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		token := rapid.StringMatching(`[!-~]{8,60}`).Draw(t, "token")
		from := rapid.IntRange(0, len(token)-partBytes).Draw(t, "from")
		part := token[from:rapid.IntRange(from+partBytes, len(token)).Draw(t, "to")]
		quoted, _ := json.Marshal(part)
		padding := strings.Repeat("\x00", rapid.IntRange(0, 2).Draw(t, "shift"))
		r := redactorOf(target.Program{Token: token})
		for _, form := range []string{
			part, url.QueryEscape(part), url.QueryEscape(url.QueryEscape(part)), string(quoted[1 : len(quoted)-1]), hex.EncodeToString([]byte(part)),
			base64.RawStdEncoding.EncodeToString([]byte(padding + part)), base64.RawURLEncoding.EncodeToString([]byte(part)), fmt.Sprintf("%d", []byte(part)),
		} {
			// What stays is brackets, the padding, and characters shared with a neighbour.
			got := r.Text("é " + form + " é")
			if left := strings.ReplaceAll(got, Mask, ""); !strings.Contains(got, Mask) || len(left) > len("é  é")+4 {
				t.Fatalf("%q became %q", form, got)
			}
		}
	})
}

func TestClippedAndShortCredentials(t *testing.T) {
	for _, test := range []struct{ token, text, want string }{
		{secret, "sent " + text.Clip(secret, 5), "sent REDACTED..."},
		{secret, secret[11:] + " was refused", "REDACTED was refused"},
		{secret, "..." + secret[12:], "...REDACTED"},
		{secret, "Zq81 is too little to tell", "Zq81 is too little to tell"},
		{"abcde", "xabcdex abcd", "xREDACTEDx abcd"},
		{"ab", "Bearer ab ab, about", "Bearer REDACTED REDACTED, about"},
	} {
		if got := redactorOf(target.Program{Token: test.token}).Text(test.text); got != test.want {
			t.Errorf("got %q, want %q", got, test.want)
		}
	}
}

func TestACommandLosesOnlyItsCredentials(t *testing.T) {
	program := command("exec-server", "--token=exec-server-4", "--password", "it's me", "--key", "k1")
	want := "server exec-server --token=REDACTED --password 'REDACTED' --key REDACTED"
	if got := redactorOf(program).Command(text.Command(program.Command...)); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestWithinReachesAllTheEvidence(t *testing.T) {
	r := redactorOf(target.Program{Token: secret})
	evidence := report.Evidence{Stderr: secret, Leaks: []report.Leak{{Places: []string{secret}}}}
	evidence.Telemetry.Spans = []report.Span{{Events: []report.Event{{Attributes: []report.Attribute{{Key: secret, Value: secret}}}}}}
	evidence.Timeline.Processes = []report.Lifetime{{Name: secret}}
	r.Within(&evidence)
	if got := fmt.Sprint(evidence); strings.Contains(got, secret) || strings.Count(got, Mask) != 5 {
		t.Errorf("got %s", got)
	}
}
