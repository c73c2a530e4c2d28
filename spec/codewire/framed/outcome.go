package framed

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/peerproof/peerproof/spec/codewire"
)

// Decode returns the value, or the refusal as a [*codewire.Error].
func (r *Result) Decode() (Value, error) {
	switch {
	case r != nil && r.Status == StatusOK && r.Value != nil:
		return *r.Value, nil
	case r != nil && r.Status == StatusError && r.Message != nil:
		return Value{}, &codewire.Error{Code: codes.Unknown, Message: *r.Message}
	default:
		return Value{}, errors.New("the result is neither ok with a value nor error with a message")
	}
}

// WaitOutcome answers a wait or a terminate. One field is set.
type WaitOutcome struct {
	Live    *Outcome `json:"LiveCell,omitzero"`
	Missing *Outcome `json:"MissingCell,omitzero"`
}

// Outcome ends an observation. One field is set.
type Outcome struct {
	Yielded    *Observed `json:"Yielded,omitzero"`
	Terminated *Observed `json:"Terminated,omitzero"`
	Completed  *Observed `json:"Result,omitzero"`
}

// Observed is what an observation saw.
type Observed struct {
	CellID        string  `json:"cell_id"`
	Items         []Item  `json:"content_items"`
	Error         *string `json:"error_text,omitzero"`
	DurationNanos uint64  `json:"code_mode_host_duration_ns"`
}

// Item is a piece of output. Its type is input_text, input_image or input_audio.
type Item struct {
	Type     string  `json:"type"`
	Text     *string `json:"text,omitzero"`
	ImageURL *string `json:"image_url,omitzero"`
	AudioURL *string `json:"audio_url,omitzero"`
	Detail   string  `json:"detail,omitzero"`
}

const itemTypePrefix = "input_"

// valueField is where an item of the kind keeps its value.
func (i *Item) valueField(kind codewire.ItemKind) **string {
	switch kind {
	case codewire.Image:
		return &i.ImageURL
	case codewire.Audio:
		return &i.AudioURL
	default:
		return &i.Text
	}
}

func (i *Item) decode() (codewire.Item, error) {
	for _, kind := range []codewire.ItemKind{codewire.Text, codewire.Image, codewire.Audio} {
		if value := *i.valueField(kind); i.Type == itemTypePrefix+string(kind) && value != nil {
			return codewire.Item{Kind: kind, Value: *value, Detail: i.Detail}, nil
		}
	}
	return codewire.Item{}, fmt.Errorf("a content item of type %q is not a whole text, image or audio item", i.Type)
}

// NewOutcome encodes the outcome of an operation that took the given time.
func NewOutcome(outcome codewire.Outcome, took time.Duration) Outcome {
	observed := &Observed{CellID: outcome.CellID, Error: outcome.Error, DurationNanos: uint64(took)}
	for _, item := range outcome.Items {
		encoded := Item{Type: itemTypePrefix + string(item.Kind), Detail: item.Detail}
		*encoded.valueField(item.Kind) = &item.Value
		observed.Items = append(observed.Items, encoded)
	}
	switch outcome.State {
	case codewire.Completed:
		return Outcome{Completed: observed}
	case codewire.Terminated:
		return Outcome{Terminated: observed}
	default:
		return Outcome{Yielded: observed}
	}
}

// Decode is the reverse of [NewOutcome].
func (o Outcome) Decode() (codewire.Outcome, error) {
	observed := cmp.Or(o.Yielded, o.Terminated, o.Completed)
	if observed == nil {
		return codewire.Outcome{}, errors.New("the outcome is none of Yielded, Terminated and Result")
	}
	outcome := codewire.Outcome{CellID: observed.CellID, State: codewire.Completed, Error: observed.Error}
	switch observed {
	case o.Yielded:
		outcome.State = codewire.Yielded
	case o.Terminated:
		outcome.State = codewire.Terminated
	}
	for _, item := range observed.Items {
		decoded, err := item.decode()
		if err != nil {
			return outcome, err
		}
		outcome.Items = append(outcome.Items, decoded)
	}
	return outcome, nil
}

// NewWaitOutcome encodes the answer to a wait or a terminate.
func NewWaitOutcome(outcome codewire.Outcome, took time.Duration) *WaitOutcome {
	if outcome.Missing {
		return &WaitOutcome{Missing: new(NewOutcome(outcome, took))}
	}
	return &WaitOutcome{Live: new(NewOutcome(outcome, took))}
}

// Decode is the reverse of [NewWaitOutcome].
func (w *WaitOutcome) Decode() (codewire.Outcome, error) {
	if w == nil || (w.Live == nil) == (w.Missing == nil) {
		return codewire.Outcome{}, errors.New("the outcome is not one of LiveCell and MissingCell")
	}
	outcome, err := cmp.Or(w.Live, w.Missing).Decode()
	outcome.Missing = w.Missing != nil
	return outcome, err
}
