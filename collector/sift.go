package collector

import (
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
)

// digest gathers the decoded values of a request into one text. If neither that
// nor the raw request holds a secret, a search need not decode the request again.
type digest struct {
	text []byte
	// recent values are left out: most names and values repeat.
	recent [1 << 9]string
}

var digests = sync.Pool{New: func() any { return new(digest) }}

func digestOf(records batch) string {
	d := digests.Get().(*digest)
	defer digests.Put(d)
	d.text = d.text[:0]
	defer clear(d.recent[:])
	(&leakSearch{digest: d}).batch(records)
	return string(d.text)
}

func (d *digest) add(value string) {
	if len(value) < MinSecretBytes {
		return
	}
	word := uint64(value[0])<<8 | uint64(value[len(value)-1])<<16
	if len(value) >= gramBytes {
		word = load(value[len(value)-gramBytes:])
	}
	if recent := &d.recent[slot(word+uint64(len(value)))%uint64(len(d.recent))]; *recent != value {
		*recent = value
		// No escape runs across the zero.
		d.text = append(append(d.text, value...), 0)
	}
}

// sift says, using all cores, which requests may hold a secret.
func (m *matcher) sift(requests []Request) []bool {
	suspect := make([]bool, len(requests))
	var taken atomic.Int64
	var sifters sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), len(requests)) {
		sifters.Go(func() {
			for i := int(taken.Add(1)) - 1; i < len(requests); i = int(taken.Add(1)) - 1 {
				suspect[i] = m.suspects(&requests[i])
			}
		})
	}
	sifters.Wait()
	return suspect
}

func (m *matcher) suspects(request *Request) bool {
	texts := []string{request.URL}
	for name, values := range request.Header {
		texts = append(append(texts, strings.ToUpper(name)), values...)
	}
	if request.values != nil {
		texts = append(texts, *request.values)
	}
	for _, text := range texts {
		if m.holds(text) {
			return true
		}
	}
	return len(m.searchBody(request.bodyText())) > 0
}

func (m *matcher) holds(text string) bool { return len(m.search(text)) > 0 }
