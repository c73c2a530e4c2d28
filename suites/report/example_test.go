package report_test

import (
	"log"
	"os"

	"github.com/peerproof/peerproof/suites/report"
)

func ExampleCompare() {
	before := report.Report{Results: []report.Result{{Rule: "exec-server/protocol/tty-signal-exit-code", Verdict: report.Warn}}}
	after := report.Report{Results: []report.Result{{Rule: "exec-server/protocol/tty-signal-exit-code", Verdict: report.Pass}}}
	if err := report.Compare(before, after).WriteText(os.Stdout, false); err != nil {
		log.Fatal(err)
	}
	// Output:
	// better    exec-server/protocol/tty-signal-exit-code: warn -> pass
	// 1 verdict changed: 1 better; 0 did not.
}
