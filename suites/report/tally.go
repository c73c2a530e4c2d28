package report

import (
	"slices"

	"github.com/peerproof/peerproof/spec"
)

// cell is the results of one role and contract.
type cell struct {
	Role     spec.Role
	Contract spec.Contract
	Report
}

// cells are in the order of their first results.
func (r Report) cells() (cells []cell) {
	for _, result := range r.Results {
		i := slices.IndexFunc(cells, func(c cell) bool { return c.Role == result.Role && c.Contract == result.Contract })
		if i < 0 {
			i, cells = len(cells), append(cells, cell{Role: result.Role, Contract: result.Contract})
		}
		cells[i].Results = append(cells[i].Results, result)
	}
	return cells
}

// tally is how many results have a verdict.
type tally struct {
	Verdict Verdict
	Count   int
}

// tallies leaves out the verdicts that no result has.
func (r Report) tallies() (tallies []tally) {
	for _, verdict := range verdicts {
		if count := r.Count(verdict); count > 0 {
			tallies = append(tallies, tally{verdict, count})
		}
	}
	return tallies
}

// headline is the exit status in words, with the verdict whose colour suits it.
func (r Report) headline() (string, Verdict) {
	switch status := r.ExitStatus(); {
	case status == 2:
		return "Inconclusive", Error
	case status == 1:
		return "Failed", Fail
	case r.Count(NotApplicable) == len(r.Results):
		return "Nothing to check in this shard", NotApplicable
	case r.Count(Warn) > 0:
		return "Passed with warnings", Warn
	case r.Count(Known) > 0:
		return "Passed with known deviations", Known
	default:
		return "Passed", Pass
	}
}

// findings are the groups of byCause that need a look, the most urgent first.
func (r Report) findings() [][]Result {
	groups := slices.DeleteFunc(r.byCause(), func(group []Result) bool { return group[0].Verdict == NotApplicable })
	slices.SortStableFunc(groups, func(a, b []Result) int {
		return slices.Index(byUrgency, b[0].Verdict) - slices.Index(byUrgency, a[0].Verdict)
	})
	return groups
}
