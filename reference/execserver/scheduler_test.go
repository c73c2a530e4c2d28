package execserver

import (
	"context"
	"slices"
	"sync"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/peerproof/peerproof/internal/seeded"
)

func TestSchedulerKeepsItsPromises(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		slots := rapid.IntRange(1, 3).Draw(t, "slots")
		s := newScheduler(slots)
		var mu sync.Mutex
		var finished []int
		var all sync.WaitGroup
		leaders, mustFollow := map[string]int{}, map[int]int{}
		count := rapid.IntRange(1, 30).Draw(t, "jobs")
		for i := range count {
			resource := rapid.SampledFrom([]string{"a", "b"}).Draw(t, "resource")
			j := &job{lane: lane(rapid.IntRange(0, int(urgent)).Draw(t, "lane")), follows: []string{resource}}
			if leader, led := leaders[resource]; led {
				mustFollow[i] = leader
			}
			if rapid.Bool().Draw(t, "leads") {
				j.leads, leaders[resource] = resource, i
			}
			all.Add(1)
			j.run = func() {
				defer all.Done()
				mu.Lock()
				defer mu.Unlock()
				finished = append(finished, i)
			}
			if err := s.submit(context.Background(), j); err != nil {
				t.Fatal(err)
			}
		}
		all.Wait()
		s.close()

		if len(finished) != count || len(s.leaders) > 0 || (slots == 1 && !slices.IsSorted(finished)) {
			t.Fatalf("with nothing blocked, the jobs ran as %v and left %v", finished, s.leaders)
		}
		for follower, leader := range mustFollow {
			if slices.Index(finished, follower) < slices.Index(finished, leader) {
				t.Fatalf("job %d passed job %d: %v", follower, leader, finished)
			}
		}
	})
}

func TestOnlyAFreeUrgentJobOvertakesABlockedOne(t *testing.T) {
	s, release, ran := newScheduler(1), make(chan struct{}), make(chan string, 5)
	blocked := &job{}
	blocked.run = func() {
		s.markBlocked(blocked)
		<-release
		ran <- "blocked"
	}
	named := func(name string, j *job) *job {
		j.run = func() { ran <- name }
		return j
	}
	for _, j := range []*job{
		blocked, named("status", &job{lane: control}), named("start", &job{leads: "p"}),
		named("terminate p", &job{lane: urgent, follows: []string{"p"}}), named("terminate q", &job{lane: urgent, follows: []string{"q"}}),
	} {
		if err := s.submit(t.Context(), j); err != nil {
			t.Fatal(err)
		}
	}
	got := []string{<-ran}
	close(release)
	got = append(got, <-ran, <-ran, <-ran, <-ran)
	if want := []string{"terminate q", "blocked", "status", "start", "terminate p"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
