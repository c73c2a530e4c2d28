package collector

import (
	"encoding/base64"
	"errors"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/peerproof/peerproof/internal/seeded"
)

// searchSlowly has no index and no stretches: it undoes the escapes of all the data,
// and tries every part of every needle.
func searchSlowly(secret Secret, data string) bool {
	views := []string{data}
	for range escapeLayers {
		both := unescapePercents(unescapeBackslashes(data), false)
		views = append(views, unescapeBackslashes(data), unescapePercents(data, false), unescapePercents(data, true), both)
		data = both
	}
	for _, n := range secret.needles(0) {
		for from := 0; from+n.least <= len(n.text); from++ {
			for _, view := range views {
				if strings.Contains(view, n.text[from:from+n.least]) {
					return true
				}
			}
		}
	}
	return false
}

func checkAgainstTheSlowSearch(fatalf func(string, ...any), secret Secret, data string) {
	m, err := newMatcher([]Secret{secret})
	if err != nil {
		return
	}
	if got, want := len(m.searchBody(data)) > 0, searchSlowly(secret, data); got != want {
		fatalf("%+v in %q: found is %v, want %v", secret, data, got, want)
	}
	if shown := (&Locator{m}).Locate(data); m.holds(data) != (len(shown) > 0) {
		fatalf("%+v in %q is located at %v", secret, data, shown)
	}
}

func TestTheFastSearchAgreesWithTheSlowOne(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		secret := Secret{Text: rapid.StringMatching(`[ab41 +%\\]{4,24}`).Draw(t, "secret"), MinPart: rapid.SampledFrom([]int{0, 5, 8, 12}).Draw(t, "part")}
		var data strings.Builder
		for range rapid.IntRange(1, 6).Draw(t, "pieces") {
			data.WriteString(strings.Repeat(".", rapid.SampledFrom([]int{0, 0, 1, 2, 3, 150, 400}).Draw(t, "gap")))
			piece := secret.Text[rapid.IntRange(0, 2).Draw(t, "from") : len(secret.Text)-rapid.IntRange(0, 2).Draw(t, "cut")]
			for _, encode := range rapid.SliceOfN(rapid.SampledFrom([]func(string) string{url.QueryEscape, url.PathEscape, strconv.Quote}), 0, 3).Draw(t, "escapes") {
				piece = encode(piece)
			}
			data.WriteString(piece)
		}
		checkAgainstTheSlowSearch(t.Fatalf, secret, data.String())
	})
}

func FuzzLeakSearch(f *testing.F) {
	f.Add("pass word", "a=pass+", "word%20", uint8(0))
	f.Add("c4fx9q2mz7vb1nl8", `\u00634fx9q2m`, `%255Cx41`, uint8(8))
	f.Add("é😀\n\"", `\u{e9}\ud83d\ude00\n`, `\"`, uint8(4))
	f.Fuzz(func(t *testing.T, text, before, after string, part uint8) {
		secret := Secret{Text: text, MinPart: int(part)}
		if len(text) > 200 || len(before)+len(after) > 4000 {
			t.Skip("too slow for the slow search")
		}
		checkAgainstTheSlowSearch(t.Fatalf, secret, before+after)
		for _, planted := range []string{before + text + after, base64.StdEncoding.EncodeToString([]byte(before + text + after))} {
			if leaks, err := Search("data", []byte(planted), secret); err == nil && (len(leaks) != 1 || leaks[0].Partial && part == 0) {
				t.Fatalf("%q in %q: %v", text, planted, leaks)
			}
		}
	})
}

// FuzzExports sends any body, with a secret in it, as each kind of export. Either the search
// finds the secret or it says that it is incomplete; and no output shows it.
func FuzzExports(f *testing.F) {
	secret := Secret{Label: "s", Text: "Zq7Wm3Kx9Rv2"}
	f.Add(`{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"body":{"stringValue":"`, `"}}]}]}]}`, uint8(0))
	f.Add(`{"resourceSpans":[{"scopeSpans":[{"spans":[{"events":[{"attributes":[{"key":"k","value":{"bytesValue":"`, `"}}]}]}]}]}]}`, uint8(1))
	f.Add(`{"resourceMetrics":[{"schemaUrl":"`, `","scopeMetrics":[{"metrics":[{"sum":{"dataPoints":[{"asInt":"3"}]}}]}]}]}`, uint8(2))
	f.Add("\x0a\x12\x12\x10\x12\x0e\x1a\x0c", "", uint8(3))
	f.Add("\x00\x00\x00\x00\x14\x0a\x12\x12\x10\x12\x0e\x2a\x0c", "", uint8(7))
	f.Fuzz(func(t *testing.T, before, after string, kind uint8) {
		c := &Collector{options: Options{MaxRequestBytes: 1 << 20, MaxTotalBytes: 1 << 22}, store: newStore()}
		request := httptest.NewRequest(http.MethodPost, []string{"/v1/logs", "/v1/traces", "/v1/metrics"}[kind%3], strings.NewReader(before+secret.Text+after))
		request.Header.Set("Content-Type", []string{"application/json", "application/x-protobuf", "application/grpc"}[kind/3%3])
		c.receive(httptest.NewRecorder(), request)
		c.stopped = true
		if leaks, err := c.Leaks(secret); len(leaks) == 0 && err == nil {
			t.Fatalf("not found in %+v", c.Requests())
		}
		var shown strings.Builder
		if err := errors.Join(c.Watch(&shown, secret), c.WriteJSON(&shown, secret)); (err != nil && !errors.Is(err, ErrLeftOut)) || strings.Contains(shown.String(), secret.Text) {
			t.Fatalf("%v: %s", err, &shown)
		}
	})
}
