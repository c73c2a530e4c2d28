package suites

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/peerproof/peerproof/spec"
	"github.com/peerproof/peerproof/suites/internal/harness"
	"github.com/peerproof/peerproof/suites/internal/runner"
	"github.com/peerproof/peerproof/suites/target"
)

// Abilities are what probing a program has shown.
type Abilities struct{ Transports, Features []Ability }

// Ability says whether a program has one transport or feature, and how that is known.
type Ability struct {
	Name    string
	Present bool
	Note    string
}

// Discover finds the transports and features of a target's one role, by running the
// role's probe on each transport and then the rules of each feature. The error is the
// diagnosis of a program that works on no transport. As for [Run], the executable must
// call [ServeWorker].
func Discover(ctx context.Context, t target.Target, role spec.Role) (Abilities, error) {
	if _, err := (Filter{Roles: []spec.Role{role}}).rules(t); err != nil {
		return Abilities{}, err
	}
	if !servesWorkers.Load() {
		return Abilities{}, errors.New("call suites.ServeWorker at the start of main, or of TestMain, before suites.Discover")
	}
	base := jobFor(t, role, "")
	profile, _ := spec.ProfileOf(role)
	pool := runner.Pool{Deadline: deadlineOf}
	if base.Program.Collector != "" {
		pool.Workers = 1
	}

	var found Abilities
	var err error
	if found.Transports, err = discoverTransports(ctx, pool, base, profile); err != nil {
		return found, err
	}
	for _, transport := range found.Transports {
		if transport.Present {
			base.Program.Transports = append(base.Program.Transports, spec.Transport(transport.Name))
		}
	}
	found.Features = discoverFeatures(ctx, pool, base, profile)
	return found, context.Cause(ctx)
}

func discoverTransports(ctx context.Context, pool runner.Pool, base harness.Job, profile spec.Profile) ([]Ability, error) {
	var probes []harness.Job
	for _, transport := range slices.Concat(profile.DefaultTransports, profile.Transports) {
		// Only a transport that arguments select can belong to a command.
		_, selectable := profile.Args[string(transport)]
		tried := slices.ContainsFunc(probes, func(job harness.Job) bool { return job.Program.Transports[0] == transport })
		if selectable && !tried && !base.Attached() {
			probes = append(probes, base)
			probes[len(probes)-1].Program.Transports = []spec.Transport{transport}
		}
	}
	if probes == nil {
		if outcome := pool.Run(ctx, []harness.Job{base})[0]; outcome.Status != harness.Held {
			return nil, errors.New(outcome.Message)
		}
		return nil, nil
	}
	outcomes := pool.Run(ctx, probes)
	if !slices.ContainsFunc(outcomes, func(outcome harness.Outcome) bool { return outcome.Status == harness.Held }) {
		return nil, errors.New(outcomes[0].Message)
	}
	abilities := make([]Ability, len(probes))
	for i, outcome := range outcomes {
		abilities[i] = Ability{
			Name: string(probes[i].Program.Transports[0]), Present: outcome.Status == harness.Held, Note: cmp.Or(firstLine(outcome.Message), "it answered"),
		}
	}
	return abilities, nil
}

func discoverFeatures(ctx context.Context, pool runner.Pool, base harness.Job, profile spec.Profile) []Ability {
	var rules []spec.Rule
	var jobs []harness.Job
	for _, rule := range spec.Rules() {
		if rule.Role() == base.Role && len(rule.Features) > 0 {
			base.Rule = rule.ID
			rules, jobs = append(rules, rule), append(jobs, base)
		}
	}
	outcomes := pool.Run(ctx, jobs)

	var abilities []Ability
	for _, feature := range profile.Features {
		// A rule that needs a second feature could fail for the lack of that one.
		alone := slices.ContainsFunc(rules, func(rule spec.Rule) bool { return slices.Equal(rule.Features, []spec.Feature{feature}) })
		var tally tally
		for i, rule := range rules {
			if slices.Contains(rule.Features, feature) && (len(rule.Features) == 1 || !alone) {
				tally.add(rule, outcomes[i])
			}
		}
		abilities = append(abilities, tally.ability(feature))
	}
	return abilities
}

// tally weighs the outcomes of one feature's rules.
type tally struct {
	tried, showing int
	doubt, skipped string
}

// add counts a leak or an orphan as a sign of the feature: declining it would hide
// them. A broken protocol rule is what a missing feature looks like.
func (t *tally) add(rule spec.Rule, outcome harness.Outcome) {
	switch {
	case outcome.Status == harness.Inapplicable:
		t.skipped = cmp.Or(t.skipped, outcome.Message)
		return
	case outcome.Status == harness.Held, outcome.Status == harness.Broken && rule.Contract() != spec.Protocol:
		t.showing++
	case outcome.Status == harness.Errored:
		t.doubt = cmp.Or(t.doubt, firstLine(outcome.Message))
	}
	t.tried++
}

func (t *tally) ability(feature spec.Feature) Ability {
	if t.tried == 0 {
		return Ability{Name: string(feature), Note: "not tried: " + firstLine(t.skipped)}
	}
	// A third, not one: a program without a feature still refuses what it must refuse.
	found := Ability{Name: string(feature), Present: 3*t.showing >= t.tried, Note: fmt.Sprintf("seen in %d of %d rules", t.showing, t.tried)}
	if !found.Present && t.doubt != "" {
		found.Note += "; " + t.doubt
	}
	return found
}

func firstLine(message string) string {
	line, _, _ := strings.Cut(message, "\n")
	return strings.Join(strings.Fields(line), " ")
}
