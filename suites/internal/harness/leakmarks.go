package harness

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/peerproof/peerproof/collector"
	"github.com/peerproof/peerproof/internal/text"
	"github.com/peerproof/peerproof/suites/report"
)

// The evidence keeps this much of the leaks.
const (
	maxLeaks = 20
	maxMarks = 16
	// contextBytes are shown on each side of a leak.
	contextBytes = 110
	// maxSpelling is the longest spelling of a canary that is shown whole.
	maxSpelling = 300
)

// foundLeak is a leak with the means to find its canary in other texts.
type foundLeak struct {
	report.Leak
	locator *collector.Locator
}

// exportOf is the request that holds a leak, with the body first.
func (c *Case) exportOf(leak collector.Leak) []byte {
	request := c.Collector.Requests()[leak.Request]
	var data bytes.Buffer
	fmt.Fprintf(&data, "%s\n%s\n", request.Body, request.URL)
	_ = request.Header.Write(&data) // A buffer takes everything.
	return data.Bytes()
}

// keepLeak adds to the evidence the leak of the canaries with a label, found in the source.
func (c *Case) keepLeak(canaries Canaries, label string, places []string, source []byte) {
	own := slices.DeleteFunc(slices.Clone(canaries), func(canary collector.Secret) bool { return canary.Label != label })
	locator, err := collector.NewLocator(own...)
	if err != nil || len(c.leaks) == maxLeaks {
		return
	}
	leak, data, leaked := report.Leak{Planted: text.Printable(label), Places: places}, string(source), 0
	if found, exists := firstSpelling(data, locator); exists {
		leak.Sample = around(data, found)
		// Several canaries may have one label.
		leaked = max(0, slices.IndexFunc(own, func(canary collector.Secret) bool {
			leaks, _ := collector.Search("", source[found.Start:found.End], canary)
			return leaks != nil
		}))
	}
	leak.Canary = text.Printable(text.Clip(own[leaked].Text, maxSpelling))
	c.leaks = append(c.leaks, foundLeak{leak, locator})
}

// firstSpelling searches in overlapping pieces, since a Locator suits short texts.
func firstSpelling(data string, locator *collector.Locator) (collector.Range, bool) {
	const step = 8 << 10
	for start := 0; start < len(data); start += step {
		if found := locator.Locate(data[start:min(len(data), start+2*step)]); found != nil && found[0].Start < step {
			return collector.Range{Start: start + found[0].Start, End: start + found[0].End}, true
		}
	}
	return collector.Range{}, false
}

// around is a spelling with some of the data on each side.
func around(data string, found collector.Range) string {
	from := max(0, found.Start-contextBytes)
	sample := text.Clip(data[from:], min(found.End, found.Start+maxSpelling)+contextBytes-from)
	if from > 0 {
		sample = "..." + sample
	}
	return text.Printable(sample)
}

// show fits a target's text into the evidence. Of a long one, it keeps the part with a leak.
func (c *Case) show(value string) (shown string, leaks bool) {
	const maxValueBytes = 300
	for _, leak := range c.leaks {
		if found, exists := firstSpelling(value, leak.locator); exists {
			return around(value, found), true
		}
	}
	return text.Printable(text.Clip(value, maxValueBytes)), false
}

// markLeaks lists each canary's spellings, so that a page can mark them with no search of its own.
func (c *Case) markLeaks(evidence report.Evidence) (leaks []report.Leak) {
	texts := textsOf(evidence)
	for _, leak := range c.leaks {
		for _, shown := range slices.Concat([]string{leak.Sample}, texts) {
			for _, found := range leak.locator.Locate(shown) {
				mark := strings.ToValidUTF8(shown[found.Start:found.End], "")
				if len(leak.Marks) < maxMarks && !slices.Contains(leak.Marks, mark) {
					leak.Marks = append(leak.Marks, mark)
				}
			}
		}
		leaks = append(leaks, leak.Leak)
	}
	return leaks
}

func textsOf(evidence report.Evidence) []string {
	texts := []string{evidence.Stderr}
	add := func(name string, attributes []report.Attribute) {
		texts = append(texts, name)
		for _, attribute := range attributes {
			texts = append(texts, attribute.Key, attribute.Value)
		}
	}
	events := slices.Clone(evidence.Telemetry.Logs)
	for _, span := range evidence.Telemetry.Spans {
		add(span.Name, span.Attributes)
		events = append(events, span.Events...)
	}
	for _, event := range events {
		add(event.Name, event.Attributes)
	}
	for _, entry := range evidence.Transcript {
		texts = append(texts, entry.Text)
	}
	return texts
}
