//go:build soak

// These limits take seconds, or hundreds of megabytes, to reach.

package codemode_test

import (
	"testing"

	"github.com/peerproof/peerproof/reference/codemode"
	"github.com/peerproof/peerproof/spec/codewire"
)

// mebibyte is a string of just under 1 MiB, which leaves room for what each entry costs.
const mebibyte = `const s = "€".repeat(349_000); `

func TestLimitOnTheHeapByDefault(t *testing.T) {
	session := open(t, newHost(t, codemode.Options{}), codewire.SessionOptions{})

	expectOutput(t, run(t, session, `text(new ArrayBuffer(511 << 20).byteLength >> 20)`), "511")
	expectFailure(t, run(t, session, `new ArrayBuffer(512 << 20)`), "out of memory")
}

func TestLimitOnOutputByDefault(t *testing.T) {
	flood := run(t, open(t, newHost(t, codemode.Options{}), codewire.SessionOptions{}), mebibyte+`for (;;) text(s)`)

	if expectFailure(t, flood, "more than 268435456 bytes of uncollected output"); len(flood.Items) != 256 {
		t.Errorf("%d items are kept", len(flood.Items))
	}
}

func TestLimitOnStoredValuesByDefault(t *testing.T) {
	session := open(t, newHost(t, codemode.Options{}), codewire.SessionOptions{})

	expectOutput(t, run(t, session, mebibyte+`for (let i = 0; i < 256; i++) store(i, s)`), "")
	expectFailure(t, run(t, session, mebibyte+`store(256, s)`), "more than 268435456 bytes of stored values")
}

func TestLimitOnTheStreamsOfAConnection(t *testing.T) {
	transport, address := serveTCP(t, newHost(t, codemode.Options{}))
	conn, err := transport.NewClientConn(t.Context(), "http", address)
	check(t, err)
	t.Cleanup(func() { _ = conn.Close() })

	for range 8192 {
		response, err := conn.RoundTrip(newCall(t, address, "OpenSession", "\x00\x00\x00\x00\x00"))
		check(t, err)
		defer response.Body.Close()
	}
	if open, free := conn.InFlight(), conn.Available(); open != 8192 || free != 0 {
		t.Errorf("%d streams are open, and the host allows %d more", open, free)
	}
}
