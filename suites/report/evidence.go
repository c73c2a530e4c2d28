package report

import "github.com/peerproof/peerproof/fakes/transcript"

// Evidence is kept for a rule that was broken or could not be run. Every time in it
// is in seconds from the start of the case.
type Evidence struct {
	// Excerpt is the part of the transcript that matters most.
	Excerpt    []transcript.Entry `json:"excerpt,omitempty"`
	Transcript []transcript.Entry `json:"transcript,omitempty"`
	// Stderr is the end of the target's stderr.
	Stderr    string    `json:"stderr,omitempty"`
	Leaks     []Leak    `json:"leaks,omitempty"`
	Telemetry Telemetry `json:"telemetry,omitzero"`
	Timeline  Timeline  `json:"timeline,omitzero"`
}

// Leak is a canary that came back.
type Leak struct {
	// Planted names the input that the canary was sent in.
	Planted string   `json:"planted"`
	Canary  string   `json:"canary"`
	Places  []string `json:"places"`
	// Sample is the raw data round the first of those places.
	Sample string `json:"sample,omitempty"`
	// Marks are the canary's spellings in the evidence: plain, encoded or in part.
	Marks []string `json:"marks,omitempty"`
}

// Telemetry is what the target had exported when the case was judged.
type Telemetry struct {
	// Spans are listed depth first, so each follows its parent.
	Spans []Span `json:"spans,omitempty"`
	// Logs are the records that belong to none of those spans.
	Logs []Event `json:"logs,omitempty"`
	// LeftOut counts the spans and events that did not fit.
	LeftOut int `json:"leftOut,omitempty"`
}

// Span is one exported span.
type Span struct {
	Name   string `json:"name"`
	Trace  string `json:"trace"`
	ID     string `json:"id"`
	Parent string `json:"parent,omitempty"`
	// Depth is how many of its ancestors are listed.
	Depth      int         `json:"depth"`
	Start      float64     `json:"start"`
	End        float64     `json:"end"`
	Failed     bool        `json:"failed,omitempty"`
	Attributes []Attribute `json:"attributes,omitempty"`
	// Events are the span's own and the log records that name it, in order of time.
	Events []Event `json:"events,omitempty"`
}

// Event is a log record, or an event of a span.
type Event struct {
	Name       string      `json:"name"`
	Seconds    float64     `json:"seconds"`
	IsLog      bool        `json:"log,omitempty"`
	Attributes []Attribute `json:"attributes,omitempty"`
}

// Attribute is a key with its value as text. A key in brackets, such as (body), is a
// field of the record itself.
type Attribute struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}

// Timeline is the lives of the processes that a case watched, and what was done to them.
type Timeline struct {
	Processes []Lifetime `json:"processes,omitempty"`
	// Events are the end of stdin, signals, exits and the like.
	Events []transcript.Entry `json:"events,omitempty"`
}

// Fate is what had become of a process when the case was judged.
type Fate string

// The fates.
const (
	Ended    Fate = "ended"
	Running  Fate = "running"  // alive, with no deadline missed
	Survived Fate = "survived" // alive, although it was due to end
)

// Lifetime is one process, from when it was first seen until it was found dead or the
// case was judged.
type Lifetime struct {
	Name  string  `json:"name"`
	PID   int     `json:"pid"`
	From  float64 `json:"from"`
	Until float64 `json:"until"`
	Fate  Fate    `json:"fate"`
	// Exit says how it ended, which is known only of a program that the case started.
	Exit string `json:"exit,omitempty"`
}
