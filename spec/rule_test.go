package spec_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/peerproof/peerproof/spec"
)

func TestCatalogueIsWellFormed(t *testing.T) {
	form := regexp.MustCompile(`^[a-z-]+/[a-z]+/[a-z0-9]+(-[a-z0-9]+)*$`)
	seen := map[string]bool{}
	for _, rule := range spec.Rules() {
		if !form.MatchString(rule.ID) || !slices.Contains(spec.Contracts(), rule.Contract()) || seen[rule.ID] {
			t.Errorf("%s: the id is malformed or repeated", rule.ID)
		}
		seen[rule.ID] = true
		if !strings.HasSuffix(rule.Statement, ".") || rule.Basis == "" {
			t.Errorf("%s: needs a sentence and a basis", rule.ID)
		}
		if found, ok := spec.Lookup(rule.ID); !ok || found.Statement != rule.Statement {
			t.Errorf("%s: is listed under another role", rule.ID)
		}
		profile, _ := spec.ProfileOf(rule.Role())
		for _, feature := range rule.Features {
			if !slices.Contains(profile.Features, feature) {
				t.Errorf("%s: its role has no feature %q", rule.ID, feature)
			}
		}
	}
}

func ExampleLookup() {
	rule, _ := spec.Lookup("exec-server/privacy/logs-have-no-body")
	fmt.Println(rule.Role(), rule.Contract(), rule.Level, rule.Features)
	// Output: exec-server privacy must [telemetry]
}

func TestAnIDSelectsOnlyItsRule(t *testing.T) {
	for _, id := range spec.IDs() {
		if rules, err := spec.Matching(id); err != nil || len(rules) != 1 {
			t.Errorf("%s selects %d rules, %v", id, len(rules), err)
		}
	}
}

func ExampleMatching() {
	rules, _ := spec.Matching("tty-is-*")
	fmt.Println(rules[0].ID)
	_, err := spec.Matching("exec-server/privcy/*")
	fmt.Println(err)
	// Output:
	// exec-server/protocol/tty-is-a-terminal
	// no rule matches "exec-server/privcy/*"; did you mean "exec-server/privacy/*"?
}
