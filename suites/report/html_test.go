package report

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/net/html"
	"pgregory.net/rapid"
)

func parsePage(t *testing.T, r Report) *html.Node {
	t.Helper()
	page, err := html.Parse(strings.NewReader(render(t, r.WriteHTML)))
	if err != nil {
		t.Fatal(err)
	}
	return page
}

func attribute(node *html.Node, key string) string {
	if i := slices.IndexFunc(node.Attr, func(a html.Attribute) bool { return a.Key == key }); i >= 0 {
		return node.Attr[i].Val
	}
	return ""
}

// find takes a tag, a .class or an #id.
func find(root *html.Node, selector string) (found []*html.Node) {
	for node := range root.Descendants() {
		hasClass := selector[0] == '.' && slices.Contains(strings.Fields(attribute(node, "class")), selector[1:])
		if node.Type == html.ElementNode && (node.Data == selector || hasClass || "#"+attribute(node, "id") == selector) {
			found = append(found, node)
		}
	}
	return found
}

func textsIn(root *html.Node, selector string) (texts []string) {
	for _, element := range find(root, selector) {
		var all strings.Builder
		for node := range element.Descendants() {
			if node.Type == html.TextNode {
				all.WriteString(node.Data)
			}
		}
		texts = append(texts, all.String())
	}
	return texts
}

// rowsOf reads like: name [the style that places it] note
func rowsOf(card *html.Node) (rows []string) {
	for _, row := range find(card, ".row") {
		if shapes := append(find(row, ".bar"), find(row, ".point")...); len(shapes) == 1 {
			rows = append(rows, fmt.Sprintf("%s [%s] %s", textsIn(row, ".name")[0], attribute(shapes[0], "style"), textsIn(row, ".note")[0]))
		}
	}
	return rows
}

func wantTexts(t *testing.T, got []string, want ...string) {
	t.Helper()
	if difference := cmp.Diff(want, got); difference != "" {
		t.Errorf("(-want +got):\n%s", difference)
	}
}

func TestPageCountsByRoleAndContract(t *testing.T) {
	page := parsePage(t, sample())
	wantTexts(t, textsIn(page, ".counts"),
		"1 pass 1 KNOWN 1 FIXED ", "1 WARN ", "2 n/a ", "no rules",
		"1 ERROR ", "1 ERROR ", "no rules", "1 FAIL ")
	wantTexts(t, textsIn(page, ".badge"), "ERROR", "FAIL", "FIXED", "WARN", "KNOWN", "pass", "n/a", "n/a")
}

func TestPageMarksTheLeakInPlace(t *testing.T) {
	card := find(parsePage(t, sample()), "#server/privacy/no-id")[0]
	for selector, want := range map[string]string{"samp": "YzRuNHJ5", ".leaks": "YzRuNHJ5", ".matters": "c4n4ry"} {
		wantTexts(t, textsIn(find(card, selector)[0], "mark"), want)
	}
	wantTexts(t, textsIn(find(card, ".facts")[0], "dt"), "basis", "planted", "found", "raw", "rerun")
}

func TestPageDrawsEachTraceOnItsOwnAxis(t *testing.T) {
	wantTexts(t, rowsOf(find(parsePage(t, sample()), "#server/privacy/no-id")[0]),
		"parent [--from:0.00%;--to:100.00%] 2.00 s",
		"log spawned [--from:25.00%;--to:25.00%] +1.500s",
		"error child [--from:50.00%;--to:75.00%] 500 ms",
		"quiet [--from:0.00%;--to:100.00%] 500 ms",
		"log stray [--from:0.00%;--to:0.00%] +0.500s")
}

// The last wait is eight times as long as the others, and is drawn twice as long.
func TestPageDrawsTheTeardown(t *testing.T) {
	card := find(parsePage(t, sample()), "#owner/teardown/no-orphan")[0]
	wantTexts(t, rowsOf(card),
		"the target (pid 10) [--from:0.00%;--to:75.00%] ended",
		"the server (pid 11) [--from:12.50%;--to:62.50%] ended",
		"the child (pid 12) [--from:12.50%;--to:100.00%] survived",
		"we end the target's stdin [--from:25.00%;--to:25.00%] +1.000s",
		"we send the target SIGTERM [--from:37.50%;--to:37.50%] +1.500s",
		"we send the target SIGKILL [--from:50.00%;--to:50.00%] +2.000s",
		"the server (pid 11) is gone [--from:62.50%;--to:62.50%] +2.500s",
		"the target exited with status 0 [--from:75.00%;--to:75.00%] +3.000s",
		"the child (pid 12) is still running [--from:100.00%;--to:100.00%] +7.000s")
	wantTexts(t, textsIn(card, "dd"), "Peers depend on it.", "nothing left", "the child\nand more")
}

func TestPageHoldsOnlyItsOwnMarkup(t *testing.T) {
	page := parsePage(t, hostile())
	for node := range page.Descendants() {
		for _, a := range node.Attr {
			if a.Key == "src" || a.Key == "href" || strings.HasPrefix(a.Key, "on") || strings.Contains(a.Val, "ZgotmplZ") {
				t.Errorf("<%s> has %s=%q", node.Data, a.Key, a.Val)
			}
		}
	}
	if stderr := textsIn(page, "pre"); len(stderr) != 1 || !strings.Contains(stderr[0], "</script><img src=x") {
		t.Errorf("stderr is not shown as it was written: %q", stderr)
	}
	if style := textsIn(page, "style"); len(style) != 1 || strings.Contains(style[0], "url(") || strings.Contains(style[0], "@import") {
		t.Error("the style loads something")
	}
	scripts, policy := textsIn(page, "script"), attribute(find(page, "meta")[2], "content")
	hash := sha256.Sum256([]byte(scripts[0]))
	if len(scripts) != 1 || !strings.HasPrefix(policy, "default-src 'none';") || !strings.Contains(policy, base64.StdEncoding.EncodeToString(hash[:])) {
		t.Errorf("there are %d scripts under the policy %s", len(scripts), policy)
	}
}

func TestMarkingLosesNoText(t *testing.T) {
	word := rapid.StringMatching(`[ab<]{0,4}`)
	rapid.Check(t, func(t *rapid.T) {
		marks, s := rapid.SliceOf(word).Draw(t, "marks"), rapid.StringMatching(`[ab<]*`).Draw(t, "text")
		var joined strings.Builder
		for _, p := range newMarker([]Leak{{Planted: "it", Marks: marks}}).mark(s) {
			joined.WriteString(p.Text)
			holdsOne := slices.ContainsFunc(marks, func(mark string) bool { return mark != "" && strings.Contains(p.Text, mark) })
			if holdsOne != (p.Planted != "") {
				t.Fatalf("wrongly marked: %+v", p)
			}
		}
		if joined.String() != s {
			t.Fatalf("got %q", joined.String())
		}
	})
}
