// Package transcript keeps a timed record of what a fake sent and received.
package transcript

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/peerproof/peerproof/internal/text"
)

// Kind says which way an entry went.
type Kind string

// The kinds.
const (
	Sent     Kind = ">"
	Received Kind = "<"
	// Event is not a message: a signal, an exit, a closed connection.
	Event Kind = "!"
)

// A transcript keeps the start and the end of a long exchange, and of each
// message only its start.
const (
	headEntries = 100
	tailEntries = 400
	entryBytes  = 2000
)

// Entry is one line of a transcript.
type Entry struct {
	// Seconds counts from the start of the transcript.
	Seconds float64 `json:"seconds"`
	// Peer tells connections apart. It may be empty.
	Peer string `json:"peer,omitempty"`
	Kind Kind   `json:"kind"`
	// Text is at most 2000 bytes of the message, with control characters escaped.
	Text string `json:"text"`
}

// String reads like: +0.012s > {"id":2}
func (e Entry) String() string {
	return fmt.Sprintf("+%.3fs %s %s", e.Seconds, strings.TrimSpace(e.Peer+" "+string(e.Kind)), e.Text)
}

// Transcript is safe for concurrent use. A nil one records nothing.
type Transcript struct {
	start time.Time

	mu      sync.Mutex
	head    []Entry
	tail    []Entry
	omitted int
}

// New starts a transcript's clock.
func New() *Transcript { return &Transcript{start: time.Now()} }

// Seconds places a moment on the transcript's clock, to the microsecond.
func (t *Transcript) Seconds(moment time.Time) float64 {
	if t == nil {
		return 0
	}
	return float64(moment.Sub(t.start).Microseconds()) / 1e6
}

// Add records a message.
func (t *Transcript) Add(peer string, kind Kind, message []byte) {
	if t == nil {
		return
	}
	entry := Entry{Peer: peer, Kind: kind, Text: text.Clip(message, entryBytes)}
	t.mu.Lock()
	defer t.mu.Unlock()
	entry.Seconds = t.Seconds(time.Now())
	if len(t.head) < headEntries {
		t.head = append(t.head, entry)
		return
	}
	if t.tail = append(t.tail, entry); len(t.tail) > tailEntries {
		t.tail = t.tail[1:]
		t.omitted++
	}
}

// Eventf records something that is not a message.
func (t *Transcript) Eventf(peer, format string, args ...any) {
	t.Add(peer, Event, fmt.Appendf(nil, format, args...))
}

// Entries returns the first 100 and the last 400 entries. An event in between
// says how many were left out.
func (t *Transcript) Entries() []Entry {
	if t == nil {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	var gap []Entry
	if t.omitted > 0 {
		gap = []Entry{{Seconds: t.tail[0].Seconds, Kind: Event, Text: text.Count(t.omitted, "line") + " left out"}}
	}
	entries := slices.Concat(t.head, gap, t.tail)
	for i := range entries {
		entries[i].Text = strings.ReplaceAll(text.Printable(entries[i].Text), "\n", `\n`)
	}
	return entries
}

// String is the entries, one to a line.
func (t *Transcript) String() string {
	var out strings.Builder
	for _, entry := range t.Entries() {
		fmt.Fprintln(&out, entry)
	}
	return out.String()
}
