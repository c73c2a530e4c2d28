package execserver

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"path"
	"strings"

	. "github.com/onsi/gomega"

	"github.com/peerproof/peerproof/fakes/orchestrator"
	"github.com/peerproof/peerproof/spec/execwire"
	"github.com/peerproof/peerproof/spec/jsonrpc"
	"github.com/peerproof/peerproof/suites/internal/harness"
)

const notText = "\x00\xff\xfe\r\n"

// Get is the params of a request to the site, with headers given as name and value.
func (s *site) Get(path string, headers ...string) execwire.HTTPRequest {
	params := execwire.HTTPRequest{Method: http.MethodGet, URL: s.URL(path), RequestID: shortID()}
	for i := 0; i < len(headers); i += 2 {
		params.Headers = append(params.Headers, execwire.HTTPHeader{Name: headers[i], Value: headers[i+1]})
	}
	return params
}

func streamed(params execwire.HTTPRequest) execwire.HTTPRequest {
	params.StreamResponse = true
	return params
}

// Fetch makes a request that has to get a result.
func (c *client) Fetch(ctx context.Context, params execwire.HTTPRequest, options ...orchestrator.Option) *orchestrator.Response {
	response, err := c.HTTP(c.t.Within(ctx, c.t.Wait.Reply), params, options...)
	c.t.Need(err)
	return response
}

// endless sends a first part and waits for the other side to leave.
func endless(w http.ResponseWriter, r *http.Request) {
	sendNow(w, "first")
	<-r.Context().Done()
}

func halfABody(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Length", "100")
	sendNow(w, "half")
	hangUp(w)
}

var _ = rule("exec-server/protocol/http-request-is-sent-as-given", func(ctx context.Context, t *server) {
	site := t.NewSite(nil)
	params := site.Get("/a%2Fb?q=1&q=%20", "X-Twice", "one", "x-twice", "two")
	params.Method, params.Body = http.MethodPut, []byte(notText)
	t.Connect(ctx).Fetch(ctx, params)

	got := site.LastVisit()
	Expect(got.Method+" "+got.URI).To(be("PUT /a%2Fb?q=1&q=%20"), "the request line")
	Expect(strings.Join(got.Header.Values("X-Twice"), ", ")).To(be("one, two"), "the header X-Twice")
	Expect(got.Body).To(be(notText), "the body")
})

var _ = rule("exec-server/protocol/http-response-is-returned-whole", func(ctx context.Context, t *server) {
	site := t.NewSite(func(w http.ResponseWriter, _ *http.Request) {
		w.Header()["Set-Cookie"] = []string{"a=1", "b=2"}
		w.WriteHeader(http.StatusUnauthorized)
		_, _ = io.WriteString(w, notText)
	})
	got := t.Connect(ctx).Call(ctx, execwire.MethodHTTPRequest, site.Get("/"))

	Expect(got).To(haveResult(fmt.Sprintf(`{"status":401,"bodyBase64":%q}`, encoded(notText))))
	var cookies []string
	for _, header := range decode[execwire.HTTPResponse](t, got).Headers {
		if header.Name == "set-cookie" {
			cookies = append(cookies, header.Value)
		}
	}
	Expect(cookies).To(be([]string{"a=1", "b=2"}), "the values of the headers named set-cookie")
})

// RedirectTo makes a second site, which sends every request to this one.
func (s *site) RedirectTo() *site {
	return s.t.NewSite(http.RedirectHandler(s.URL("/moved"), http.StatusFound).ServeHTTP)
}

var _ = rule("exec-server/protocol/http-redirects-follow-the-policy", func(ctx context.Context, t *server) {
	c, destination := t.Connect(ctx), t.NewSite(nil)
	params := destination.RedirectTo().Get("/")

	Expect(c.Call(ctx, execwire.MethodHTTPRequest, edited(params, "redirectPolicy", `"stop"`))).To(haveResult(`{"status":302}`))
	Expect(destination.Connections(ctx)).To(be(0), "connections to the redirect's destination")
	Expect(c.Call(ctx, execwire.MethodHTTPRequest, params)).To(haveResult(`{"status":200,"bodyBase64":"b2s="}`))
})

var _ = rule("exec-server/protocol/http-redirect-drops-credentials", func(ctx context.Context, t *server) {
	destination := t.NewSite(nil)
	origin := destination.RedirectTo()
	t.Connect(ctx).Fetch(ctx, origin.Get("/", "Authorization", "Bearer made-up", "Cookie", "made=up"))

	for _, name := range []string{"Authorization", "Cookie"} {
		if origin.LastVisit().Header.Get(name) == "" {
			t.Unmet("the header %s did not reach the first origin", name)
		}
		Expect(destination.LastVisit().Header.Get(name)).To(be(""), "the header %s, at another port", name)
	}
})

var _ = rule("exec-server/protocol/bad-http-request-is-refused", func(ctx context.Context, t *server) {
	c, site := t.ConnectIn(ctx, ": >file"), t.NewSite(nil)
	for _, change := range [][2]string{
		{"method", `"G T"`}, {"url", `"/relative"`}, {"url", quoted("file://" + path.Join(t.Work, "file"))}, {"url", quoted("ftp://" + site.Address)},
		{"headers.0.name", `"X Y"`}, {"headers.0.value", `"a\r\nX-Forged: b"`},
	} {
		Expect(c.Call(ctx, execwire.MethodHTTPRequest, edited(site.Get("/", "X", "x"), change[0], change[1]))).
			To(beRefused(jsonrpc.CodeInvalidParams), "with %s set to %s", change[0], change[1])
	}
	Expect(site.Connections(ctx)).To(be(0), "connections to the site")
})

var _ = rule("exec-server/protocol/http-failure-is-an-error", func(ctx context.Context, t *server) {
	c := t.Connect(ctx)
	silent := t.NewSite(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	rude := t.NewSite(func(w http.ResponseWriter, _ *http.Request) { hangUp(w) })

	Expect(c.Call(ctx, execwire.MethodHTTPRequest, edited(silent.Get("/"), "timeoutMs", "50"))).To(beRefused(jsonrpc.CodeInternal), "a site that never answers")
	Expect(c.Call(ctx, execwire.MethodHTTPRequest, edited(t.NewSite(endless).Get("/endless"), "timeoutMs", "200"))).
		To(beRefused(jsonrpc.CodeInternal), "a site whose body never ends")
	Expect(c.Call(ctx, execwire.MethodHTTPRequest, rude.Get("/"))).To(beRefused(jsonrpc.CodeInternal), "a site that hangs up")
	Expect(c.Call(ctx, execwire.MethodHTTPRequest, t.NewSite(halfABody).Get("/"))).To(beRefused(jsonrpc.CodeInternal), "a site that sends 4 bytes of 100")
})

// streamSummary is what the deltas of a body add up to.
type streamSummary struct {
	Body     string `json:"body"`
	Numbered bool   `json:"numberedFrom1"`
	Done     bool   `json:"done"`
	Failed   bool   `json:"hasError"`
}

// Stream sums up a body's deltas, once it has ended or holds some text.
func (t *server) Stream(ctx context.Context, response *orchestrator.Response, until string) streamSummary {
	summary := streamSummary{Numbered: true}
	var sofar string
	deltas, _ := response.Deltas(t.Within(ctx, t.Wait.Reply), func(delta execwire.BodyDelta) bool {
		sofar += string(delta.Data)
		return sofar == until && until != ""
	})
	for i, delta := range deltas {
		summary.Body, summary.Numbered = summary.Body+string(delta.Data), summary.Numbered && delta.Seq == uint64(i+1)
		summary.Done, summary.Failed = delta.Done, delta.Error != nil
	}
	return summary
}

var _ = rule("exec-server/protocol/http-body-is-streamed", func(ctx context.Context, t *server) {
	c, rest, release := t.Connect(ctx), strings.Repeat(notText, 40000), make(chan struct{})
	site := t.NewSite(func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(http.StatusAccepted)
		sendNow(w, "first")
		select {
		case <-release:
			sendNow(w, rest)
		case <-r.Context().Done():
		}
	})
	response := c.Fetch(ctx, streamed(site.Get("/")))

	Expect(response.Status).To(be(http.StatusAccepted), "the status in the result")
	Expect(string(response.Body)).To(be(""), "the body in the result")
	Expect(t.Stream(ctx, response, "first")).To(be(streamSummary{Body: "first", Numbered: true}), "the deltas, while the site holds back the rest")
	Expect(c.Barrier(ctx)).To(succeed(), "while the stream is open")
	Expect(t.Stream(ctx, c.Fetch(ctx, streamed(t.NewSite(nil).Get("/"))), "")).To(be(streamSummary{Body: "ok", Numbered: true, Done: true}), "the deltas of a second stream")
	close(release)
	all := t.Stream(ctx, response, "")
	Expect(all.Body).To(be("first"+rest), "the deltas' bytes")
	all.Body = ""
	Expect(all).To(be(streamSummary{Numbered: true, Done: true}), "the deltas, apart from their bytes")
})

var _ = rule("exec-server/protocol/cut-http-stream-says-so", func(ctx context.Context, t *server) {
	got := t.Stream(ctx, t.Connect(ctx).Fetch(ctx, streamed(t.NewSite(halfABody).Get("/"))), "")
	got.Body = "" // Some of it may be lost with the connection.

	Expect(got).To(be(streamSummary{Numbered: true, Done: true, Failed: true}), "the deltas of a body that stops at 4 bytes of 100")
})

var _ = rule("exec-server/protocol/http-stream-ids-are-exclusive", func(ctx context.Context, t *server) {
	c, params := t.Connect(ctx), streamed(t.NewSite(endless).Get("/"))
	c.Fetch(ctx, params)

	Expect(c.Call(ctx, execwire.MethodHTTPRequest, params)).To(beRefused(jsonrpc.CodeInvalidParams))
})

func withVariable(site *site, name string) any {
	return edited(site.Get("/", "Authorization", "Bearer "), "headers.0.valueEnvVar", quoted(name))
}

var _ = rule("exec-server/protocol/http-header-takes-a-variable", func(ctx context.Context, t *server) {
	c, site := t.ConnectWith(ctx, variables{"SITE_PASS": "made-up"}).Advertising("httpHeaderEnvVars"), t.NewSite(nil)
	c.Do(ctx, execwire.MethodHTTPRequest, withVariable(site, "SITE_PASS"))

	Expect(site.LastVisit().Header.Get("Authorization")).To(be("Bearer made-up"), "the header")
	Expect(c.Call(ctx, execwire.MethodHTTPRequest, withVariable(site, "NOT_SET"))).To(beRefused(jsonrpc.CodeInvalidParams))
}, harness.NeedsLaunch)

var _ = rule("exec-server/protocol/http-header-hides-own-keys", func(ctx context.Context, t *server) {
	own := variables{"OPENAI_API_KEY": "made-up", "CODEX_API_KEY": "made-up"}
	c, site := t.ConnectWith(ctx, own).Advertising("httpHeaderEnvVars"), t.NewSite(nil)
	for _, name := range []string{"OPENAI_API_KEY", "CODEX_API_KEY"} {
		Expect(c.Call(ctx, execwire.MethodHTTPRequest, withVariable(site, name))).To(beRefused(jsonrpc.CodeInvalidParams), "the variable %s", name)
	}
	Expect(site.Connections(ctx)).To(be(0), "connections to the site")
}, harness.NeedsLaunch)

var _ = rule("exec-server/teardown/http-stream-ends-with-its-connection", func(ctx context.Context, t *server) {
	c, left := t.Connect(ctx), make(chan struct{}, 1)
	site := t.NewSite(func(w http.ResponseWriter, r *http.Request) {
		endless(w, r)
		select {
		case left <- struct{}{}:
		default:
		}
	})
	if t.Stream(ctx, c.Fetch(ctx, streamed(site.Get("/"))), "first").Done || len(left) > 0 {
		t.Unmet("the stream ended while the site was still sending")
	}
	c.Drop(ctx)

	if !t.Poll(ctx, t.Wait.Stop, func() bool { return len(left) > 0 }) {
		t.Broken(harness.Mismatch("the server hangs up on the site", fmt.Sprintf("it was still connected %v after its client had left", t.Wait.Stop)))
	}
}, overWebSocket)
