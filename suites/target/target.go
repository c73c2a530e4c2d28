// Package target describes the programs to check and what is already known to
// be wrong with them, and reads both from files.
package target

import (
	"slices"
	"time"

	"github.com/peerproof/peerproof/spec"
)

// Target is a program for each role to check, with the settings of a run.
type Target struct {
	Roles map[spec.Role]Program `yaml:"roles,required"`
	// Baseline lists the rules that are known to be broken.
	Baseline Baseline `yaml:"-"`
	// Skip holds globs of rule ids to leave out.
	Skip []string `yaml:"skip"`
	// Strict makes a broken should-rule fail the run.
	Strict bool `yaml:"strict"`
	// Slow also runs the rules that wait out a long timing.
	Slow bool `yaml:"slow"`
	// TimeScale multiplies every timeout. Zero means 1.
	TimeScale float64 `yaml:"time-scale"`
}

// Program says how to start one role. What it leaves out comes from the role's
// [spec.Profile]. Command, Args, Env and Config may hold the placeholders {collector},
// {home}, {codex-home} and {tmp}, and those of the role.
type Program struct {
	Command []string `yaml:"command"`
	// InProcess names a Go implementation that this executable has registered with the
	// role's package. With it, Command may be empty.
	InProcess string `yaml:"-"`
	// Dir is the working directory. Empty means ours.
	Dir string `yaml:"dir"`
	// Env changes the small environment that the program gets. Nil unsets a variable.
	Env map[string]*string `yaml:"env"`
	// InheritEnv names variables to pass on from our environment.
	InheritEnv []string `yaml:"inherit-env"`
	// Config replaces the text of $CODEX_HOME/config.toml.
	Config *string `yaml:"config"`
	// Transports are those that the program has, preferred first.
	Transports []spec.Transport `yaml:"transports"`
	// Features are those that the program claims. Nil means all.
	Features []spec.Feature `yaml:"features"`
	// Without takes features away.
	Without []spec.Feature `yaml:"without"`
	// Args replaces, by purpose, what is appended to the command.
	Args map[string][]string `yaml:"args"`
	// Timings replaces, by name, the program's protocol deadlines.
	Timings map[string]time.Duration `yaml:"timings"`

	// URL, in place of a command, attaches to a program that is already up. It is never
	// signalled, and its pids are taken to mean nothing here.
	URL string `yaml:"url"`
	// Token is sent to the URL as a bearer token. [Program.ReadToken] fills it in from
	// the variable TokenEnv or the file TokenFile.
	Token     string `yaml:"-"`
	TokenEnv  string `yaml:"token-env"`
	TokenFile string `yaml:"token-file"`
	// Workdir is a folder on the attached program's side. Each case works in a new folder
	// below it, and removes that. Empty means /tmp.
	Workdir string `yaml:"workdir"`
	// Collector is the HOST:PORT that the attached program exports to, where we listen.
	// Without it, no telemetry rule applies. With it, cases run one at a time.
	Collector string `yaml:"collector"`
}

// Has reports whether the program claims the feature.
func (p Program) Has(feature spec.Feature) bool {
	return (p.Features == nil || slices.Contains(p.Features, feature)) && !slices.Contains(p.Without, feature)
}
