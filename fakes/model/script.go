// Package model is a scriptable stand-in for the model behind Codex: the Responses API
// over server-sent events. With it and [Model.WriteHome], a real `codex app-server` runs
// whole turns with no network and no account.
package model

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/peerproof/peerproof/fakes/internal/engine"
	"github.com/peerproof/peerproof/fakes/internal/sealed"
	"github.com/peerproof/peerproof/fakes/script"
)

// Script says how the model answers. With an empty one, it says "done" to everything.
//
// A list of steps makes one response, which completes after the last step. The steps may
// use ${request}, the request's body, and ${output}, the text of its last tool output.
type Script struct {
	// Responses holds the steps for the first request, the second and so on.
	Responses []script.Steps `yaml:"responses"`
	// On answers requests by what they hold. The first handler that fits is used, and the
	// request then takes nothing from Responses.
	On []Handler `yaml:"on"`
	// Otherwise answers once Responses are used up, in place of saying "done".
	Otherwise script.Steps `yaml:"otherwise"`
}

// Handler answers the requests that fit both of its patterns, which [script.Diff] describes.
type Handler struct {
	// Request is a pattern for the body.
	Request script.JSON `yaml:"request"`
	// Prompt is a pattern for the text of a user's message that ends the input.
	Prompt script.JSON  `yaml:"prompt"`
	Steps  script.Steps `yaml:"steps,required"`
	// Times is how many requests it takes. Zero is all of them.
	Times int `yaml:"times"`
	// Optional means that it is no problem if no such request comes.
	Optional bool `yaml:"optional"`
}

func (h Handler) fits(request Request) bool {
	prompt, endsWithPrompt := request.Prompt()
	return request.Body.Fits(h.Request) && (h.Prompt == "" || (endsWithPrompt && script.JSONOf(prompt).Fits(h.Prompt)))
}

type step = sealed.Step

// The shared steps that speak JSON-RPC are left out.
var language = engine.Language{
	engine.Define(Say.play, Say.check),
	engine.Define(Think.play, nil),
	engine.Define(Tool.play, nil),
	engine.Define(Shell.play, nil),
	engine.Define(Cell.play, nil),
	engine.Define(Item.play, Item.check),
	engine.Define(Usage.play, nil),
	engine.Define(Event.play, Event.check),
	engine.Define(HTTPError.play, HTTPError.check),
	engine.Define(FailResponse.play, nil),
	engine.Define(Cut.play, Cut.check),
	engine.Define(ExpectRequest.play, ExpectRequest.check),
	engine.Define(ExpectOutput.play, nil),
	engine.WriteVerb, engine.TogetherVerb, engine.SleepVerb, engine.GateVerb, engine.HangVerb,
}

// Load reads a YAML or JSON script. An error gives file, line and cause.
func Load(path string) (Script, error) { return engine.Load(path, Parse) }

// Parse is [Load] for data that is already in memory.
func Parse(name string, data []byte) (Script, error) {
	var s Script
	file, err := language.Parse(name, data, &s)
	if err == nil {
		err = s.check(file.At)
	}
	return s, err
}

// check finds what would otherwise go wrong only in mid-turn. At places a cause.
func (s Script) check(at func(cause error, path ...string) error) error {
	for i, steps := range s.Responses {
		if err := checkSteps(steps); err != nil {
			return at(err, "responses", strconv.Itoa(i))
		}
	}
	for i, handler := range s.On {
		err := errors.Join(engine.CheckPatterns(handler.Request, handler.Prompt), checkSteps(handler.Steps))
		if handler.Times < 0 {
			err = errors.New("times must not be negative")
		}
		if err != nil {
			return at(err, "on", strconv.Itoa(i))
		}
	}
	if err := checkSteps(s.Otherwise); err != nil {
		return at(err, "otherwise")
	}
	return engine.CheckEach(s.allSteps(), engine.VariablesOf(s.allSteps(), "output").Check)
}

func checkSteps(steps script.Steps) error {
	var sender, ender string
	for step := range engine.All(steps) {
		if err := language.Check(step); err != nil {
			return err
		}
		verb := engine.VerbOf(step)
		if ender != "" {
			return fmt.Errorf("%s ends the response, so %s belongs in the next one", ender, verb)
		}
		switch step.(type) {
		case HTTPError:
			if ender = verb; sender != "" {
				return fmt.Errorf("%s cannot follow %s, which has begun the stream; use fail-response or cut", verb, sender)
			}
		case FailResponse, Cut:
			ender = verb
		case ExpectRequest, ExpectOutput, Usage, script.Together, script.Sleep, script.Gate:
		default:
			sender = verb
		}
	}
	return nil
}

func (s Script) allSteps() script.Steps {
	all := slices.Concat(s.Otherwise, slices.Concat(s.Responses...))
	for _, handler := range s.On {
		all = append(all, handler.Steps...)
	}
	return all
}
