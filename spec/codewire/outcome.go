package codewire

import (
	"fmt"
	"time"

	"google.golang.org/grpc/codes"
)

// State is how an observation ended.
type State string

// The states.
const (
	Yielded    State = "yielded"    // the cell runs on
	Pending    State = "pending"    // the cell can only wait; see [Session.ExecuteToPending]
	Completed  State = "completed"  // the script has ended, perhaps with an error
	Terminated State = "terminated" // the cell was stopped
)

// Outcome ends an observation.
type Outcome struct {
	CellID string `json:"cell"`
	State  State  `json:"state"`
	// Items are the output since the previous outcome.
	Items []Item `json:"items"`
	// Error is what the script threw. It may be empty and yet not nil.
	Error *string `json:"error,omitempty"`
	// Missing means that the cell is unknown or already collected.
	Missing bool `json:"missing,omitempty"`
	// PendingCalls are the ids of the unanswered tool calls, in the state Pending.
	PendingCalls []string `json:"pendingCalls,omitempty"`
	// HeldFor is how long a result waited to be collected, where that is known.
	HeldFor time.Duration `json:"-"`
}

// MissingCell is the outcome for a cell that is unknown or already collected.
func MissingCell(cellID string) Outcome {
	return Outcome{CellID: cellID, State: Completed, Missing: true, Error: new("exec cell " + cellID + " not found")}
}

// Texts are the outcome's text items.
func (o Outcome) Texts() []string {
	var texts []string
	for _, item := range o.Items {
		if item.Kind == Text {
			texts = append(texts, item.Value)
		}
	}
	return texts
}

// ItemKind says what an item holds.
type ItemKind string

// The kinds of item.
const (
	Text  ItemKind = "text"
	Image ItemKind = "image"
	Audio ItemKind = "audio"
)

// Item is a piece of a cell's output.
type Item struct {
	Kind ItemKind `json:"kind"`
	// Value is the text, or the data: URL of an image or audio.
	Value string `json:"value"`
	// Detail is auto, low, high or original, for an image.
	Detail string `json:"detail,omitempty"`
}

// Error is a host's refusal of a request. The framed wire has no codes, so there
// Code is Unknown.
type Error struct {
	Code    codes.Code
	Message string
}

func (e *Error) Error() string { return e.Message }

// Errorf makes an [Error].
func Errorf(code codes.Code, format string, args ...any) error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// AlreadyObserved refuses a second observer.
func AlreadyObserved(cellID string) error {
	return Errorf(codes.FailedPrecondition, "exec cell %s already has an active observer", cellID)
}

// AlreadyTerminating refuses a request for a cell that is being stopped.
func AlreadyTerminating(cellID string) error {
	return Errorf(codes.FailedPrecondition, "exec cell %s is already terminating", cellID)
}
