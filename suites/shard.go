package suites

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/peerproof/peerproof/internal/selfexec"
	"github.com/peerproof/peerproof/internal/text"
	"github.com/peerproof/peerproof/spec"
	"github.com/peerproof/peerproof/suites/report"
)

// narrowTo keeps the shard's rules, and notes what a merge must know of the whole run.
func (r *run) narrowTo(shard report.Shard) {
	part := &report.Part{Shard: shard, Setup: r.setup()}
	var own []spec.Rule
	for i, rule := range r.rules {
		if part.Rules = append(part.Rules, rule.ID); shard.Takes(i) {
			own = append(own, rule)
		}
	}
	r.rules, r.report.Part = own, part
}

// setup is a digest of what decides the verdicts. It leaves out what may differ between
// the machines of one matrix: folders, addresses, credentials and the environment.
func (r *run) setup() string {
	digest := sha256.New()
	fmt.Fprintln(digest, r.target.Slow, slices.Sorted(maps.Keys(r.target.Baseline)))
	for _, role := range slices.Sorted(maps.Keys(r.report.Targets)) {
		program := r.target.Roles[role]
		words := slices.Clone(program.Command)
		for i, word := range words {
			if filepath.IsAbs(word) {
				words[i] = filepath.Base(word)
			}
		}
		profile, _ := spec.ProfileOf(role)
		lacking := slices.DeleteFunc(slices.Clone(profile.Features), program.Has)
		fmt.Fprintln(digest, role, r.bench.credentials.Command(text.Command(words...)), program.InProcess,
			program.URL != "", program.Transports, lacking, program.Timings)
	}
	return fmt.Sprintf("%.8x", digest.Sum(nil))
}

func (r *run) describeTargets() map[spec.Role]string {
	targets := map[spec.Role]string{}
	for _, rule := range r.rules {
		if targets[rule.Role()] != "" {
			continue
		}
		program := r.target.Roles[rule.Role()]
		words := slices.Clone(program.Command)
		if len(words) > 0 && words[0] == selfexec.Executable() {
			words[0] = filepath.Base(words[0])
		}
		targets[rule.Role()] = text.Printable(r.bench.credentials.Command(cmp.Or(program.URL, program.InProcess, text.Command(words...))))
	}
	return targets
}
