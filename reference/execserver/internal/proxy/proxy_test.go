package proxy

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/peerproof/peerproof/internal/seeded"
	"github.com/peerproof/peerproof/spec/execwire"
)

// These tests stop at the decision: nothing is resolved or dialled.

func policyOf(t rapid.TB, domains map[string]string) Policy {
	policy, err := NewPolicy(execwire.ProxyConfig{Enabled: true, Mode: "full", Domains: domains})
	if err != nil {
		t.Fatal(err)
	}
	return policy
}

func TestLists(t *testing.T) {
	policy := policyOf(t, map[string]string{
		"Exact.Test.": "allow", "*.below.test": "allow", "**.all.test": "allow", "bad.all.test": "deny", "[::1]": "allow", "idle.test": "none",
	})
	for host, want := range map[string]string{
		"exact.test": reasonAllowed, "EXACT.test.": reasonAllowed, "a.exact.test": reasonUnlisted, "inexact.test": reasonUnlisted,
		"below.test": reasonUnlisted, "a.b.below.test": reasonAllowed, "notbelow.test": reasonUnlisted, "idle.test": reasonUnlisted,
		"all.test": reasonAllowed, "a.all.test": reasonAllowed, "bad.all.test.": reasonDenied, "0:0::1": reasonAllowed, "127.0.0.1": reasonLocal,
	} {
		if got := policy.judge(normalize(host)); got != want {
			t.Errorf("%s: %s, want %s", host, got, want)
		}
	}
}

func TestAWildcardNeverCoversALocalAddress(t *testing.T) {
	policy := policyOf(t, map[string]string{"*": "allow", "*.localhost": "allow"})
	for host := range strings.FieldsSeq("localhost a.localhost 127.9.9.9 0.0.0.0 10.0.0.1 192.168.0.1 169.254.0.1 100.64.0.1 224.0.0.1 :: ::1 fe80::1%lo fc00::1 ::ffff:10.0.0.1") {
		if got := policy.judge(normalize(host)); got != reasonLocal {
			t.Errorf("%s: %s", host, got)
		}
	}
}

func TestADeniedHostIsDeniedInEverySpelling(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		host := rapid.StringMatching(`([a-c0-9]{1,3}\.){0,2}test`).Draw(t, "host")
		spelled := rapid.SampledFrom([]string{host, strings.ToUpper(host), host + ".", "x." + host + ".."}).Draw(t, "spelling")
		if got := policyOf(t, map[string]string{"*": "allow", host: "allow", "**." + host: "deny"}).judge(normalize(spelled)); got != reasonDenied {
			t.Fatal(got)
		}
	})
}

func TestAListThatCouldBeMisreadIsRefused(t *testing.T) {
	for pattern, action := range map[string]string{"*": "deny", "a*.test": "deny", "site.test:80": "allow", "http://site.test": "deny", "127.1": "deny", "": "allow", "site.test": "block"} {
		if _, err := NewPolicy(execwire.ProxyConfig{Enabled: true, Mode: "full", Domains: map[string]string{pattern: action}}); err == nil {
			t.Errorf("%q: %s was accepted", pattern, action)
		}
	}
}

func TestOddDestinationsAreRefused(t *testing.T) {
	for _, target := range []string{"/relative", "https://site.test/", "http://2130706433/", "http://0x7f.0x1/", "http://site.test:0/", "http://site.test:65536/"} {
		if got, err := destinationOf(httptest.NewRequest(http.MethodGet, target, nil)); err == nil {
			t.Errorf("%s became %+v", target, got)
		}
	}
}

func FuzzDestination(f *testing.F) {
	for _, target := range []string{"Site.Test.:443", "[::FFFF:127.0.0.1]:1", "[fe80::1%25lo]:80", "127.1:80"} {
		f.Add(target)
	}
	f.Fuzz(func(t *testing.T, target string) {
		request, err := http.ReadRequest(bufio.NewReader(strings.NewReader("CONNECT " + target + " HTTP/1.1\r\n\r\n")))
		if err != nil {
			return
		}
		to, err := destinationOf(request)
		if err != nil {
			return
		}
		// A list can name the host as it was asked for, or as it is reported.
		for _, spelled := range []string{request.URL.Hostname(), to.Host} {
			if got := policyOf(t, map[string]string{"*": "allow", spelled: "deny"}).judge(to.Host); got != reasonDenied {
				t.Fatalf("with %q denied, %q is %s", spelled, to.Host, got)
			}
		}
	})
}

func TestOnlyAnAllowedNameIsResolvedAndItMustNotBeLocal(t *testing.T) {
	var looked []string
	p := &Proxy{policy: policyOf(t, map[string]string{"*.allowed.test": "allow"}), hooks: Hooks{
		Decided: func(execwire.PolicyDecision) {},
		Lookup: func(_ context.Context, _, host string) ([]netip.Addr, error) {
			if looked = append(looked, host); host == "gone.allowed.test" {
				return nil, errors.New("no such host")
			}
			return []netip.Addr{netip.MustParseAddr("203.0.113.1"), netip.MustParseAddr("::ffff:127.0.0.1")}, nil
		},
	}}
	for _, test := range [][2]string{{"other.test", reasonUnlisted}, {"rebound.allowed.test", reasonLocal}, {"gone.allowed.test", reasonAllowed}} {
		if got := p.admit(httptest.NewRequest(http.MethodGet, "/", nil), execwire.Destination{Host: test[0]}); got.Reason != test[1] {
			t.Errorf("%s: %s", test[0], got.Reason)
		}
	}
	if got := strings.Join(looked, " "); got != "rebound.allowed.test gone.allowed.test" {
		t.Errorf("looked up %s", got)
	}
}

func TestRequestsPastTheLimitAreRefusedAtOnce(t *testing.T) {
	var asked, served sync.WaitGroup
	release := make(chan struct{})
	p := &Proxy{ctx: t.Context(), policy: policyOf(t, nil), hooks: Hooks{
		Decided: func(execwire.PolicyDecision) {},
		Ask: func(context.Context, execwire.Destination) execwire.Ruling {
			asked.Done()
			<-release
			return execwire.Ruling{}
		},
	}}
	answer := func() string {
		w := httptest.NewRecorder()
		p.serve(w, httptest.NewRequest(http.MethodGet, "http://site.test/", nil))
		return fmt.Sprint(w.Code, " ", w.Body)
	}
	asked.Add(1024)
	for range 1024 {
		served.Go(func() { answer() })
	}
	asked.Wait()
	if got := answer(); !strings.HasPrefix(got, "503 the proxy already has its limit of 1024") {
		t.Errorf("past the limit: %s", got)
	}
	close(release)
	served.Wait()
	asked.Add(1)
	if got := answer(); !strings.HasPrefix(got, "403") {
		t.Errorf("once they have ended: %s", got)
	}
}

func TestAConnectionPastTheLimitWaitsItsTurn(t *testing.T) {
	p, err := Listen(policyOf(t, nil), Hooks{})
	if err != nil {
		t.Fatal(err)
	}
	defer p.Close()
	accepted := make(chan net.Conn, 2048+1)
	p.web.ConnState = func(conn net.Conn, state http.ConnState) {
		if state == http.StateNew {
			accepted <- conn
		}
	}
	go p.Serve()
	dial := func() net.Conn {
		conn, err := net.Dial("tcp", p.listener.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = conn.Close() })
		return conn
	}
	var last net.Conn
	for range 2048 {
		last = dial()
		<-accepted
	}
	dial()
	// The listener had the waiting connection before this request was sent.
	fmt.Fprint(last, "GET / HTTP/1.1\r\nHost: site.test\r\n\r\n")
	if answer, err := bufio.NewReader(last).ReadString('\n'); !strings.HasPrefix(answer, "HTTP/1.1 400") || len(accepted) > 0 {
		t.Fatalf("at the limit: %q, %v; %d more were accepted", answer, err, len(accepted))
	}
	_ = last.Close()
	<-accepted
}
