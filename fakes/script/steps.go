// Package script is the language that every scripted fake shares: the steps that each
// knows, JSON values and patterns for them, and the events of a journal. Each fake adds
// steps of its own.
//
// A step is a struct. The yaml tag of its first field is its verb in a file, and the other
// fields are its options. In its texts, ${name} or ${name.path.0.key} stands for a variable.
package script

import (
	"time"

	"github.com/peerproof/peerproof/fakes/internal/sealed"
)

// Version is the newest version of the script format.
const Version = 1

// Step is one thing that a script does: a step of this package, or of the fake that plays it.
type Step interface{ sealed.Marked }

type step = sealed.Step

// Steps are played in order.
type Steps []Step

// Expect waits for a request or a notification, which may have come already. A request
// becomes the one that [Reply] and [Fail] answer.
type Expect struct {
	Method string `yaml:"expect,required"`
	// Params is a pattern, as [Diff] describes.
	Params JSON `yaml:"params"`
	// As names a variable for the whole message.
	As     string        `yaml:"as" variable:"sets"`
	Within time.Duration `yaml:"within"`
	step
}

// Reply answers a request with a result.
type Reply struct {
	Result JSON `yaml:"reply,required"`
	// To names an earlier request to answer in place of the current one.
	To string `yaml:"to" variable:"names"`
	step
}

// Fail answers a request with an error.
type Fail struct {
	Message string `yaml:"fail,required"`
	// Code is -32600 unless set.
	Code *int64 `yaml:"code"`
	Data JSON   `yaml:"data"`
	To   string `yaml:"to" variable:"names"`
	step
}

// Notify sends a notification.
type Notify struct {
	Method string `yaml:"notify,required" variable:"never"`
	Params JSON   `yaml:"params"`
	step
}

// Send sends any JSON as a message.
type Send struct {
	Message JSON `yaml:"send,required"`
	step
}

// Request sends a request and waits for its response. With neither Result nor Error,
// any response will do.
type Request struct {
	Method string `yaml:"request,required" variable:"never"`
	Params JSON   `yaml:"params"`
	// Envelope is laid over the message, to choose its id or to add a trace.
	Envelope JSON `yaml:"envelope"`
	// Result and Error are patterns for the response.
	Result JSON `yaml:"result"`
	Error  JSON `yaml:"error"`
	// As names a variable for the response or, until that is awaited, the request.
	As     string        `yaml:"as" variable:"sets"`
	Within time.Duration `yaml:"within"`
	// NoWait goes on at once. [Await] can take the response later.
	NoWait bool `yaml:"no-wait"`
	step
}

// Await waits for the response to a named [Request], which then becomes the variable.
type Await struct {
	Name   string        `yaml:"await,required" variable:"names"`
	Result JSON          `yaml:"result"`
	Error  JSON          `yaml:"error"`
	Within time.Duration `yaml:"within"`
	step
}

// Write sends bytes as they are, with no newline added.
type Write struct {
	Bytes  Bytes `yaml:"write,required"`
	Repeat int   `yaml:"repeat"`
	step
}

// Together holds back what its steps send, and sends it in one write, or in the pieces
// that its options ask for. A step that waits first sends what is held.
type Together struct {
	Steps Steps `yaml:"together,required"`
	// Split is the most bytes in one write.
	Split int `yaml:"split"`
	// SplitCharacters ends a write after the first byte of each multi-byte character.
	SplitCharacters bool `yaml:"split-characters"`
	// Pause comes between writes, so that a reader gets them one by one.
	Pause time.Duration `yaml:"pause"`
	// CRLF ends each message with CR and LF.
	CRLF bool `yaml:"crlf"`
	step
}

// Sleep lets time pass.
type Sleep struct {
	For time.Duration `yaml:"sleep,required"`
	step
}

// Gate waits until the test opens the gate of that name.
type Gate struct {
	Name string `yaml:"gate,required"`
	step
}

// Hang waits until something else stops these steps.
type Hang struct {
	// Why is a note for the reader, such as "forever".
	Why string `yaml:"hang,required" variable:"never"`
	step
}
