package report

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/peerproof/peerproof/internal/text"
)

// MaxShards is the most that a run can be split into.
const MaxShards = 1024

// Shard is one of the equal shares of a run. Index counts from 1.
type Shard struct {
	Index int `json:"index"`
	Count int `json:"count"`
}

// Part is what a shard's report knows of the whole run.
type Part struct {
	Shard
	// Rules are the ids that all the shards share out, in order.
	Rules []string `json:"rules"`
	// Setup is a digest of the target's commands, features, timings and baseline.
	Setup string `json:"setup"`
}

// ParseShard reads I/N.
func ParseShard(written string) (Shard, error) {
	first, second, _ := strings.Cut(written, "/")
	index, errIndex := strconv.Atoi(strings.TrimSpace(first))
	count, errCount := strconv.Atoi(strings.TrimSpace(second))
	if errIndex != nil || errCount != nil {
		return Shard{}, fmt.Errorf("the shard %q is not I/N, such as 2/4", written)
	}
	shard := Shard{Index: index, Count: count}
	return shard, shard.Validate()
}

// Validate tells whether there is such a shard.
func (s Shard) Validate() error {
	switch {
	case s.Count < 1 || s.Count > MaxShards:
		return fmt.Errorf("the number of shards must be from 1 to %d", MaxShards)
	case s.Index < 1 || s.Index > s.Count:
		return fmt.Errorf("there is no shard %v; they go from 1/%d to %[2]d/%[2]d", s, s.Count)
	}
	return nil
}

// String is I/N.
func (s Shard) String() string { return fmt.Sprintf("%d/%d", s.Index, s.Count) }

// Takes reports whether the rule at a position of the selection, from 0, is the shard's.
// Rules are dealt out in turn, since neighbours tend to take equally long.
func (s Shard) Takes(position int) bool { return position%s.Count == s.Index-1 }

// Named is a report with the name, usually a path, by which errors refer to it.
type Named struct {
	Name string
	Report
}

// Merge joins the reports of all the shards of one run, given in any order. It refuses
// a part that is missing, repeated or from another run. The time is the longest part's.
func Merge(parts ...Named) (Report, error) {
	if len(parts) == 0 {
		return Report{}, errors.New("there is no report to merge")
	}
	first, byIndex := parts[0], map[int]Named{}
	for _, part := range parts {
		if err := part.checkAsPart(); err != nil {
			return Report{}, fmt.Errorf("%s: %w", part.Name, err)
		}
		if difference := part.differenceFrom(first.Report); difference != "" {
			return Report{}, fmt.Errorf("%s and %s are not from the same run: %s", first.Name, part.Name, difference)
		}
		if other, repeated := byIndex[part.Part.Index]; repeated {
			return Report{}, fmt.Errorf("shard %v is given twice: %s and %s", part.Part.Shard, other.Name, part.Name)
		}
		byIndex[part.Part.Index] = part
	}
	merged, count := first.Report, first.Part.Count
	var missing []string
	for index := 1; index <= count; index++ {
		part, given := byIndex[index]
		if !given {
			missing = append(missing, Shard{index, count}.String())
			continue
		}
		if part.Started.Before(merged.Started) {
			merged.Started = part.Started
		}
		merged.Seconds, merged.Unfinished = max(merged.Seconds, part.Seconds), merged.Unfinished || part.Unfinished
	}
	if missing != nil {
		return Report{}, fmt.Errorf("the run has %s, and these are missing: %s", text.Count(count, "shard"), text.Clip(strings.Join(missing, ", "), 200))
	}
	merged.Part, merged.Targets, merged.Results = nil, byIndex[1].Targets, make([]Result, len(first.Part.Rules))
	for i := range merged.Results {
		merged.Results[i] = byIndex[i%count+1].Results[i/count]
	}
	return merged, nil
}

func (r Report) checkAsPart() error {
	if r.Part == nil {
		return errors.New("this is the report of a whole run, and only those made with --shard are merged")
	}
	if err := r.Part.Validate(); err != nil {
		return err
	}
	var own []string
	for i, id := range r.Part.Rules {
		if r.Part.Takes(i) {
			own = append(own, id)
		}
	}
	if !slices.EqualFunc(own, r.Results, func(id string, result Result) bool { return id == result.Rule }) {
		return fmt.Errorf("its results are not those of the %s of shard %v", text.Count(len(own), "rule"), r.Part.Shard)
	}
	return nil
}

func (r Report) differenceFrom(first Report) string {
	switch {
	case r.RunID != first.RunID:
		return fmt.Sprintf("their run ids are %q and %q", first.RunID, r.RunID)
	case r.Peerproof != first.Peerproof:
		return fmt.Sprintf("they were made by Peerproof %q and %q", first.Peerproof, r.Peerproof)
	case r.Part.Count != first.Part.Count:
		return fmt.Sprintf("they are shards %v and %v", first.Part.Shard, r.Part.Shard)
	case !slices.Equal(r.Part.Rules, first.Part.Rules):
		return "different rules were selected"
	case r.Strict != first.Strict:
		return "only one is strict"
	case r.Part.Setup != first.Part.Setup:
		return "they differ in a command, a transport, a feature, a timing, the baseline or --slow"
	}
	return ""
}
