package execserver

import (
	"context"
	"net/http"
	"strings"

	"github.com/peerproof/peerproof/fakes/registry"
	"github.com/peerproof/peerproof/spec/execwire"
	"github.com/peerproof/peerproof/suites/internal/harness"
)

// Each function here puts a canary in every input and output of one feature, proves
// that it was delivered, and also provokes the errors that are likely to quote it.

func plantInFiles(ctx context.Context, t *server) (canaries harness.Canaries) {
	folder, name, copied := canaries.New("fs/createDirectory, params.path"), canaries.New("fs/writeFile, params.path"), canaries.New("fs/copy, params.destinationPath")
	contents, id := canaries.New("the contents of a file"), canaries.New("fs/open, params.handleId")
	missing, bad := canaries.New("the path of a missing file"), canaries.New("a path or data that is malformed")
	c, file := t.Connect(ctx), folder+"/"+name
	for _, step := range []call{
		{execwire.MethodCreateDirectory, t.At(folder)}, {execwire.MethodWriteFile, t.Writing(file, contents)},
		{execwire.MethodCopy, t.Copying(file, copied)}, {execwire.MethodOpen, t.Opening(id, copied, "")},
	} {
		c.Do(ctx, step.method, step.params, later())
	}
	t.proveDelivery(string(decode[execwire.Block](t, c.Call(ctx, execwire.MethodReadBlock, block(id, 0, 100), later())).Data), contents)

	written := canaries.New("fs/writeBlock, params.chunk")
	for _, step := range []call{
		{execwire.MethodClose, handle(id)}, {execwire.MethodReadBlock, block(id, 0, 1)},
		{execwire.MethodOpen, t.Opening(id, copied, execwire.OpenReplace)}, {execwire.MethodWriteBlock, blockOf(id, 0, written)},
		{execwire.MethodReadFile, t.At(file)}, {execwire.MethodGetMetadata, t.At(file)}, {execwire.MethodCanonicalize, t.At(file)},
		{execwire.MethodReadDirectory, t.At(folder)}, {execwire.MethodWalk, t.Walking(folder)}, {execwire.MethodWatchMissing, t.Watching(1, missing)},
		{execwire.MethodGetMetadataBatch, execwire.MetadataBatchParams{Paths: []execwire.FileURI{t.URI(file), t.URI(missing)}}},
		{execwire.MethodReadFile, t.At(missing)}, {execwire.MethodReadFile, t.At(folder)}, {execwire.MethodReadFile, execwire.PathParams{Path: execwire.FileURI(bad)}},
		{execwire.MethodWriteFile, edited(t.Writing(file, ""), "dataBase64", quoted(bad+"!"))}, {execwire.MethodRemove, t.At(folder)},
	} {
		c.Answered(ctx, step.method, step.params, later())
	}
	return canaries
}

// echoing answers with a canary in a header and another in the body.
func echoing(canaries *harness.Canaries, what string) (_ http.HandlerFunc, body string) {
	header, body := canaries.New("a header of "+what), canaries.New("the body of "+what)
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Set-Cookie", header)
		sendNow(w, body)
	}, body
}

// proveVisit checks that the site's last request held each canary.
func (s *site) proveVisit(canaries ...string) {
	got := s.LastVisit()
	s.t.proveDelivery(got.URI+got.Body+got.Header.Get("Authorization"), canaries...)
}

func plantInHTTP(ctx context.Context, t *server) (canaries harness.Canaries) {
	handler, answer := echoing(&canaries, "an HTTP response")
	c, site := t.Connect(ctx), t.NewSite(handler)
	path, query := canaries.New("http/request, the path in params.url"), canaries.New("http/request, the query in params.url")
	header, body := canaries.New("http/request, params.headers"), canaries.New("http/request, params.bodyBase64")
	params := site.Get("/"+path+"?key="+query, "Authorization", "Bearer "+header)
	params.Method, params.Body = http.MethodPost, []byte(body)

	t.proveDelivery(string(c.Fetch(ctx, params, later()).Body), answer)
	site.proveVisit(path, query, header, body)
	t.proveDelivery(t.Stream(ctx, c.Fetch(ctx, streamed(params), later()), "").Body, answer)
	rude := t.NewSite(func(w http.ResponseWriter, _ *http.Request) { hangUp(w) })
	for _, url := range []string{strings.Replace(params.URL, site.Address, rude.Address, 1), "ftp" + strings.TrimPrefix(params.URL, "http")} {
		c.Answered(ctx, execwire.MethodHTTPRequest, edited(params, "url", quoted(url)), later())
	}
	return canaries
}

func plantInProxy(ctx context.Context, t *server) (canaries harness.Canaries) {
	handler, _ := echoing(&canaries, "a response through the proxy")
	c, site := t.Connect(ctx), t.NewSite(handler)
	path, query := canaries.New("the path of a request to the proxy"), canaries.New("the query of a request to the proxy")
	header, body := canaries.New("a header of a request to the proxy"), canaries.New("the body of a request to the proxy")
	tunnelled := canaries.New("the bytes in a tunnel")
	headers := []string{"Authorization: Bearer " + header, "Proxy-Authorization: Bearer " + header, "User-Agent: " + canaries.New("the User-Agent of a request to the proxy")}

	for status, wanted := range map[string]execwire.NetworkProxy{allowed: listing(loopback, execwire.Allow), refused: listing()} {
		p := c.StartAs(ctx, newIdentity(), t.Proxied(wanted)).Proxy(ctx)
		p.Request(ctx, http.MethodPost, site, "/"+path+"?key="+query, body, headers...).Need(status)
		if tunnel := p.Connect(ctx, site.Address, headers...).Need(status); status == allowed {
			site.proveVisit(path, query, header, body)
			tunnel.Through(site, "/"+tunnelled).Need(allowed)
		}
		p.End(ctx)
	}
	t.expected = append(t.expected, policyEvent)
	return canaries
}

func plantInDenial(ctx context.Context, t *server) (canaries harness.Canaries) {
	denied, output := canaries.New("the path that the sandbox denied"), canaries.New("the output of a denied child")
	tree := canaries.New("process/start, a path in params.sandbox")
	c := t.ConnectIn(ctx, `mkdir "$(echo $1 | `+rot13Command+`)"`, rot13(tree))
	script := `echo $2 | ` + rot13Command + ` >&2; set -- "$(echo $1 | ` + rot13Command + `)"; ` + deniedWrite
	done := c.StartAs(ctx, newIdentity(), within(t.ReadOnly(t.Writable(tree)), t.Shell(script, rot13(denied), rot13(output)))).Finish(ctx)
	if !c.Ending(ctx, done).SandboxDenied {
		t.Unmet("a write from a read-only sandbox was not reported as denied")
	}
	t.proveDelivery(done.Output(), denied, output)
	t.expected = append(t.expected, deniedEvent)
	return canaries
}

func plantInTokens(ctx context.Context, t *server) (canaries harness.Canaries) {
	t.LaunchWithToken(ctx, canaries.New("the server's token"))
	for _, scheme := range []string{"Bearer", "Basic"} {
		if got := t.Upgrade(ctx, scheme+" "+canaries.New("a wrong token, under the scheme "+scheme)); got != "status 401" {
			t.Unmet("an upgrade with a wrong token got %s", got)
		}
	}
	t.Connect(ctx)
	return canaries
}

func plantInRemote(ctx context.Context, t *server) (canaries harness.Canaries) {
	t.Remote(ctx, remoteLaunch{apiKey: canaries.New("CODEX_API_KEY"), Options: registry.Options{Ticket: canaries.New("the query of the relay's URL")}})
	t.remote.client.Authorization = canaries.New("a relay client's authorization")
	t.Connect(ctx)
	if len(t.Posted("validate")) == 0 {
		t.Unmet("the server did not ask the registry about its client")
	}
	question := t.Posted("validate")[0]
	t.proveDelivery(question.Header.Get("Authorization")+string(question.Body), t.remote.apiKey, t.remote.client.Authorization)
	t.remote.Cut() // Errors about the relay are where its URL turns up.
	return canaries
}
