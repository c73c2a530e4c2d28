// Package engine loads and plays the scripts of every fake.
//
// A fake lists its steps in a [Language], makes a [Session], feeds each [Peer] what it
// receives, and calls [Run.Play].
package engine

import (
	"context"
	"fmt"
	"reflect"

	"github.com/peerproof/peerproof/fakes/script"
)

// Verb gives one type of step its meaning.
type Verb struct {
	zero  script.Step
	play  func(context.Context, *Run, script.Step) error
	check func(script.Step) error
}

// Define makes a verb of a step's methods. Check, which may be nil, runs before any step is played.
func Define[S script.Step](play func(S, context.Context, *Run) error, check func(S) error) Verb {
	return define(func(ctx context.Context, r *Run, s S) error { return play(s, ctx, r) }, check)
}

func define[S script.Step](play func(context.Context, *Run, S) error, check func(S) error) Verb {
	if check == nil {
		check = func(S) error { return nil }
	}
	return Verb{
		zero:  *new(S),
		play:  func(ctx context.Context, r *Run, step script.Step) error { return play(ctx, r, step.(S)) },
		check: func(step script.Step) error { return check(step.(S)) },
	}
}

// The verbs of package script.
var (
	ExpectVerb   = define(PlayExpect, CheckExpect)
	ReplyVerb    = define(playReply, nil)
	FailVerb     = define(playFail, nil)
	NotifyVerb   = define(playNotify, nil)
	RequestVerb  = define(PlayRequest, CheckRequest)
	AwaitVerb    = define(playAwait, checkAwait)
	SendVerb     = define(playSend, nil)
	WriteVerb    = define(PlayWrite, checkWrite)
	TogetherVerb = define(playTogether, checkTogether)
	SleepVerb    = define(playSleep, nil)
	GateVerb     = define(playGate, CheckGate)
	HangVerb     = define(PlayHang, nil)
)

// Language is the steps that one fake knows.
type Language []Verb

// Shared has every step of package script.
var Shared = Language{ExpectVerb, ReplyVerb, FailVerb, NotifyVerb, RequestVerb, AwaitVerb, SendVerb, WriteVerb, TogetherVerb, SleepVerb, GateVerb, HangVerb}

// Steps returns a zero value of each.
func (l Language) Steps() (steps script.Steps) {
	for _, verb := range l {
		steps = append(steps, verb.zero)
	}
	return steps
}

func (l Language) find(step script.Step) (Verb, error) {
	for _, verb := range l {
		if reflect.TypeOf(verb.zero) == reflect.TypeOf(bare(step)) {
			return verb, nil
		}
	}
	return Verb{}, fmt.Errorf("%T is not a step of this fake", bare(step))
}

// Check finds what is wrong with one step, taken by itself.
func (l Language) Check(step script.Step) error {
	verb, err := l.find(step)
	if err != nil {
		return err
	}
	if err := verb.check(bare(step)); err != nil {
		return fmt.Errorf("%s: %w", VerbOf(step), err)
	}
	return nil
}
