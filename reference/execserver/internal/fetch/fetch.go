// Package fetch makes the HTTP requests that clients ask the exec server for.
package fetch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/peerproof/peerproof/internal/text"
	"github.com/peerproof/peerproof/spec/execwire"
)

const (
	// maxBodyBytes keeps a reply within the limit of one message.
	maxBodyBytes = 47 << 20
	maxRedirects = 10
)

// The server's own credentials are not for a client to send anywhere.
var ownCredentials = []string{"CODEX_API_KEY", "CODEX_ACCESS_TOKEN", "CODEX_EXEC_SERVER_*", "OPENAI_*", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "OTEL_*"}

// Prepare checks the params and makes the request. Env is the server's variables.
func Prepare(ctx context.Context, params execwire.HTTPRequest, env map[string]string) (*http.Request, error) {
	address, err := url.Parse(params.URL)
	switch {
	case !httpguts.ValidHeaderFieldName(params.Method): // Both are tokens.
		return nil, errors.New("method is invalid")
	case err != nil || (address.Scheme != "http" && address.Scheme != "https") || address.Hostname() == "":
		return nil, errors.New("url must be an absolute http or https URL")
	case params.RedirectPolicy != "" && params.RedirectPolicy != "follow" && params.RedirectPolicy != "stop":
		return nil, errors.New("redirectPolicy must be `follow` or `stop`")
	}
	request, err := http.NewRequestWithContext(ctx, params.Method, params.URL, bytes.NewReader(params.Body))
	if err != nil {
		return nil, err
	}
	for _, header := range params.Headers {
		value, err := valueOf(header, env)
		if err != nil {
			return nil, err
		}
		request.Header.Add(header.Name, value)
	}
	if host := request.Header.Get("Host"); host != "" {
		request.Host = host
	}
	if _, given := request.Header["User-Agent"]; !given {
		request.Header.Set("User-Agent", "") // Go then sends none.
	}
	return request, nil
}

func valueOf(header execwire.HTTPHeader, env map[string]string) (string, error) {
	variable := header.ValueEnvVar
	value := header.Value + env[variable]
	switch {
	case !httpguts.ValidHeaderFieldName(header.Name):
		return "", errors.New("header name is invalid")
	case slices.ContainsFunc(ownCredentials, func(pattern string) bool { return text.Glob(pattern, strings.ToUpper(variable)) }):
		return "", fmt.Errorf("header %s cannot use executor environment variable %s", header.Name, variable)
	case variable != "" && env[variable] == "":
		return "", fmt.Errorf("header %s requires executor environment variable %s", header.Name, variable)
	case !httpguts.ValidHeaderFieldValue(value):
		return "", fmt.Errorf("header value is invalid for %s", header.Name)
	}
	return value, nil
}

// Send returns the response without its body, and the body to read and close.
func Send(transport http.RoundTripper, request *http.Request, followRedirects bool) (execwire.HTTPResponse, io.ReadCloser, error) {
	client := http.Client{Transport: transport, CheckRedirect: func(next *http.Request, earlier []*http.Request) error {
		if !followRedirects {
			return http.ErrUseLastResponse
		}
		if len(earlier) > maxRedirects {
			return fmt.Errorf("more than %d redirects", maxRedirects)
		}
		// Go would keep these for another port or a subdomain.
		if next.URL.Scheme != request.URL.Scheme || next.URL.Host != request.URL.Host {
			for _, name := range []string{"Authorization", "Proxy-Authorization", "Cookie", "Referer"} {
				next.Header.Del(name)
			}
		}
		return nil
	}}
	response, err := client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return execwire.HTTPResponse{}, nil, failure.Err
	}
	result := execwire.HTTPResponse{Status: response.StatusCode}
	for _, name := range slices.Sorted(maps.Keys(response.Header)) {
		for _, value := range response.Header[name] {
			result.Headers = append(result.Headers, execwire.HTTPHeader{Name: strings.ToLower(name), Value: value})
		}
	}
	return result, response.Body, nil
}

// ReadAll reads a body that has to fit in one reply.
func ReadAll(body io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(body, maxBodyBytes+1))
	if len(data) > maxBodyBytes {
		return nil, fmt.Errorf("it has more than %d MiB; use streamResponse", maxBodyBytes>>20)
	}
	return data, err
}

// Stream passes on a body as it comes, and returns the delta that ends it. Deliver
// must not keep the data.
func Stream(requestID string, body io.Reader, deliver func(execwire.BodyDelta)) execwire.BodyDelta {
	buffer := make([]byte, 64<<10)
	for seq := uint64(1); ; {
		n, err := body.Read(buffer)
		if n > 0 {
			deliver(execwire.BodyDelta{RequestID: requestID, Seq: seq, Data: buffer[:n]})
			seq++
		}
		if errors.Is(err, io.EOF) {
			return execwire.BodyDelta{RequestID: requestID, Seq: seq, Done: true}
		}
		if err != nil {
			return execwire.BodyDelta{RequestID: requestID, Seq: seq, Done: true, Error: new(err.Error())}
		}
	}
}
