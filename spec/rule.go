// Package spec is the catalogue of rules that Peerproof checks, and says how a
// program of each role is started. Its subpackages hold wire types and framing.
package spec

import (
	"slices"
	"strings"
	"sync"
)

// Contract is the promise that a rule belongs to.
type Contract string

// The contracts.
const (
	Protocol Contract = "protocol" // messages mean what the peer expects
	Privacy  Contract = "privacy"  // payloads stay out of telemetry and diagnostics
	Spans    Contract = "spans"    // logs and spans are linked and ordered
	Teardown Contract = "teardown" // nothing is left running
)

// Contracts lists every contract, in the order that reports use.
func Contracts() []Contract { return []Contract{Protocol, Privacy, Spans, Teardown} }

// Level says how much a broken rule matters.
type Level string

// The levels.
const (
	// Must marks behaviour that an upstream project asserts or a peer depends on.
	Must Level = "must"
	// Should marks our judgement of what is safe, or wording that no peer depends on.
	Should Level = "should"
)

// Feature is an ability that a target may decline. Its rules then do not apply.
type Feature string

// Features that more than one role has.
const (
	// Telemetry means that the program exports OTLP to an address given at launch.
	Telemetry Feature = "telemetry"
	// HostProcesses means that the program's children are visible to the harness.
	HostProcesses Feature = "host-processes"
)

// Rule is one requirement.
type Rule struct {
	// ID has the form ROLE/CONTRACT/name.
	ID    string `json:"id"`
	Level Level  `json:"level"`
	// Features are all needed for the rule to apply.
	Features  []Feature `json:"features"`
	Statement string    `json:"statement"`
	// Basis says why the rule is believed.
	Basis string `json:"basis"`
}

// Role is the first part of the rule's id.
func (r Rule) Role() Role {
	role, _, _ := strings.Cut(r.ID, "/")
	return Role(role)
}

// Contract is the second part of the rule's id.
func (r Rule) Contract() Contract {
	_, rest, _ := strings.Cut(r.ID, "/")
	contract, _, _ := strings.Cut(rest, "/")
	return Contract(contract)
}

// Rules returns the whole catalogue, ordered by role and then by contract.
func Rules() []Rule {
	var all []Rule
	for _, profile := range Profiles() {
		rules := slices.Concat(profile.rules...)
		slices.SortStableFunc(rules, func(a, b Rule) int {
			return slices.Index(Contracts(), a.Contract()) - slices.Index(Contracts(), b.Contract())
		})
		all = append(all, rules...)
	}
	return all
}

// Lookup finds a rule by its id.
func Lookup(id string) (Rule, bool) {
	rule, found := rulesByID()[id]
	return rule, found
}

// rulesByID is built once, since every case looks up its rule at each start of the executable.
var rulesByID = sync.OnceValue(func() map[string]Rule {
	byID := map[string]Rule{}
	for _, profile := range Profiles() {
		for _, group := range profile.rules {
			for _, rule := range group {
				byID[rule.ID] = rule
			}
		}
	}
	return byID
})

func must(id, statement, basis string, features ...Feature) Rule {
	// Never nil, so that JSON shows an empty list.
	return Rule{ID: id, Level: Must, Features: append([]Feature{}, features...), Statement: statement, Basis: basis}
}

func should(id, statement, basis string, features ...Feature) Rule {
	rule := must(id, statement, basis, features...)
	rule.Level = Should
	return rule
}

// observed is the basis of a rule that real Codex keeps, with the reason it matters.
func observed(reason string) string { return "Codex 0.177.3 does this. " + reason }

// judged is the basis of a rule that real Codex breaks, with the reason we keep it.
func judged(reason string) string { return "Our judgement; Codex 0.177.3 differs. " + reason }
