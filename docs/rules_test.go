package docs

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/peerproof/peerproof/internal/text"
	"github.com/peerproof/peerproof/spec"
)

var update = flag.Bool("update", false, "renew rules.md and the list of exported names")

var tableCell = strings.NewReplacer("|", `\|`, "<", "&lt;", "*", `\*`, "_", `\_`)

func ruleReference() string {
	var out strings.Builder
	out.WriteString(`# Rules

<!-- Generated from the catalogue in spec by "make docs". -->

An id is ` + "`ROLE/CONTRACT/name`" + `. A **must** is asserted by an upstream project's own tests, or is something that Codex does
and a peer depends on. A **should** is our judgement of what is safe, or wording that no peer depends on. A rule applies only
to a target that claims all the features that it needs. ` + "`peerproof rules [--json] [GLOB]`" + ` prints the same list.
`)
	section := ""
	for _, rule := range spec.Rules() {
		if next := fmt.Sprintf("%s/%s", rule.Role(), rule.Contract()); next != section {
			section = next
			fmt.Fprintf(&out, "\n## %s\n\n| Name | Level | Needs | Rule | Basis |\n|---|---|---|---|---|\n", section)
		}
		fmt.Fprintf(&out, "| `%s` | %s | %s | %s | %s |\n", strings.TrimPrefix(rule.ID, section+"/"),
			rule.Level, text.Join(rule.Features, ", "), tableCell.Replace(rule.Statement), tableCell.Replace(rule.Basis))
	}
	return out.String()
}

func TestRuleReferenceIsCurrent(t *testing.T) {
	if *update {
		if err := os.WriteFile("rules.md", []byte(ruleReference()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if written, _ := os.ReadFile("rules.md"); strings.ReplaceAll(string(written), "\r\n", "\n") != ruleReference() {
		t.Error("rules.md is stale; run `make docs`")
	}
}
