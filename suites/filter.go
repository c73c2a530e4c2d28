package suites

import (
	"errors"
	"fmt"
	"slices"

	"github.com/peerproof/peerproof/internal/text"
	"github.com/peerproof/peerproof/spec"
	"github.com/peerproof/peerproof/suites/target"
)

// Filter selects among the rules of a target's roles. An empty list selects all.
type Filter struct {
	Roles     []spec.Role
	Contracts []spec.Contract
	// Rules are globs, as [spec.Rule.Matches] reads them.
	Rules []string
}

// rules applies the filter and the target's Skip. It is an error if the target is
// not valid, a name or glob stands for nothing, or no rule is left.
func (f Filter) rules(t target.Target) ([]spec.Rule, error) {
	if err := t.Validate(); err != nil {
		return nil, err
	}
	if err := f.validate(t); err != nil {
		return nil, err
	}
	rules := slices.DeleteFunc(spec.Rules(), func(rule spec.Rule) bool {
		_, inTarget := t.Roles[rule.Role()]
		return !inTarget || !allows(f.Roles, rule.Role()) || !allows(f.Contracts, rule.Contract())
	})
	for _, glob := range f.Rules {
		if !slices.ContainsFunc(rules, func(rule spec.Rule) bool { return rule.Matches(glob) }) {
			return nil, fmt.Errorf("%q matches no rule of the chosen roles and contracts", glob)
		}
	}
	rules = slices.DeleteFunc(rules, func(rule spec.Rule) bool {
		return (len(f.Rules) > 0 && !slices.ContainsFunc(f.Rules, rule.Matches)) || slices.ContainsFunc(t.Skip, rule.Matches)
	})
	if len(rules) == 0 {
		return nil, errors.New("the filters leave no rule to run")
	}
	return rules, nil
}

func (f Filter) validate(t target.Target) error {
	for _, role := range f.Roles {
		if err := text.CheckName("role", role, spec.Roles()); err != nil {
			return err
		}
		if _, inTarget := t.Roles[role]; !inTarget {
			return fmt.Errorf("the target has no program for the role %s", role)
		}
	}
	for _, contract := range f.Contracts {
		if err := text.CheckName("contract", contract, spec.Contracts()); err != nil {
			return err
		}
	}
	for _, glob := range f.Rules {
		if _, err := spec.Matching(glob); err != nil {
			return err
		}
	}
	return nil
}

func allows[T comparable](list []T, item T) bool {
	return len(list) == 0 || slices.Contains(list, item)
}
