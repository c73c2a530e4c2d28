//go:build interop

package report

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"golang.org/x/net/html"
)

// TestPageInChromium has testdata/drive.html use the page as a reader would.
func TestPageInChromium(t *testing.T) {
	pages := http.NewServeMux()
	pages.Handle("/", http.FileServer(http.Dir("testdata")))
	for path, r := range map[string]Report{"/sample": sample(), "/hostile": hostile()} {
		page := render(t, r.WriteHTML)
		pages.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte(page)) })
	}
	server := httptest.NewServer(pages)
	defer server.Close()

	home := t.TempDir()
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update",
		"--disable-sync", "--user-data-dir=" + home, "--virtual-time-budget=10000", "--dump-dom", server.URL + "/drive.html",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // It does not start as root without this.
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	var stderr strings.Builder
	browser := exec.CommandContext(ctx, "chromium", args...)
	browser.Env, browser.Stderr = append(os.Environ(), "HOME="+home), &stderr
	dump, err := browser.Output()
	if err != nil {
		t.Fatal(err, "\n", stderr.String())
	}
	driven, err := html.Parse(strings.NewReader(string(dump)))
	if err != nil {
		t.Fatal(err)
	}
	wantTexts(t, textsIn(driven, "li"),
		"at first: starts no-orphan mended no-id old good first second",
		"the verdicts warn and fail: no-orphan no-id",
		"and the role owner: no-orphan",
		"and a word that is nowhere: (none)",
		"cleared: starts no-orphan mended no-id old good first second",
		"a word of a baseline's reason: old",
		"the cell of owner and privacy: starts",
		"a link opens its rule: true",
		"/sample is too wide at 320 px: false",
		"/hostile is too wide at 320 px: false",
		"images made by a target's text: 0")
}
