package harness

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/peerproof/peerproof/collector"
	"github.com/peerproof/peerproof/internal/launchenv"
	"github.com/peerproof/peerproof/internal/text"
)

// Canaries are the secrets that a case has planted.
type Canaries []collector.Secret

// New returns the text of a fresh canary. The label names the input it goes into.
func (c *Canaries) New(label string) string {
	*c = append(*c, collector.NewCanary(label))
	return (*c)[len(*c)-1].Text
}

// Add lists text that is not random, which counts only when it is there whole.
func (c *Canaries) Add(label, secret string) {
	*c = append(*c, collector.Secret{Label: label, Text: secret})
}

// AwaitExport waits for expected telemetry. If it does not come, the case can no
// longer pass. What names it, as in "no ... arrived".
func (c *Case) AwaitExport(ctx context.Context, what string, arrived func() bool) {
	if c.doubt != "" || c.Collector.Wait(c.Within(ctx, c.Wait.Export), arrived) == nil {
		return
	}
	doubt := fmt.Sprintf("the proof of presence is missing: %s did not reach the collector within %v", what, c.Wait.Export)
	for _, request := range c.Collector.Requests() {
		if request.Problem != "" {
			c.Doubt("%s\n%s", doubt, text.Field("refused", text.Clip(request.URL, 100)+": "+request.Problem))
		}
	}
	if c.Attached() {
		doubt += "\n" + text.Field("hint", "the target must export to "+c.Program.Collector+" promptly: start it with OTEL_BSP_SCHEDULE_DELAY=50\nand OTEL_BLRP_SCHEDULE_DELAY=50, or use --time-scale")
	} else if len(c.Collector.Requests()) == 0 {
		doubt = "the target exported nothing\n" + text.Field("hint", "if it has no telemetry, use --without telemetry")
	}
	c.Doubt("%s", doubt)
}

// RequireExports ends the case, rather than blame the target for one missing
// record, when it has exported no record at all.
func (c *Case) RequireExports() {
	if c.doubt != "" && len(c.Collector.Logs())+len(c.Collector.Spans()) == 0 {
		c.Abort("%s", c.doubt)
	}
}

// ExpectNoLeaks breaks the rule if a canary is in an export of the given signals,
// or of any if none is given. The target must have flushed.
func (c *Case) ExpectNoLeaks(canaries Canaries, signals ...collector.Signal) {
	c.Collector.Close()
	leaks, err := c.Collector.Leaks(canaries...)
	// A request to an unknown path could be of any signal.
	c.judgeLeaks(canaries, err, c.exportOf, slices.DeleteFunc(leaks, func(leak collector.Leak) bool {
		return len(signals) > 0 && leak.Signal != "" && !slices.Contains(signals, leak.Signal)
	}))
}

// ExpectNoLeaksIn is ExpectNoLeaks for other data, which the name describes.
func (c *Case) ExpectNoLeaksIn(name string, data []byte, canaries Canaries) {
	leaks, err := collector.Search(name, data, canaries...)
	c.judgeLeaks(canaries, err, func(collector.Leak) []byte { return data }, leaks)
}

// ExpectNoLeaksOnStderr is ExpectNoLeaks for the program's stderr.
func (p *Process) ExpectNoLeaksOnStderr(canaries Canaries) {
	data, whole := p.stderr.contents()
	if !whole {
		p.c.Doubt("the target wrote more than %d MiB to stderr, and the rest was not searched", maxCaptured>>20)
	}
	p.c.ExpectNoLeaksIn("stderr", data, canaries)
}

func (c *Case) judgeLeaks(canaries Canaries, err error, sourceOf func(collector.Leak) []byte, leaks []collector.Leak) {
	const placesShown = 4
	if err != nil {
		c.Doubt("%v", err)
	}
	var lines []string
	for _, canary := range canaries {
		var places []string
		var first collector.Leak
		for _, leak := range leaks {
			if leak.Label == canary.Label {
				if places = append(places, leak.Place()); len(places) == 1 {
					first = leak
				}
			}
		}
		planted := text.Field("planted", canary.Label)
		if places == nil || slices.Contains(lines, planted) {
			continue
		}
		if len(places) > placesShown {
			places = append(places[:placesShown], "and "+text.Count(len(places)-placesShown, "more place"))
		}
		c.keepLeak(canaries, canary.Label, places, sourceOf(first))
		lines, c.focus = append(lines, planted, text.Field("found", text.Join(places, "\n"))), append(c.focus, canary.Text)
	}
	if lines != nil {
		c.Broken(lines...)
	}
}

// AwaitLaterMetrics gives a target that exports metrics the chance to export them
// once more. None has to, so this is no proof of presence.
func (c *Case) AwaitLaterMetrics(ctx context.Context, since time.Time) {
	// Two periods, since the first export may not have been due yet.
	wait := 2*launchenv.MetricPeriod - time.Since(since)
	if len(c.Collector.Metrics()) > 0 {
		wait = c.Wait.Courtesy
	}
	_ = c.Collector.Wait(c.Within(ctx, wait), func() bool {
		return slices.ContainsFunc(c.Collector.Requests(), func(request collector.Request) bool {
			return request.Signal == collector.Metrics && request.Time.After(since)
		})
	})
}
