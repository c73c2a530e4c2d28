package docs

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// pages lists the README and every page of the manual.
func pages() []string {
	top, _ := filepath.Glob("*.md")
	nested, _ := filepath.Glob("*/*.md")
	return slices.Concat([]string{"../README.md"}, top, nested)
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

var (
	link        = regexp.MustCompile(`\]\(([^):#\s]*)(?:#([^)]+))?\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor = regexp.MustCompile(`[^\w -]`)
	code        = regexp.MustCompile("(?s)```.*?```")
)

func TestLinksLeadSomewhere(t *testing.T) {
	linked := map[string]bool{}
	for _, page := range pages() {
		for _, match := range link.FindAllStringSubmatch(code.ReplaceAllString(read(t, page), ""), -1) {
			path := page
			if match[1] != "" {
				path = filepath.Join(filepath.Dir(page), match[1])
			}
			if _, err := os.Stat(path); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if match[2] != "" && !hasAnchor(read(t, path), match[2]) {
				t.Errorf("%s: %s has no heading #%s", page, path, match[2])
			}
			linked[strings.TrimPrefix(filepath.ToSlash(path), "../docs/")] = true
		}
	}
	for _, page := range pages()[1:] {
		if !linked[filepath.ToSlash(page)] {
			t.Errorf("nothing links to %s", page)
		}
	}
}

func hasAnchor(page, anchor string) bool {
	return slices.ContainsFunc(heading.FindAllStringSubmatch(page, -1), func(match []string) bool {
		return strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-") == anchor
	})
}
