// Package model is a scriptable stand-in for the model behind Codex: the Responses API
// over server-sent events. With it and [Model.WriteHome], a real `codex app-server` runs
// whole turns with no network and no account.
package model

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/peerproof/peerproof/fakes/script"
	"github.com/peerproof/peerproof/internal/datafile"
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

// Verbs implements [script.Document]. The shared steps that speak JSON-RPC are left out.
func (*Script) Verbs() []script.Step {
	return []script.Step{
		Say{}, Think{}, Tool{}, Shell{}, Cell{}, Item{}, Usage{}, Event{},
		HTTPError{}, FailResponse{}, Cut{}, ExpectRequest{}, ExpectOutput{},
		script.Write{}, script.Together{}, script.Sleep{}, script.Gate{}, script.Hang{},
	}
}

// Load reads a YAML or JSON script. An error gives file, line and cause.
func Load(path string) (Script, error) {
	data, err := datafile.Read(path)
	if err != nil {
		return Script{}, err
	}
	return Parse(path, data)
}

// Parse is [Load] for data that is already in memory.
func Parse(name string, data []byte) (Script, error) {
	var s Script
	file, err := datafile.Parse(name, data, script.Version, &s)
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
		err := errors.Join(script.CheckPatterns(handler.Request, handler.Prompt), checkSteps(handler.Steps))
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
	return nil
}

func checkSteps(steps script.Steps) error {
	var sender, ender string
	for step := range steps.All() {
		verb := script.Verb(step)
		if checked, ok := step.(interface{ Check() error }); ok {
			if err := checked.Check(); err != nil {
				return fmt.Errorf("%s: %w", verb, err)
			}
		}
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
