package execserver

import (
	"bufio"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/peerproof/peerproof/internal/millis"
	"github.com/peerproof/peerproof/internal/text"
	"github.com/peerproof/peerproof/spec/execwire"
)

const loopback = "127.0.0.1"

// listing is a proxy with the given host and action pairs, which protects local addresses.
func listing(pairs ...string) execwire.NetworkProxy {
	wanted := execwire.NetworkProxy{Proxy: execwire.ProxyConfig{Enabled: true, Mode: "full", Domains: map[string]string{}}}
	for i := 0; i < len(pairs); i += 2 {
		wanted.Proxy.Domains[pairs[i]] = pairs[i+1]
	}
	return wanted
}

// unprotected makes the case's site stand for any host.
func unprotected(wanted execwire.NetworkProxy) execwire.NetworkProxy {
	wanted.Proxy.AllowLocalBinding = true
	return wanted
}

func asking(timeout time.Duration, wanted execwire.NetworkProxy) execwire.NetworkProxy {
	wanted.PolicyDecisionTimeoutMs = new(millis.Of(timeout))
	return wanted
}

// proxied is a process that waits for a line, and its proxy. We use the proxy in its
// place, so the children need no HTTP client.
type proxied struct {
	*child
	scheme  string
	address string
}

// Proxied is the params of a process that prints its proxy and waits for a line.
func (t *server) Proxied(wanted execwire.NetworkProxy) execwire.StartParams {
	return t.Printing("HTTP_PROXY", wanted)
}

// Printing is Proxied for any variable.
func (t *server) Printing(variable string, wanted execwire.NetworkProxy) execwire.StartParams {
	t.NeedLoopback()
	params := t.Shell(`echo "$` + variable + `"; ` + waitForLine)
	params.NetworkProxy = &wanted
	return params
}

// StartProxied starts a process with a proxy.
func (c *client) StartProxied(ctx context.Context, wanted execwire.NetworkProxy) *proxied {
	return c.Start(ctx, c.t.Proxied(wanted)).Proxy(ctx)
}

// Proxy reads the address that the process printed. Its scheme is http, or one of the others.
func (p *child) Proxy(ctx context.Context, otherSchemes ...string) *proxied {
	line := strings.TrimSpace(p.AwaitOutput(ctx, "\n").Output())
	address, err := url.Parse(line)
	if err == nil && (address.Scheme == "http" || slices.Contains(otherSchemes, address.Scheme)) {
		// Anything else could point us at another machine.
		if at, err := netip.ParseAddrPort(strings.Replace(address.Host, "localhost", loopback, 1)); err == nil && at.Addr().IsLoopback() {
			return &proxied{child: p, scheme: address.Scheme, address: at.String()}
		}
	}
	p.c.t.Unmet("the child's proxy is %q, not an address such as http://127.0.0.1:4000", text.Clip(line, 120))
	return nil
}

// End lets the process finish.
func (p *proxied) End(ctx context.Context) { p.Type(ctx, "\n").Finish(ctx) }

// attempt is a request to a proxy.
type attempt struct {
	t      *server
	conn   net.Conn
	reader *bufio.Reader
	method string
	// Header is that of the answer, once Status has read it.
	Header http.Header
}

// Connect asks for a tunnel to HOST:PORT.
func (p *proxied) Connect(ctx context.Context, address string, headers ...string) *attempt {
	return p.dial(ctx).send(http.MethodConnect, address, address, "", headers)
}

// Request sends a plain HTTP request.
func (p *proxied) Request(ctx context.Context, method string, to *site, path, body string, headers ...string) *attempt {
	return p.dial(ctx).send(method, to.URL(path), to.Address, body, headers)
}

// Tunnels reports whether the proxy, in its own protocol, agrees to a tunnel to the site.
func (p *proxied) Tunnels(ctx context.Context, to *site) bool {
	if p.scheme == "http" {
		return p.Connect(ctx, to.Address).NeedAnswer() == allowed
	}
	a := p.dial(ctx)
	_ = a.conn.SetDeadline(time.Now().Add(a.t.Wait.Reply))
	// Each answer of SOCKS5 (RFC 1928) starts with the version, and then 0 for yes.
	agrees := func(request ...byte) bool {
		_, _ = a.conn.Write(request) // A failure shows as the lack of an answer.
		answer, _ := io.ReadAll(io.LimitReader(a.reader, 2))
		a.t.Transcript.Eventf("proxy", "we send the SOCKS5 bytes [% x], and get [% x]", request, answer)
		return string(answer) == "\x05\x00"
	}
	const version, noAuthentication, connect, ipv4 = 5, 0, 1, 1
	return agrees(version, 1, noAuthentication) &&
		agrees(binary.BigEndian.AppendUint16([]byte{version, connect, 0, ipv4, 127, 0, 0, 1}, uint16(to.Port))...)
}

func (p *proxied) dial(ctx context.Context) *attempt {
	t := p.c.t
	conn, err := new(net.Dialer).DialContext(t.Within(ctx, t.Wait.Reply), "tcp", p.address)
	if err != nil {
		t.Unmet("the child's proxy cannot be reached: %v", err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	return &attempt{t: t, conn: conn, reader: bufio.NewReader(conn)}
}

func (a *attempt) send(method, target, host, body string, headers []string) *attempt {
	if body != "" {
		headers = append(headers, fmt.Sprint("Content-Length: ", len(body)))
	}
	a.t.Transcript.Eventf("proxy", "we send %s %s", method, target)
	a.method = method
	// A failure shows as the lack of an answer.
	fmt.Fprintf(a.conn, "%s %s HTTP/1.1\r\n%s\r\n\r\n%s", method, target, strings.Join(append([]string{"Host: " + host}, headers...), "\r\n"), body)
	return a
}

// Status describes the answer, as in "status 403".
func (a *attempt) Status() string { return a.StatusWithin(a.t.Wait.Reply) }

// StatusWithin is Status with another wait.
func (a *attempt) StatusWithin(wait time.Duration) string {
	_ = a.conn.SetDeadline(time.Now().Add(wait))
	status := unanswered
	//nolint:bodyclose // The connection is closed with the case.
	if response, err := http.ReadResponse(a.reader, &http.Request{Method: a.method}); err == nil {
		status, a.Header = fmt.Sprint("status ", response.StatusCode), response.Header
		if a.method != http.MethodConnect {
			_, _ = io.Copy(io.Discard, io.LimitReader(response.Body, 1<<20))
		}
	}
	a.t.Transcript.Eventf("proxy", "we get %s", status)
	return status
}

// Need makes the status a step of the case.
func (a *attempt) Need(status string) *attempt {
	if got := a.Status(); got != status {
		a.t.Unmet("a %s through the proxy got %s, not %s", a.method, got, status)
	}
	return a
}

// NeedAnswer is Status for a request that may get any, but must get one.
func (a *attempt) NeedAnswer() string {
	status := a.Status()
	if status == unanswered {
		a.t.Unmet("a %s through the proxy got no answer", a.method)
	}
	return status
}

// Reset drops the connection so that the proxy's side of it does not linger. One that
// does keeps the port taken, unless the proxy happens to have set SO_REUSEADDR.
func (a *attempt) Reset() {
	_ = a.conn.(*net.TCPConn).SetLinger(0)
	_ = a.conn.Close()
}

// Through sends a request inside the tunnel.
func (a *attempt) Through(to *site, path string) *attempt {
	return a.send(http.MethodGet, path, to.Address, "", nil)
}

// Question waits for a network/policyRequest, counting from 0.
func (p *proxied) Question(ctx context.Context, index int) reply {
	message, err := p.PolicyRequest(p.c.t.Within(ctx, p.c.t.Wait.Reply), index)
	return reply{to: "network/policyRequest", Message: message, err: err}
}

// Decision waits for a network/policyDecision, counting from 0.
func (p *proxied) Decision(ctx context.Context, index int) reply {
	message, err := p.PolicyDecision(p.c.t.Within(ctx, p.c.t.Wait.Reply), index)
	return reply{to: "network/policyDecision", Message: message, err: err}
}

// Answer replies to a network/policyRequest, counting from 0.
func (p *proxied) Answer(ctx context.Context, index int, result any) {
	question := p.Question(ctx, index)
	if question.err != nil {
		p.c.t.Unmet("no network/policyRequest came: %v", question.err)
	}
	p.c.t.Must(p.c.Answer(question.Message, result))
}

// Questions counts the server's requests so far.
func (c *client) Questions(ctx context.Context) (count int) {
	c.Barrier(ctx)
	for _, m := range c.Messages() {
		if m.IsRequest() {
			count++
		}
	}
	return count
}

func ruling(kind, reason string) execwire.PolicyAnswer {
	return execwire.PolicyAnswer{Decision: execwire.Ruling{Type: kind, Reason: reason}}
}
