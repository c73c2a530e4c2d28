// Package appserver is a scriptable stand-in for `codex app-server`. With an empty
// [Script] it plays a whole valid conversation; a script says only what differs.
//
// [Install] makes an executable named codex out of the running program, so a test needs
// no install step. [InMemory] starts no process.
package appserver

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/peerproof/peerproof/fakes/internal/engine"
	"github.com/peerproof/peerproof/fakes/internal/sealed"
	"github.com/peerproof/peerproof/fakes/script"
	"github.com/peerproof/peerproof/internal/datafile"
	"github.com/peerproof/peerproof/internal/text"
)

const (
	// CodexVersion is the release that the fake imitates.
	CodexVersion = "0.177.3"
	// ExitFailed is the exit status after a failed step, or at the end of the lifetime.
	ExitFailed = 70
)

const defaultLifetime, maxLifetime = 10 * time.Minute, 24 * time.Hour

// Script says how the fake differs from a healthy server.
type Script struct {
	// Turns holds the steps of the first turn, the second and so on. Later turns say "done".
	Turns []script.Steps `yaml:"turns"`
	// On answers messages in place of the fake. The first handler that fits is used.
	On []Handler `yaml:"on"`
	// Steps are played from the launch on, beside all else.
	Steps script.Steps `yaml:"steps"`
	// Stopping is played between the cause of a stop and the exit.
	Stopping script.Steps `yaml:"stopping"`
	// Manual turns the built-in answers off, as a recording needs.
	Manual bool `yaml:"manual"`
	// Ignore lists what does not stop the fake.
	Ignore []Stop `yaml:"ignore"`
	// Account is the login at launch, in place of what $CODEX_HOME/auth.json says.
	Account Account `yaml:"account"`
	// Release is the version to report, in place of [CodexVersion].
	Release string `yaml:"release"`
	// Lifetime is how long a launch, or a descendant of it, lives at most: 10m unless set, and up to 24h.
	Lifetime time.Duration `yaml:"lifetime"`
	// Launches holds what differs again in the first launch, the second and so on. A field
	// that is set there replaces the one here.
	Launches []Script `yaml:"launches"`
}

// Handler takes over a request or a notification. With no steps, it stays silent.
type Handler struct {
	Method string `yaml:"method,required"`
	// Params is a pattern, as [script.Diff] describes.
	Params script.JSON  `yaml:"params"`
	Steps  script.Steps `yaml:"steps"`
	// Times is how many messages it takes. Zero is all of them.
	Times int `yaml:"times"`
	// Optional means that it is no problem if no such message comes.
	Optional bool `yaml:"optional"`
}

// Stop is something that stops a healthy server.
type Stop string

// The stops.
const (
	StdinEnd Stop = "stdin-end"
	SIGTERM  Stop = "sigterm"
	SIGINT   Stop = "sigint"
	SIGHUP   Stop = "sighup"
)

// Account is a kind of login.
type Account string

// The accounts.
const (
	LoggedOut Account = "none"
	APIKey    Account = "apiKey"
	ChatGPT   Account = "chatgpt"
)

// readerOf reads one of a few names.
func readerOf[T ~string](kind string, known ...T) datafile.Reader {
	return datafile.ReaderOf(func(value datafile.Value) (T, error) {
		var name string
		if err := value.Decode(&name); err != nil {
			return "", err
		}
		if err := text.CheckName(kind, T(name), known); err != nil {
			return "", value.Errorf("%w", err)
		}
		return T(name), nil
	})
}

type step = sealed.Step

var language = slices.Concat(engine.Shared, engine.Language{
	engine.Define(Default.play, nil),
	engine.Define(Say.play, Say.check),
	engine.Define(Tool.play, Tool.check),
	engine.Define(Approve.play, Approve.check),
	engine.Define(Item.play, nil),
	engine.Define(Usage.play, nil),
	engine.Define(Retry.play, nil),
	engine.Define(Complete.play, Complete.check),
	engine.Define(FailTurn.play, nil),
	engine.Define(Stderr.play, Stderr.check),
	engine.Define(Close.play, Close.check),
	engine.Define(Exit.play, Exit.check),
	engine.Define(Spawn.play, nil),
	engine.Define(WriteAuth.play, nil),
})

// Load reads a YAML or JSON script. An error gives file, line and cause.
func Load(path string) (Script, error) { return engine.Load(path, Parse) }

// Parse is [Load] for data that is already in memory.
func Parse(name string, data []byte) (Script, error) {
	var s Script
	file, err := language.Parse(name, data, &s,
		readerOf("stop", StdinEnd, SIGTERM, SIGINT, SIGHUP), readerOf("account", LoggedOut, APIKey, ChatGPT))
	if err != nil {
		return Script{}, err
	}
	all := s.allSteps()
	for _, launch := range s.Launches {
		all = append(all, launch.allSteps()...)
	}
	known := engine.VariablesOf(all, "cwd", "env", "launch", "thread", "turn")
	for i, launch := range s.Launches {
		path := []string{"launches", fmt.Sprint(i)}
		if launch.Launches != nil {
			return Script{}, file.At(errors.New("a launch has no launches of its own"), append(path, "launches")...)
		}
		if err := launch.check(file, known, path...); err != nil {
			return Script{}, err
		}
	}
	return s, s.check(file, known)
}

func (s Script) check(file *datafile.File, known engine.Variables, path ...string) error {
	if s.Lifetime > maxLifetime {
		return file.At(fmt.Errorf("lifetime: the longest is %gh", maxLifetime.Hours()), append(path, "lifetime")...)
	}
	for i, handler := range s.On {
		err := cmp.Or(engine.CheckPatterns(handler.Params), known.Check(script.Expect{Method: handler.Method, Params: handler.Params}))
		if handler.Times < 0 {
			err = errors.New("times must not be negative")
		}
		if err != nil {
			return file.At(err, append(path, "on", fmt.Sprint(i))...)
		}
	}
	return engine.CheckEach(s.allSteps(), known.Check)
}

// forLaunch is the script of one launch, counted from 1.
func (s Script) forLaunch(number int) Script {
	var own Script
	if number >= 1 && number <= len(s.Launches) {
		own = s.Launches[number-1]
	}
	return Script{
		Turns: either(own.Turns, s.Turns), On: either(own.On, s.On), Steps: either(own.Steps, s.Steps),
		Stopping: either(own.Stopping, s.Stopping), Ignore: either(own.Ignore, s.Ignore),
		Manual: own.Manual || s.Manual, Account: cmp.Or(own.Account, s.Account),
		Release: cmp.Or(own.Release, s.Release, CodexVersion), Lifetime: cmp.Or(own.Lifetime, s.Lifetime, defaultLifetime),
	}
}

func either[S ~[]E, E any](own, shared S) S {
	if own != nil {
		return own
	}
	return shared
}

func (s Script) allSteps() script.Steps {
	all := slices.Concat(s.Steps, s.Stopping, slices.Concat(s.Turns...))
	for _, handler := range s.On {
		all = append(all, handler.Steps...)
	}
	return all
}

func (h Handler) pattern() script.JSON {
	return engine.PatternOf(script.Expect{Method: h.Method, Params: h.Params})
}
