package harness

import "github.com/peerproof/peerproof/collector"

// RenewCollector gives later launches an empty collector, for a case that has already
// judged what an earlier one exported.
func (c *Case) RenewCollector() {
	fresh, err := collector.New(collector.Options{})
	c.Must(err)
	c.Cleanup(fresh.Close)
	c.Collector = fresh
}
