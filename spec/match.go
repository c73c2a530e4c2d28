package spec

import (
	"fmt"
	"slices"
	"strings"

	"github.com/peerproof/peerproof/internal/text"
)

// Matches reports whether a glob matches the rule's id, or a run of its parts:
// "privacy", "exec-server/spans" and "tty-*" all select what they seem to. In a
// glob, * is any text and ? is any one character.
func (r Rule) Matches(glob string) bool {
	return text.Glob("*/"+strings.Trim(glob, "/")+"/*", "/"+r.ID+"/")
}

// Matching returns the rules that a glob matches. It is an error if there is none.
func Matching(glob string) ([]Rule, error) {
	matching := slices.DeleteFunc(Rules(), func(r Rule) bool { return !r.Matches(glob) })
	if len(matching) > 0 {
		return matching, nil
	}
	names := IDs()
	for _, rule := range Rules() {
		names = append(names, string(rule.Role()), string(rule.Contract()), string(rule.Role())+"/"+string(rule.Contract())+"/*")
	}
	if nearest, found := text.Nearest(glob, names); found {
		return nil, fmt.Errorf("no rule matches %q; did you mean %q?", glob, nearest)
	}
	return nil, fmt.Errorf("no rule matches %q; `peerproof rules` lists them", glob)
}

// IDs lists the id of every rule.
func IDs() []string {
	var ids []string
	for _, rule := range Rules() {
		ids = append(ids, rule.ID)
	}
	return ids
}
