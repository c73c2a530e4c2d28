package collector

import (
	"errors"
	"fmt"
	"hash/maphash"
	"net/http"

	"go.opentelemetry.io/collector/pdata/pcommon"
)

// ErrIncomplete means that some of what was sent could not be kept or read, so
// finding nothing in the rest proves nothing.
var ErrIncomplete = errors.New("the collector could not keep everything that was sent")

// store is what has arrived. Its slices only grow, so a query can share them.
type store struct {
	requests []Request
	// records holds those of the first listed requests.
	records batch
	listed  int
	counts  map[Signal]int
	bytes   int64
	lost    error

	seed      maphash.Seed
	seenBody  map[bodyKey]bool
	seenSpans map[spanKey]bool
}

type bodyKey struct {
	signal Signal
	size   int
	hash   uint64
}

type spanKey struct {
	trace      pcommon.TraceID
	span       pcommon.SpanID
	name       string
	start, end pcommon.Timestamp
}

func newStore() store {
	return store{seed: maphash.MakeSeed(), counts: map[Signal]int{}, seenBody: map[bodyKey]bool{}, seenSpans: map[spanKey]bool{}}
}

// keep stores the request, or turns it into a refusal when the store is full.
func (c *Collector) keep(request *Request, unread bool) {
	body := bodyKey{request.Signal, len(request.Body), maphash.Bytes(c.seed, request.Body)}
	size := request.size()

	c.mu.Lock()
	defer c.mu.Unlock()
	c.mu.Broadcast()

	if c.bytes+size > c.options.MaxTotalBytes {
		request.Status = http.StatusRequestEntityTooLarge
		request.Problem = "the collector is full at its limit of " + sizeText(c.options.MaxTotalBytes)
		c.lost = fmt.Errorf("%w: %s", ErrIncomplete, request.Problem)
		return
	}
	if unread {
		c.lost = fmt.Errorf("%w: in request %d, %s", ErrIncomplete, len(c.requests)+1, request.Problem)
	}
	c.bytes += size
	// A retry repeats its request byte for byte. Equal log records within a
	// request, or in requests that differ, were really logged twice.
	if request.Status == http.StatusOK && !c.seenBody[body] {
		c.seenBody[body] = true
		request.counts = true
		c.counts[request.Signal] += request.recordCount
	}
	c.requests = append(c.requests, *request)
}

// Err wraps [ErrIncomplete] once something that was sent could not be kept or read. Check
// it before concluding from [Collector.Logs] or the like that a record was not exported.
func (c *Collector) Err() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.lost
}

func sizeText(bytes int64) string {
	if bytes%(1<<20) == 0 {
		return fmt.Sprint(bytes>>20, " MiB")
	}
	return fmt.Sprint(bytes, " bytes")
}

// catchUp lists the records of the requests that came since the last query, so
// that a run that only searches never pays for the lists.
func (s *store) catchUp() {
	for ; s.listed < len(s.requests); s.listed++ {
		if request := &s.requests[s.listed]; request.counts {
			s.accept(request.records())
		}
	}
}

func (s *store) accept(arrived batch) {
	s.records.logs = append(s.records.logs, arrived.logs...)
	s.records.metrics = append(s.records.metrics, arrived.metrics...)
	for _, span := range arrived.spans {
		key := spanKey{span.TraceID(), span.SpanID(), span.Name(), span.StartTimestamp(), span.EndTimestamp()}
		if !s.seenSpans[key] {
			s.seenSpans[key] = true
			s.records.spans = append(s.records.spans, span)
		}
	}
}

func (r *Request) size() int64 {
	// The overhead makes a flood of empty requests count too.
	const overhead = 512
	size := overhead + len(r.URL) + len(r.Body)
	if r.values != nil {
		size += len(*r.values)
	}
	for name, values := range r.Header {
		for _, value := range values {
			size += len(name) + len(value)
		}
	}
	return int64(size)
}
