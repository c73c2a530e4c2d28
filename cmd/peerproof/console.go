package main

import (
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/peerproof/peerproof/spec"
	"github.com/peerproof/peerproof/suites/report"
)

const eraseLine = "\r\x1b[K"

// console shows a run: one line that is redrawn on a terminal, and otherwise a
// plain line for each rule.
type console struct {
	out   *os.File
	live  bool
	ended chan struct{}
	clock sync.WaitGroup

	mu                    sync.Mutex
	start                 time.Time
	total, done, findings int
	running               []string
}

func newConsole(out *os.File) *console {
	return &console{out: out, live: isLive(out), ended: make(chan struct{})}
}

func isLive(out *os.File) bool {
	return term.IsTerminal(int(out.Fd())) && os.Getenv("TERM") != "dumb" && os.Getenv("CI") == ""
}

func takesColour(out *os.File) bool { return isLive(out) && os.Getenv("NO_COLOR") == "" }

func (c *console) begin(planned report.Report) {
	c.start, c.total = planned.Started, len(planned.Results)
	if !c.live {
		return
	}
	c.clock.Go(func() {
		for {
			c.draw()
			select {
			case <-time.After(100 * time.Millisecond):
			case <-c.ended:
				fmt.Fprint(c.out, eraseLine)
				return
			}
		}
	})
}

func (c *console) started(rule spec.Rule) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.running = append(c.running, rule.ID)
}

func (c *console) finished(result report.Result) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.running = slices.DeleteFunc(c.running, func(id string) bool { return id == result.Rule })
	if c.done++; result.Verdict == report.Error || result.Fails(true) {
		c.findings++
	}
	if !c.live {
		fmt.Fprintf(c.out, "%-5s %s (%.2fs)\n", result.Verdict.Label(), result.Rule, result.Seconds)
	}
}

// draw names the rule that has been running longest.
func (c *console) draw() {
	c.mu.Lock()
	defer c.mu.Unlock()
	current := append(slices.Clone(c.running), "starting the target")[0]
	line := fmt.Sprintf("%d/%d  %.1fs  findings: %d  %s", c.done, c.total, time.Since(c.start).Seconds(), c.findings, current)
	// A line that wraps could not be erased.
	if width, _, err := term.GetSize(int(c.out.Fd())); err == nil && width > 0 {
		line = line[:min(len(line), width-1)]
	}
	fmt.Fprint(c.out, eraseLine+line)
}

func (c *console) end() {
	close(c.ended)
	c.clock.Wait()
}
