// Package proxy is the HTTP proxy that the exec server gives to one process.
package proxy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/net/netutil"

	"github.com/peerproof/peerproof/spec/execwire"
)

const (
	// maxRequests counts open tunnels too.
	maxRequests = 1024
	// maxConnections leaves room to tell a client so. Further ones wait to be accepted.
	maxConnections = 2 * maxRequests
	dialTimeout    = 10 * time.Second
)

// Hooks connect a proxy to its process and to the world.
type Hooks struct {
	// Ask, if set, rules on a host that no list names. The zero ruling denies.
	Ask     func(context.Context, execwire.Destination) execwire.Ruling
	Decided func(execwire.PolicyDecision)
	// Lookup is as [net.Resolver.LookupNetIP].
	Lookup func(ctx context.Context, network, host string) ([]netip.Addr, error)
}

// Proxy serves plain HTTP and CONNECT on a loopback port.
type Proxy struct {
	policy   Policy
	hooks    Hooks
	listener net.Listener
	web      *http.Server
	// ctx is cancelled by Close.
	ctx    context.Context
	cancel context.CancelFunc
	// serving is held for reading by each request.
	serving sync.RWMutex
	active  atomic.Int32
}

var quiet = log.New(io.Discard, "", 0)

// Listen takes a port. Connections wait until Serve. The caller must Close it.
func Listen(policy Policy, hooks Hooks) (*Proxy, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	p := &Proxy{policy: policy, hooks: hooks, listener: listener}
	p.ctx, p.cancel = context.WithCancel(context.Background())
	p.web = &http.Server{
		Handler: http.HandlerFunc(p.serve), ReadHeaderTimeout: 30 * time.Second, ErrorLog: quiet,
		BaseContext: func(net.Listener) context.Context { return p.ctx },
	}
	return p, nil
}

// Serve returns when the proxy is closed.
func (p *Proxy) Serve() { _ = p.web.Serve(netutil.LimitListener(p.listener, maxConnections)) }

// Close frees the port and cuts every connection. No hook is called afterwards.
func (p *Proxy) Close() {
	p.cancel()
	_ = p.listener.Close()
	_ = p.web.Close()
	p.serving.Lock()
	defer p.serving.Unlock()
}

// Variables point a process's tools at the proxy, for every host.
func (p *Proxy) Variables() map[string]string {
	variables := map[string]string{"CODEX_NETWORK_PROXY_ACTIVE": "1", "NODE_USE_ENV_PROXY": "1", "ELECTRON_GET_USE_PROXY": "true"}
	for value, names := range map[string]string{
		"http://" + p.listener.Addr().String(): `HTTP_PROXY HTTPS_PROXY ALL_PROXY FTP_PROXY WS_PROXY WSS_PROXY PIP_PROXY
			NPM_CONFIG_PROXY NPM_CONFIG_HTTP_PROXY NPM_CONFIG_HTTPS_PROXY YARN_HTTP_PROXY YARN_HTTPS_PROXY
			BUNDLE_HTTP_PROXY BUNDLE_HTTPS_PROXY DOCKER_HTTP_PROXY DOCKER_HTTPS_PROXY`,
		"": "NO_PROXY NPM_CONFIG_NOPROXY BUNDLE_NO_PROXY",
	} {
		for name := range strings.FieldsSeq(names) {
			variables[name], variables[strings.ToLower(name)] = value, value
		}
	}
	return variables
}

func destinationOf(r *http.Request) (execwire.Destination, error) {
	protocol, defaultPort := "http", "80"
	if r.Method == http.MethodConnect {
		protocol, defaultPort = "https_connect", "443"
	} else if r.URL.Scheme != "http" {
		return execwire.Destination{}, errors.New("this proxy takes CONNECT, or a request for an absolute http URL")
	}
	host := normalize(r.URL.Hostname())
	port, err := strconv.ParseUint(cmp.Or(r.URL.Port(), defaultPort), 10, 16)
	if err != nil || port == 0 || !isHost(host) {
		return execwire.Destination{}, errors.New("the destination is not a host and a port")
	}
	return execwire.Destination{Protocol: protocol, Host: host, Port: uint16(port)}, nil
}

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	p.serving.RLock()
	defer p.serving.RUnlock()
	defer p.active.Add(-1)
	if p.active.Add(1) > maxRequests {
		w.Header().Set("Connection", "close")
		http.Error(w, fmt.Sprintf("the proxy already has its limit of %d requests and tunnels", maxRequests), http.StatusServiceUnavailable)
		return
	}
	destination, err := destinationOf(r)
	if err = cmp.Or(err, p.ctx.Err()); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	switch admitted := p.admit(r, destination); {
	case admitted.Decision != execwire.Allow:
		// What follows a refused CONNECT was meant for the tunnel.
		w.Header().Set("Connection", "close")
		w.Header().Set("X-Proxy-Error", cmp.Or(refusals[admitted.Reason], "blocked-by-policy"))
		http.Error(w, "The network policy refuses this request: "+admitted.Reason, http.StatusForbidden)
	case r.Method == http.MethodConnect:
		p.tunnel(w, admitted)
	default:
		forward(w, r, admitted)
	}
}

func (a admission) dial(ctx context.Context, _, _ string) (net.Conn, error) {
	failure := cmp.Or(a.lookupErr, errors.New("the host has no address"))
	for _, address := range a.addresses {
		conn, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, "tcp", netip.AddrPortFrom(address.Unmap(), a.Port).String())
		if err == nil {
			return conn, nil
		}
		failure = err
	}
	return nil, failure
}

func forward(w http.ResponseWriter, r *http.Request, admitted admission) {
	(&httputil.ReverseProxy{
		Transport: &http.Transport{DialContext: admitted.dial, DisableKeepAlives: true, DisableCompression: true},
		// Go has already replaced a Host header that differs from the URL.
		Rewrite:       func(request *httputil.ProxyRequest) { request.Out.URL = withoutUser(*request.In.URL) },
		FlushInterval: -1,
		ErrorLog:      quiet,
	}).ServeHTTP(w, r)
}

func withoutUser(address url.URL) *url.URL {
	address.User = nil
	return &address
}

func (p *Proxy) tunnel(w http.ResponseWriter, admitted admission) {
	upstream, err := admitted.dial(p.ctx, "", "")
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	defer func() { _ = upstream.Close() }()
	client, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	cut := func() {
		_ = client.Close()
		_ = upstream.Close()
	}
	defer context.AfterFunc(p.ctx, cut)()
	_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n") // A failure shows in the copies.
	early, _ := buffered.Peek(buffered.Reader.Buffered())
	var sending sync.WaitGroup
	sending.Go(func() {
		_, _ = upstream.Write(early)
		_, _ = io.Copy(upstream, client)
		_ = upstream.(*net.TCPConn).CloseWrite()
	})
	_, _ = io.Copy(client, upstream)
	cut()
	sending.Wait()
}
