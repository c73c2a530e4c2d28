package harness

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/peerproof/peerproof/fakes/transcript"
	"github.com/peerproof/peerproof/internal/proc"
	"github.com/peerproof/peerproof/internal/text"
	"github.com/peerproof/peerproof/suites/report"
)

// A timeline keeps this much. Survivors and the last events matter most.
const (
	maxLifetimes      = 40
	maxTimelineEvents = 40
	maxEventBytes     = 200
)

// lives are the processes that a case has launched or seen. They serve the evidence,
// and never a verdict.
type lives struct {
	mu      sync.Mutex
	all     []*life
	polling sync.Once
	// deadlines tell when a case began to wait for deaths.
	deadlines []transcript.Entry
}

type life struct {
	report.Lifetime
	// id is zero for a launched program, whose keeper reports its end.
	id proc.ID
}

func (c *Case) now() float64 { return c.Transcript.Seconds(time.Now()) }

func (c *Case) noteLaunch(pid int) *life {
	c.lives.mu.Lock()
	defer c.lives.mu.Unlock()
	launched := &life{Lifetime: report.Lifetime{Name: "the target", PID: pid, From: c.now(), Fate: report.Running}}
	c.lives.all = append(c.lives.all, launched)
	return launched
}

func (c *Case) noteExit(launched *life, exit proc.Exit) {
	c.lives.mu.Lock()
	defer c.lives.mu.Unlock()
	launched.Until, launched.Fate, launched.Exit = c.now(), report.Ended, exit.String()
}

func (l *lives) of(member Member) *life {
	for _, known := range l.all {
		if known.id == member.ID || (known.id == proc.ID{} && known.PID == member.PID) {
			return known
		}
	}
	return nil
}

// follow times the members' deaths from now on. A member keeps its latest name.
func (c *Case) follow(members ...Member) {
	c.lives.mu.Lock()
	defer c.lives.mu.Unlock()
	for _, member := range members {
		if known := c.lives.of(member); known != nil {
			known.Name = member.Name
			continue
		}
		c.lives.all = append(c.lives.all, &life{
			id: member.ID, Lifetime: report.Lifetime{Name: member.Name, PID: member.PID, From: c.now(), Fate: report.Running},
		})
	}
	c.lives.polling.Do(c.pollDeaths)
}

func (c *Case) pollDeaths() {
	stop, start := make(chan struct{}), time.Now()
	var polling sync.WaitGroup
	polling.Go(func() {
		for {
			// Slower as the case goes on, so that a long wait stays cheap.
			select {
			case <-time.After(max(2*c.Wait.Poll, time.Since(start)/200)):
				c.noteDeaths()
			case <-stop:
				return
			}
		}
	})
	c.Cleanup(func() {
		close(stop)
		polling.Wait()
	})
}

func (c *Case) noteDeaths() {
	c.lives.mu.Lock()
	defer c.lives.mu.Unlock()
	for _, known := range c.lives.all {
		if known.Fate == report.Running && known.id != (proc.ID{}) && !known.id.Alive() {
			known.Until, known.Fate = c.now(), report.Ended
		}
	}
}

// noteDue puts the cause of the members' end on the timeline, since it may be a mere message.
func (c *Case) noteDue(wait time.Duration, after string, members []Member) {
	c.follow(members...)
	c.lives.mu.Lock()
	defer c.lives.mu.Unlock()
	c.lives.deadlines = append(c.lives.deadlines, transcript.Entry{
		Seconds: c.now(), Kind: transcript.Event, Text: text.Printable(fmt.Sprintf("due to end within %v after %s", wait, after)),
	})
}

// noteOverdue marks those of the members that are still alive as survivors.
func (c *Case) noteOverdue(members []Member) {
	c.lives.mu.Lock()
	defer c.lives.mu.Unlock()
	for _, member := range members {
		if member.Alive() {
			c.lives.of(member).Fate = report.Survived
		}
	}
}

func (c *Case) timeline(entries []transcript.Entry) (timeline report.Timeline) {
	c.noteDeaths()
	c.lives.mu.Lock()
	defer c.lives.mu.Unlock()
	if len(c.lives.all) == 0 {
		return timeline
	}
	spare := len(c.lives.all) - maxLifetimes
	for _, known := range c.lives.all {
		lifetime := known.Lifetime
		if spare > 0 && lifetime.Fate != report.Survived {
			spare--
			continue
		}
		if lifetime.Name = text.Printable(lifetime.Name); lifetime.Fate != report.Ended {
			lifetime.Until = c.now()
		}
		timeline.Processes = append(timeline.Processes, lifetime)
	}
	timeline.Processes = timeline.Processes[:min(len(timeline.Processes), maxLifetimes)]
	events := slices.DeleteFunc(slices.Concat(entries, c.lives.deadlines), func(entry transcript.Entry) bool { return entry.Kind != transcript.Event })
	slices.SortStableFunc(events, func(a, b transcript.Entry) int { return cmp.Compare(a.Seconds, b.Seconds) })
	for _, event := range events[max(0, len(events)-maxTimelineEvents):] {
		event.Text = text.Clip(event.Text, maxEventBytes)
		timeline.Events = append(timeline.Events, event)
	}
	return timeline
}
