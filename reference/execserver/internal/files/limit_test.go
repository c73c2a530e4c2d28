//go:build soak && unix

package files

import (
	"fmt"
	"os"
	"testing"

	"github.com/peerproof/peerproof/spec/jsonrpc"
)

func TestLimitOfADirectory(t *testing.T) {
	at := stage(t)
	for i := range 65000 {
		if err := os.WriteFile(at(fmt.Sprint(i)), nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	listing, err := List(at(""))
	result, _ := jsonrpc.Marshal(listing)
	if _, err := jsonrpc.Parse(fmt.Appendf(nil, `{"id":1,"result":%s}`, result)); err != nil || len(listing.Entries) != 65000 {
		t.Errorf("a reply with %d entries: %v", len(listing.Entries), err)
	}
	if err := Write(at("more"), nil); err != nil {
		t.Fatal(err)
	}
	_, past := List(at(""))
	wantLimit(t, err, past, "more than 65000 entries")
}
