package execserver

import (
	"context"
	"slices"

	"github.com/peerproof/peerproof/internal/event"
)

// Past these, the server stops reading a connection until requests finish.
const (
	maxWaitingRequests = 65536
	maxWaitingBytes    = 256 << 20
)

// lane says which requests a job competes with. Most have the zero one.
type lane int

const (
	// control jobs have slots of their own when requests run concurrently.
	control lane = iota + 1
	// urgent jobs are control jobs that may also overtake a blocked request when
	// requests run one at a time.
	urgent
)

type job struct {
	run  func()
	lane lane
	size int
	// follows and leads name a resource. A job runs only after the last earlier
	// job that leads what it follows.
	follows []string
	leads   string

	number  int
	after   []*job
	blocked bool
	done    bool
}

func (j *job) isFree() bool {
	return !slices.ContainsFunc(j.after, func(earlier *job) bool { return !earlier.done })
}

// queue is the jobs of one set of slots.
type queue struct{ waiting, running []*job }

// scheduler runs a connection's requests. It keeps taking them while one is
// blocked, so that a terminate or a disconnect is always seen.
type scheduler struct {
	slots int

	mu           event.Monitor
	main, side   queue
	leaders      map[string]*job
	submitted    int
	waitingBytes int
	closed       bool
}

func newScheduler(slots int) *scheduler {
	return &scheduler{slots: slots, leaders: map[string]*job{}}
}

func (s *scheduler) submit(ctx context.Context, j *job) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.mu.Await(ctx, func() bool {
		return len(s.main.waiting)+len(s.side.waiting) < maxWaitingRequests && s.waitingBytes < maxWaitingBytes
	}); err != nil {
		return err
	}
	s.submitted++
	j.number = s.submitted
	s.waitingBytes += j.size
	for _, resource := range j.follows {
		if leader := s.leaders[resource]; leader != nil {
			j.after = append(j.after, leader)
		}
	}
	if j.leads != "" {
		s.leaders[j.leads] = j
	}
	if j.lane == urgent || (j.lane == control && s.slots > 1) {
		s.side.waiting = append(s.side.waiting, j)
	} else {
		s.main.waiting = append(s.main.waiting, j)
	}
	s.dispatch()
	return nil
}

// dispatch starts every job that may run. It needs the lock.
func (s *scheduler) dispatch() {
	for _, q := range []*queue{&s.side, &s.main} {
		for i := 0; !s.closed && i < len(q.waiting) && len(q.running) < s.slots; {
			switch j := q.waiting[i]; {
			case j.isFree() && (s.slots > 1 || s.isNext(j) || (q == &s.side && s.isStalled())):
				s.start(q, i)
			case s.slots == 1 && !s.isStalled():
				i = len(q.waiting)
			default:
				i++
			}
		}
	}
	s.mu.Broadcast()
}

// isNext reports whether every earlier job has finished.
func (s *scheduler) isNext(j *job) bool {
	for _, q := range []queue{s.main, s.side} {
		if len(q.running) > 0 || (len(q.waiting) > 0 && q.waiting[0].number < j.number) {
			return false
		}
	}
	return true
}

func (s *scheduler) isStalled() bool { return len(s.main.running) > 0 && !s.main.isWorking() }

func (q *queue) isWorking() bool {
	return slices.ContainsFunc(q.running, func(j *job) bool { return !j.blocked })
}

func (s *scheduler) start(q *queue, index int) {
	j := q.waiting[index]
	// Shifting the head is cheaper than shifting the tail.
	copy(q.waiting[1:], q.waiting[:index])
	q.waiting[0] = nil
	q.waiting, q.running = q.waiting[1:], append(q.running, j)
	s.waitingBytes -= j.size
	go func() {
		j.run()
		s.mu.Lock()
		defer s.mu.Unlock()
		j.done, j.after = true, nil
		q.running = slices.DeleteFunc(q.running, func(other *job) bool { return other == j })
		if s.leaders[j.leads] == j {
			delete(s.leaders, j.leads)
		}
		s.dispatch()
	}()
}

// markBlocked is called by a running job that is about to wait for a process.
func (s *scheduler) markBlocked(j *job) {
	s.mu.Lock()
	defer s.mu.Unlock()
	j.blocked = true
	s.dispatch()
}

// awaitQuiet returns when no job can finish without outside help.
func (s *scheduler) awaitQuiet(ctx context.Context) {
	_ = s.mu.Until(ctx, func() bool { return !s.main.isWorking() && !s.side.isWorking() })
}

// close drops the waiting jobs and waits for the running ones.
func (s *scheduler) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	_ = s.mu.Await(context.Background(), func() bool { return len(s.main.running)+len(s.side.running) == 0 })
}
