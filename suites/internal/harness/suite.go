// Package harness runs one case against one program, and leaves nothing behind.
// It knows no role: a role's package adds cases to a [Suite] and wraps the [Case]
// in a driver for its protocol.
package harness

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/peerproof/peerproof/internal/text"
	"github.com/peerproof/peerproof/spec"
	"github.com/peerproof/peerproof/suites/target"
)

// slowTiming is the longest timing that is waited out without --slow.
const slowTiming = 5 * time.Second

// Body is the code of a case.
type Body func(context.Context, *Case)

// Suite is the cases of one role.
type Suite struct {
	Role spec.Role
	// Reference starts the built-in reference. Its command is what follows
	// `peerproof reference`.
	Reference target.Program
	// Probe does the least that any case needs. It runs first, so that a bad target
	// gets one diagnosis and not one for each rule.
	Probe Body

	cases map[string]*definition
}

// suites is filled while the roles' packages are initialised, and only read afterwards.
var suites = map[spec.Role]*Suite{}

// Define makes the suite the one of its role. So a role's package exports nothing.
func Define(suite Suite) *Suite {
	suites[suite.Role] = &suite
	return &suite
}

// SuiteOf returns the suite of a role whose package is linked.
func SuiteOf(role spec.Role) *Suite { return suites[role] }

type definition struct {
	body        Body
	transports  []spec.Transport
	timing      string
	needsLaunch bool
	lengthy     bool
}

// Option says what a case needs, beyond the features of its rule.
type Option func(*definition)

// Over limits the case to some transports. With none of them, the rule does not apply.
func Over(transports ...spec.Transport) Option {
	return func(d *definition) { d.transports = transports }
}

// WaitsOut marks a case that waits for the named timing of the target to pass. If
// that is long, the rule needs --slow.
func WaitsOut(timing string) Option {
	return func(d *definition) { d.timing, d.lengthy = timing, true }
}

// Lengthy marks a case that may take seconds, so that it is started early.
func Lengthy(d *definition) { d.lengthy = true }

// NeedsLaunch marks a case that starts the program in its own way, signals it or reads
// its streams. The rule does not apply to a program that is attached to by URL.
func NeedsLaunch(d *definition) { d.needsLaunch = true }

// Add gives a rule its case. The result lets it be called in a var declaration.
func (s *Suite) Add(id string, body Body, options ...Option) bool {
	if rule, known := spec.Lookup(id); !known || rule.Role() != s.Role || s.cases[id] != nil {
		panic("not a rule of this role, or given two cases: " + id)
	}
	if s.cases == nil {
		s.cases = map[string]*definition{}
	}
	s.cases[id] = &definition{body: body}
	for _, option := range options {
		option(s.cases[id])
	}
	return true
}

// Covers reports whether the rule has a case.
func (s *Suite) Covers(id string) bool { return s.cases[id] != nil }

// IsLengthy reports whether the rule's case should be started early.
func (s *Suite) IsLengthy(id string) bool { return s.Covers(id) && s.cases[id].lengthy }

// Inapplicable says why the job's rule does not apply, or returns "".
func (s *Suite) Inapplicable(job Job) string {
	rule, _ := spec.Lookup(job.Rule)
	for _, feature := range rule.Features {
		if !job.Program.Has(feature) {
			return fmt.Sprintf("the target does not claim the feature %s", feature)
		}
	}
	needs := s.definitionOf(job)
	if why := job.ruledOutByAttachment(rule, needs.needsLaunch); why != "" {
		return why
	}
	if _, why := s.usableTransports(job); why != "" {
		return why
	}
	if wait := job.Timing(needs.timing); wait > slowTiming && !job.Slow {
		return fmt.Sprintf("needs --slow: it waits out the target's %s timing of %gs", needs.timing, wait.Seconds())
	}
	return ""
}

// usableTransports are those of the target that can express the rule, preferred first.
func (s *Suite) usableTransports(job Job) (usable []spec.Transport, whyNone string) {
	usable = slices.Clone(job.Transports())
	leavesNone := func(allowed []spec.Transport) bool {
		usable = slices.DeleteFunc(usable, func(t spec.Transport) bool { return allowed != nil && !slices.Contains(allowed, t) })
		return allowed != nil && len(usable) == 0
	}
	rule, _ := spec.Lookup(job.Rule)
	for _, feature := range rule.Features {
		if allowed := job.profile().FeatureTransports[feature]; leavesNone(allowed) {
			return nil, fmt.Sprintf("the feature %s needs the transport %s, which the target does not claim", feature, text.Join(allowed, " or "))
		}
	}
	if allowed := s.definitionOf(job).transports; leavesNone(allowed) {
		return nil, "the target does not claim the transport " + text.Join(allowed, " or ")
	}
	return usable, ""
}

// Deadline is the longest that the job's case may run.
func (s *Suite) Deadline(job Job) time.Duration {
	return job.Waits().Case + 3*job.Timing(s.definitionOf(job).timing)
}

func (s *Suite) definitionOf(job Job) *definition {
	if job.Rule == "" {
		return &definition{body: s.Probe}
	}
	return s.cases[job.Rule]
}
