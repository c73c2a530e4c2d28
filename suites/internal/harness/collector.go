package harness

import (
	"slices"

	"github.com/peerproof/peerproof/collector"
	"github.com/peerproof/peerproof/spec"
)

// RenewCollector gives later launches an empty collector, for a case that has already
// judged what an earlier one exported.
func (c *Case) RenewCollector() {
	c.doubtLostTelemetry()
	fresh, err := collector.New(collector.Options{})
	c.Must(err)
	c.Cleanup(fresh.Close)
	c.Collector = fresh
}

// doubtLostTelemetry keeps a rule about telemetry from passing on a part of it.
func (c *Case) doubtLostTelemetry() {
	rule, _ := spec.Lookup(c.Rule)
	if err := c.Collector.Err(); err != nil && slices.Contains(rule.Features, spec.Telemetry) {
		c.Doubt("%v", err)
	}
}
