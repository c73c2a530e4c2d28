package harness

import (
	"cmp"
	"strings"
	"time"

	"github.com/peerproof/peerproof/spec"
	"github.com/peerproof/peerproof/suites/report"
	"github.com/peerproof/peerproof/suites/target"
)

// Job is one case to run against one program. It travels to a worker as JSON.
type Job struct {
	Role spec.Role
	// Rule is empty for the role's probe.
	Rule      string
	Program   target.Program
	TimeScale float64
	Slow      bool
}

// Status is how a case ended, before the rule's level and the baseline are applied.
type Status int

// The statuses. The zero one is never a pass.
const (
	Errored Status = iota
	Broken
	Held
	Inapplicable
)

// Outcome is what came of a job.
type Outcome struct {
	Status  Status
	Message string
	// Unmet means that a step before the case's own check went wrong.
	Unmet    bool
	Seconds  float64
	Evidence report.Evidence
}

func (j Job) profile() spec.Profile {
	profile, _ := spec.ProfileOf(j.Role)
	return profile
}

// Transports are the program's, preferred first.
func (j Job) Transports() []spec.Transport {
	if j.Attached() {
		scheme, _, _ := strings.Cut(strings.ToLower(j.Program.URL), "://")
		return []spec.Transport{j.profile().URLSchemes[scheme]}
	}
	if j.Program.Transports != nil {
		return j.Program.Transports
	}
	return j.profile().DefaultTransports
}

// Timing is one of the program's protocol deadlines.
func (j Job) Timing(name string) time.Duration {
	if timing, set := j.Program.Timings[name]; set {
		return timing
	}
	return j.profile().Timings[name]
}

// ArgsFor is what is appended to the command for a purpose.
func (j Job) ArgsFor(purpose string) []string {
	if args, set := j.Program.Args[purpose]; set {
		return args
	}
	return j.profile().Args[purpose]
}

// Waits is the one table of timeouts. Each bounds the wait for evidence, and is
// spent in full only when something is wrong.
type Waits struct {
	// Start covers a launch, up to the program's first sign of life.
	Start time.Duration
	// Reply covers one answer or notification.
	Reply time.Duration
	// Bulk covers moving many megabytes.
	Bulk time.Duration
	// Export covers a record's way to the collector.
	Export time.Duration
	// Stop covers the death of a process.
	Stop time.Duration
	// Courtesy covers something that helps but that no rule demands.
	Courtesy time.Duration
	// Case bounds a whole case.
	Case time.Duration
	// Poll is the pause between looks at something that sends no event.
	Poll time.Duration
}

// Waits returns the table, scaled for this job.
func (j Job) Waits() Waits {
	seconds := func(n float64) time.Duration {
		return time.Duration(n * cmp.Or(j.TimeScale, 1) * float64(time.Second))
	}
	return Waits{
		Start: seconds(8), Reply: seconds(5), Bulk: seconds(30), Export: seconds(5), Stop: seconds(5),
		Courtesy: seconds(1), Case: seconds(120), Poll: 5 * time.Millisecond,
	}
}
