package report

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

func split(whole Report, count int) []Named {
	parts := make([]Named, count)
	for i := range parts {
		part := whole
		part.Part, part.Results = &Part{Shard: Shard{i + 1, count}, Setup: "s"}, nil
		for position, result := range whole.Results {
			if part.Part.Rules = append(part.Part.Rules, result.Rule); part.Part.Takes(position) {
				part.Results = append(part.Results, result)
			}
		}
		parts[i] = Named{fmt.Sprintf("p%d", i+1), part}
	}
	return parts
}

func TestMergeUndoesAnySplit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		whole := reportOf()
		for i, verdict := range rapid.SliceOfN(rapid.SampledFrom(verdicts), 1, 20).Draw(t, "verdicts") {
			whole.Results = append(whole.Results, resultOf(fmt.Sprint("server/protocol/", i), verdict, ""))
		}
		parts := rapid.Permutation(split(whole, rapid.IntRange(1, 25).Draw(t, "count"))).Draw(t, "parts")
		merged, err := Merge(parts...)
		if difference := cmp.Diff(whole, merged); err != nil || difference != "" {
			t.Fatal(err, difference)
		}
		for _, part := range parts {
			if part.ExitStatus() > whole.ExitStatus() {
				t.Fatalf("%s has the status %d in a run with %d", part.Name, part.ExitStatus(), whole.ExitStatus())
			}
		}
	})
}

func TestMergeTakesTheEarliestStartAndTheLongestTime(t *testing.T) {
	parts := split(sample(), 3)
	parts[1].Started, parts[1].Unfinished, parts[2].Seconds = parts[1].Started.AddDate(0, 0, -1), true, 9
	merged, err := Merge(parts...)
	if err != nil || !merged.Started.Equal(parts[1].Started) || merged.Seconds != 9 || !merged.Unfinished {
		t.Errorf("got %v, %v, %v, %v", merged.Started, merged.Seconds, merged.Unfinished, err)
	}
}

func TestMergeRefuses(t *testing.T) {
	for want, spoil := range map[string]func(last *Named){
		"shard 1/3 is given twice: p1 and p1": func(last *Named) { *last = split(sample(), 3)[0] },
		"p3: this is the report of a whole":   func(last *Named) { last.Report = sample() },
		"p3: its results are not those":       func(last *Named) { last.Results = last.Results[1:] },
		"they are shards 1/3 and 3/4":         func(last *Named) { *last = split(sample(), 4)[2] },
		"different rules were selected":       func(last *Named) { last.Part.Rules[0] = "server/protocol/other" },
		`run ids are "" and "b"`:              func(last *Named) { last.RunID = "b" },
		`Peerproof "v1.0.0" and "v2"`:         func(last *Named) { last.Peerproof = "v2" },
		"only one is strict":                  func(last *Named) { last.Strict = true },
		"p1 and p3 are not from the same run": func(last *Named) { last.Part.Setup = "other" },
	} {
		parts := split(sample(), 3)
		spoil(&parts[2])
		_, err := Merge(parts...)
		wantError(t, err, want)
	}
	_, err := Merge(split(sample(), 3)[1])
	wantError(t, err, "the run has 3 shards, and these are missing: 1/3, 3/3")
	_, err = Merge()
	wantError(t, err, "no report")
}

func TestParseShard(t *testing.T) {
	if shard, err := ParseShard(" 02 / 1024"); err != nil || shard != (Shard{2, MaxShards}) {
		t.Errorf("got %v, %v", shard, err)
	}
	for written, want := range map[string]string{
		"": "not I/N", "2": "not I/N", "/4": "not I/N", "1/2/3": "not I/N", "1/0": "from 1 to 1024", "1/1025": "from 1 to 1024",
		"0/4": "there is no shard 0/4; they go from 1/4 to 4/4", "5/4": "there is no shard 5/4",
	} {
		_, err := ParseShard(written)
		wantError(t, err, want)
	}
}
