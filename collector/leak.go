package collector

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/peerproof/peerproof/internal/text"
)

// Leak is one place where a secret was found. It never holds the secret.
type Leak struct {
	// Label is that of the secret.
	Label string
	// Signal is empty for a request to an unknown path.
	Signal Signal
	// Request is the index in [Collector.Requests] of the first one with this leak.
	Request int
	// Where reads like: span "process/start", attribute process.id
	Where string
	// Form is the encoding, such as "base64", or empty for plain text.
	Form string
	// Partial means that only a part of the secret is there.
	Partial bool
}

// Place is Where, followed by the form unless the secret is there plain and whole.
func (l Leak) Place() string {
	switch {
	case l.Partial && l.Form != "":
		return fmt.Sprintf("%s (in part, as %s)", l.Where, l.Form)
	case l.Partial:
		return l.Where + " (in part)"
	case l.Form != "":
		return fmt.Sprintf("%s (as %s)", l.Where, l.Form)
	default:
		return l.Where
	}
}

// String says which secret was found where.
func (l Leak) String() string { return l.Label + " leaked in " + l.Place() }

// Leaks searches every request, refused ones too: its URL, headers, decoded values
// and raw body. A secret is found plain, in upper or lower case, as base64, hex,
// UTF-16 or a list of bytes, and under percent or backslash escapes. Each place is
// listed once.
//
// If data was lost, the error wraps [ErrIncomplete], and the leaks are those in
// what was kept.
func (c *Collector) Leaks(secrets ...Secret) ([]Leak, error) {
	search, err := newLeakSearch(secrets)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	requests, lost := c.requests, c.lost
	c.mu.Unlock()
	for i, suspect := range search.matcher.sift(requests) {
		if suspect {
			search.request(i, &requests[i])
		}
	}
	return search.leaks, lost
}

// Search finds secrets in other data, such as a program's stderr, in the forms
// that [Collector.Leaks] knows. The name begins each leak's Where.
func Search(name string, data []byte, secrets ...Secret) ([]Leak, error) {
	search, err := newLeakSearch(secrets)
	if err != nil {
		return nil, err
	}
	search.raw(name, search.matcher.search(string(data)))
	return search.leaks, nil
}

type leakSearch struct {
	matcher *matcher
	leaks   []Leak
	listed  map[Leak]bool
	// digest, if set, takes the values instead of the matcher.
	digest *digest

	// The request under search, and the secrets already placed in its body.
	index  int
	signal Signal
	placed map[int]bool
}

func newLeakSearch(secrets []Secret) (*leakSearch, error) {
	m, err := newMatcher(secrets)
	return &leakSearch{matcher: m, listed: map[Leak]bool{}, placed: map[int]bool{}}, err
}

func (s *leakSearch) request(index int, request *Request) {
	s.index, s.signal = index, request.Signal
	export := "an export"
	if request.Signal != "" {
		export = "a " + string(request.Signal) + " export"
	}
	s.check(request.URL, func() string { return "the URL of " + export })
	for _, name := range slices.Sorted(maps.Keys(request.Header)) {
		// HTTP does not keep the case of a name.
		s.check(strings.ToUpper(name), func() string { return "a header name of " + export })
		for _, value := range request.Header[name] {
			s.check(value, func() string { return "header " + s.show(strings.ToUpper(name), name) + " of " + export })
		}
	}
	clear(s.placed)
	s.batch(request.records())
	// Decoding drops unknown fields, trailing text and bodies of another signal.
	s.raw("the raw body of "+export, s.matcher.searchBody(request.bodyText()))
}

func (s *leakSearch) raw(name string, hits []hit) {
	for _, h := range hits {
		switch {
		case s.placed[h.secret]:
		case h.offset < 0:
			s.add(h, name)
		default:
			s.add(h, fmt.Sprintf("%s, at byte %d", name, h.offset))
		}
	}
}

// check builds the place only for a hit, since most values have none.
func (s *leakSearch) check(value string, where func() string) {
	if s.digest != nil {
		s.digest.add(value)
		return
	}
	for _, h := range s.matcher.search(value) {
		s.placed[h.secret] = true
		s.add(h, where())
	}
}

func (s *leakSearch) add(h hit, where string) {
	leak := Leak{Label: s.matcher.secrets[h.secret].Label, Signal: s.signal, Where: where, Form: h.form, Partial: h.partial}
	if !s.listed[leak] {
		s.listed[leak] = true
		leak.Request = s.index
		s.leaks = append(s.leaks, leak)
	}
}

// show returns a name for use in a place, unless the searched text holds a secret.
func (s *leakSearch) show(searched, name string) string {
	if s.matcher.holds(searched) {
		return withheld
	}
	return text.Printable(text.Clip(name, 120))
}
