package text_test

import (
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	_ "github.com/peerproof/peerproof/internal/seeded"
	"github.com/peerproof/peerproof/internal/text"
)

func TestPrintableDisarmsControls(t *testing.T) {
	if got, want := text.Printable("a\x1b[2J\r\xff\u202eé\n"), `a\x1b[2J\r\xff\u202eé`+"\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestClipKeepsCharactersWhole(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		limit := rapid.IntRange(0, 20).Draw(t, "limit")
		if got := text.Clip(rapid.String().Draw(t, "text"), limit); !utf8.ValidString(got) || len(got) > limit+3 {
			t.Fatalf("got %q", got)
		}
	})
}

func TestAShellReadsCommandsBack(t *testing.T) {
	args := []string{"", "a b", "it's", "$HOME", "*", "~", "a\nb", "`id`", "é", "k=v", "#", `\`}
	out, err := exec.CommandContext(t.Context(), "sh", "-c", `printf '%s\0' `+text.Command(args...)).Output()
	if want := strings.Join(args, "\x00") + "\x00"; err != nil || string(out) != want {
		t.Errorf("got %q, %v", out, err)
	}
}

func TestCheckName(t *testing.T) {
	known := []string{"command", "env", "role/privacy/no-body"}
	for name, want := range map[string]string{
		"env":      "<nil>",
		"comand":   `unknown key "comand"; did you mean "command"?`,
		"no-body":  `unknown key "no-body"; did you mean "role/privacy/no-body"?`,
		"whatever": `unknown key "whatever"; the choices are command, env, role/privacy/no-body`,
	} {
		if got := fmt.Sprint(text.CheckName("key", name, known)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestGlobAgreesWithRegexp(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pattern, name := rapid.StringMatching(`[aé/*?]{0,6}`).Draw(t, "pattern"), rapid.StringMatching(`[aé/]{0,6}`).Draw(t, "name")
		want := regexp.MustCompile("^" + strings.NewReplacer("*", ".*", "?", ".").Replace(pattern) + "$").MatchString(name)
		if text.Glob(pattern, name) != want {
			t.Fatalf("want %v", want)
		}
	})
}
