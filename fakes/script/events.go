package script

// Kind says what an event is about. A fake may add kinds of its own.
type Kind string

// The kinds of event that every fake logs.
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
