package script

import (
	"fmt"
	"maps"
	"slices"

	"github.com/peerproof/peerproof/internal/text"
)

// Kind says what an event is about. A fake may add kinds of its own.
type Kind string

// The kinds of event that the engine logs.
const (
	// Received and Sent have a Message or, for what is not JSON, Bytes.
	Received Kind = "received"
	Sent     Kind = "sent"
	// Stepped says that the step in Text began. ID is that of its list, and Next names
	// the following step.
	Stepped Kind = "step"
	// Wanted says that a message must come that fits Pattern, and Met that one did.
	Wanted Kind = "wanted"
	Met    Kind = "met"
	// AtGate says that the script waits at the gate named by Text.
	AtGate Kind = "gate"
	// Failed says that a step of the list ID went wrong, and why.
	Failed Kind = "failed"
)

// Event is one thing that happened in a session.
type Event struct {
	Kind    Kind   `json:"event"`
	Peer    string `json:"peer,omitzero"`
	Message JSON   `json:"message,omitzero"`
	Bytes   []byte `json:"bytes,omitzero"`
	ID      int    `json:"id,omitzero"`
	Text    string `json:"text,omitzero"`
	Next    string `json:"next,omitzero"`
	Pattern JSON   `json:"pattern,omitzero"`
}

// Problems lists the failed steps, the unmet expectations and the unused steps of one
// session. It needs only the events, so it also serves a fake that was killed.
func Problems(events []Event) []string {
	var failures, unmet, unused []string
	received := map[string][]JSON{}
	open := map[int]Event{}
	for _, event := range events {
		switch event.Kind {
		case Received:
			if event.Message != "" {
				received[event.Peer] = append(received[event.Peer], event.Message)
			}
		case Stepped, Wanted:
			open[event.ID] = event
		case Met:
			delete(open, event.ID)
		case Failed:
			failures = append(failures, event.Text)
			delete(open, event.ID)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(open)) {
		if event := open[id]; event.Kind == Wanted {
			unmet = append(unmet, fmt.Sprintf("unmet: %s\n%s", event.Text, Nearest(event.Pattern, received[event.Peer])))
		} else if event.Next != "" {
			unused = append(unused, fmt.Sprintf("unused: %s\n%s", event.Next, text.Field("reached", event.Text)))
		}
	}
	problems := slices.Concat(failures, unmet, unused)
	for i := range problems {
		problems[i] = text.Printable(problems[i])
	}
	return problems
}
