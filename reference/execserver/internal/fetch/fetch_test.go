package fetch_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	"github.com/jarcoal/httpmock"

	"github.com/peerproof/peerproof/reference/execserver/internal/fetch"
	"github.com/peerproof/peerproof/spec/execwire"
)

var env = map[string]string{"PASS": "made-up", "LINES": "a\nb", "OPENAI_API_KEY": "own"}

func get(url string, headers ...execwire.HTTPHeader) execwire.HTTPRequest {
	return execwire.HTTPRequest{Method: http.MethodGet, URL: url, Headers: headers}
}

func send(t *testing.T, mock *httpmock.MockTransport, params execwire.HTTPRequest) (execwire.HTTPResponse, error) {
	t.Helper()
	request, err := fetch.Prepare(t.Context(), params, env)
	if err != nil {
		t.Fatal(err)
	}
	response, body, err := fetch.Send(mock, request, params.RedirectPolicy != "stop")
	if err == nil {
		defer body.Close()
		response.Body, err = fetch.ReadAll(body)
	}
	return response, err
}

func redirect(to string) httpmock.Responder {
	return httpmock.NewStringResponder(http.StatusTemporaryRedirect, "").HeaderSet(http.Header{"Location": {to}})
}

func echo(r *http.Request) (*http.Response, error) {
	body, err := io.ReadAll(r.Body)
	response := httpmock.NewStringResponse(http.StatusTeapot, r.Host+"|"+r.Header.Get("Authorization")+"|"+string(body))
	response.Header = http.Header{"Set-Cookie": {"b", "a"}}
	return response, err
}

func TestARequestAndItsResponse(t *testing.T) {
	mock := httpmock.NewMockTransport()
	mock.RegisterResponder(http.MethodPut, "https://site.test/a?q=1", echo)
	params := get("https://site.test/a?q=1", execwire.HTTPHeader{Name: "authorization", Value: "Bearer ", ValueEnvVar: "PASS"}, execwire.HTTPHeader{Name: "host", Value: "virtual.test"})
	params.Method, params.Body = http.MethodPut, []byte("body")

	got, err := send(t, mock, params)
	want := execwire.HTTPResponse{
		Status: http.StatusTeapot, Headers: []execwire.HTTPHeader{{Name: "set-cookie", Value: "b"}, {Name: "set-cookie", Value: "a"}},
		Body: []byte("virtual.test|Bearer made-up|body"),
	}
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Error(diff, err)
	}
}

func TestCredentialsFollowARedirectOnlyWithinTheOrigin(t *testing.T) {
	for to, want := range map[string]string{
		"https://site.test/next": "|secret|body", "https://site.test:8443/next": "||body", "http://site.test/next": "||body", "https://sub.site.test/next": "||body",
	} {
		mock := httpmock.NewMockTransport()
		mock.RegisterResponder(http.MethodPost, "https://site.test/first", redirect(to))
		mock.RegisterResponder(http.MethodPost, to, echo)
		params := get("https://site.test/first", execwire.HTTPHeader{Name: "Authorization", Value: "secret"})
		params.Method, params.Body = http.MethodPost, []byte("body")
		if got, err := send(t, mock, params); err != nil || !strings.HasSuffix(string(got.Body), want) {
			t.Errorf("%s got %q, %v", to, got.Body, err)
		}
	}
}

func TestRedirectsAreBounded(t *testing.T) {
	mock, params := httpmock.NewMockTransport(), get("http://site.test/?key=secret")
	mock.RegisterNoResponder(redirect(params.URL))
	if _, err := send(t, mock, params); err == nil || err.Error() != "more than 10 redirects" || mock.GetTotalCallCount() != 11 {
		t.Errorf("%v after %d requests", err, mock.GetTotalCallCount())
	}
	mock.RegisterResponder(http.MethodGet, "http://site.test/0", httpmock.NewStringResponder(http.StatusOK, "end"))
	for i := range 10 {
		mock.RegisterResponder(http.MethodGet, fmt.Sprint("http://site.test/", i+1), redirect(fmt.Sprint("/", i)))
	}
	if got, err := send(t, mock, get("http://site.test/10")); err != nil || string(got.Body) != "end" {
		t.Errorf("after 10 redirects: %q, %v", got.Body, err)
	}
	params.RedirectPolicy = "stop"
	if got, err := send(t, mock, params); err != nil || got.Status != http.StatusTemporaryRedirect {
		t.Errorf("status %d, %v", got.Status, err)
	}
}

func TestBadParamsNameTheirCause(t *testing.T) {
	const url = "http://site.test/"
	for want, params := range map[string]execwire.HTTPRequest{
		"method is invalid":       {URL: url},
		"url must be":             get("http:///no-host"),
		"redirectPolicy must be":  {Method: http.MethodGet, URL: url, RedirectPolicy: "never"},
		"name is invalid":         get(url, execwire.HTTPHeader{Name: "a b"}),
		"value is invalid":        get(url, execwire.HTTPHeader{Name: "X", ValueEnvVar: "LINES"}),
		"requires executor":       get(url, execwire.HTTPHeader{Name: "X", ValueEnvVar: "UNSET"}),
		"cannot use executor env": get(url, execwire.HTTPHeader{Name: "X", ValueEnvVar: "OPENAI_API_KEY"}),
	} {
		if _, err := fetch.Prepare(t.Context(), params, env); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestABodyMustFitInOneMessage(t *testing.T) {
	body := make([]byte, 47<<20+1)
	if got, err := fetch.ReadAll(bytes.NewReader(body[1:])); err != nil || len(got) != 47<<20 {
		t.Errorf("at the limit: %d bytes, %v", len(got), err)
	}
	if _, err := fetch.ReadAll(bytes.NewReader(body)); err == nil || !strings.Contains(err.Error(), "use streamResponse") {
		t.Error(err)
	}
}

func TestAStreamEndsWithItsError(t *testing.T) {
	var got []string
	body := io.MultiReader(strings.NewReader("a"), strings.NewReader("b"), iotest.ErrReader(errors.New("cut")))
	last := fetch.Stream("id", body, func(delta execwire.BodyDelta) { got = append(got, string(delta.Data)) })
	if !cmp.Equal(got, []string{"a", "b"}) || !cmp.Equal(last, execwire.BodyDelta{RequestID: "id", Seq: 3, Done: true, Error: new("cut")}) {
		t.Errorf("%q, then %+v", got, last)
	}
}
