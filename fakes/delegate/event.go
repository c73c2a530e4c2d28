package delegate

import (
	"strconv"

	"github.com/peerproof/peerproof/spec/codewire"
)

// Kind says what happened.
type Kind string

// The kinds. A callback that is cancelled or abandoned still returns afterwards.
const (
	ToolCalled            Kind = "tool called"
	ToolCancelled         Kind = "tool cancelled"
	ToolReturned          Kind = "tool returned"
	Notified              Kind = "notified"
	NotificationCancelled Kind = "notification cancelled"
	NotificationReturned  Kind = "notification returned"
	CellClosed            Kind = "cell closed"
	// Abandoned is a callback that ended with [ErrAbandoned].
	Abandoned Kind = "abandoned"
)

// Event is one step of a callback.
type Event struct {
	Kind   Kind
	CellID string
	// Call or Notification is set, as the callback is a tool call or a notification.
	Call         codewire.ToolCall
	Notification codewire.Notification
}

func (e Event) as(kind Kind) Event {
	e.Kind = kind
	return e
}

// String reads like: tool called: tool-1
func (e Event) String() string {
	switch {
	case e.Call.ID != "":
		return string(e.Kind) + ": " + e.Call.ID
	case e.Notification.Text != "":
		return string(e.Kind) + ": " + strconv.Quote(e.Notification.Text)
	default:
		return string(e.Kind)
	}
}
