package transcript_test

import (
	"fmt"
	"testing"

	"github.com/peerproof/peerproof/fakes/transcript"
)

func TestALongExchangeKeepsItsEnds(t *testing.T) {
	record := transcript.New()
	for i := range 1000 {
		record.Add("a", transcript.Sent, fmt.Appendf(nil, "%d\x1b\n", i))
	}
	entries := record.Entries()
	got := fmt.Sprint(len(entries), " ", entries[0].Text, " ", entries[100].Text, " ", entries[len(entries)-1].Text)
	if want := `501 0\x1b\n 500 lines left out 999\x1b\n`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func Example() {
	record := transcript.New()
	record.Add("first", transcript.Sent, []byte(`{"id":2}`))
	record.Eventf("first", "closed with %d", 1000)
	for _, entry := range record.Entries() {
		fmt.Println(entry.Peer, entry.Kind, entry.Text)
	}
	// Output:
	// first > {"id":2}
	// first ! closed with 1000
}

func ExampleEntry_String() {
	fmt.Println(transcript.Entry{Seconds: 0.012, Kind: transcript.Sent, Text: `{"id":2}`})
	// Output: +0.012s > {"id":2}
}
