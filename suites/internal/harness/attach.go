package harness

import (
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"sync/atomic"
	"time"

	"github.com/peerproof/peerproof/collector"
	"github.com/peerproof/peerproof/spec"
)

const needsLaunch = "it has to start the program, signal it or read its streams, and the target is attached to by URL"

// Attached reports whether the program is already up at Program.URL. A case then
// cannot launch it: trying to makes the rule not applicable.
func (j Job) Attached() bool { return j.Program.URL != "" }

func (j Job) ruledOutByAttachment(rule spec.Rule, launches bool) string {
	switch {
	case !j.Attached():
		return ""
	case slices.Contains(rule.Features, spec.HostProcesses):
		return "it watches processes by pid, and those of a target attached to by URL may be on another machine"
	case launches:
		return needsLaunch
	case slices.Contains(rule.Features, spec.Telemetry) && j.Program.Collector == "":
		return "needs --collector HOST:PORT, the address that the attached target exports to"
	}
	return ""
}

// fixedAddress passes exports on to the collector of the case that is running. It
// stays open between cases, since an exporter that is refused backs off for seconds.
// So a case may receive late records of an earlier one, and must know its own by id.
type fixedAddress struct {
	destination atomic.Pointer[collector.Collector]
	// idle takes what comes between cases.
	idle *collector.Collector
}

// fixedAddresses is guarded by the lock that lets one case run at a time.
var fixedAddresses = map[string]*fixedAddress{}

func (c *Case) receiveAtFixedAddress() {
	address := c.Program.Collector
	if address == "" {
		return
	}
	if fixedAddresses[address] == nil {
		opened, err := openFixedAddress(address)
		if err != nil {
			c.Abort("cannot receive telemetry at %s: %v", address, err)
		}
		fixedAddresses[address] = opened
	}
	fixed := fixedAddresses[address]
	fixed.destination.Store(c.Collector)
	c.Cleanup(func() { fixed.destination.Store(fixed.idle) })
}

func openFixedAddress(address string) (*fixedAddress, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	fixed := &fixedAddress{}
	if fixed.idle, err = collector.New(collector.Options{}); err != nil {
		_ = listener.Close()
		return nil, err
	}
	fixed.destination.Store(fixed.idle)

	var accepted, forwarded http.Protocols
	accepted.SetHTTP1(true)
	accepted.SetUnencryptedHTTP2(true)
	forwarded.SetUnencryptedHTTP2(true) // It carries gRPC and plain HTTP alike.
	quiet := log.New(io.Discard, "", 0)
	proxy := &httputil.ReverseProxy{
		Transport: &http.Transport{Protocols: &forwarded, DisableKeepAlives: true, DisableCompression: true},
		ErrorLog:  quiet,
		Rewrite: func(request *httputil.ProxyRequest) {
			to, _ := url.Parse(fixed.destination.Load().URL())
			request.Out.URL.Scheme, request.Out.URL.Host = to.Scheme, to.Host
		},
		// The case has closed its collector, and has no more use for the records.
		ErrorHandler: func(w http.ResponseWriter, request *http.Request, _ error) {
			w.Header().Set("Content-Type", request.Header.Get("Content-Type"))
			w.Header().Set("Grpc-Status", "0")
		},
	}
	server := &http.Server{Handler: proxy, Protocols: &accepted, ReadHeaderTimeout: time.Minute, ErrorLog: quiet}
	go func() { _ = server.Serve(listener) }() // Until the process exits.
	return fixed, nil
}
