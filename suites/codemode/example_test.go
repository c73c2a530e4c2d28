package codemode_test

import (
	"context"
	"fmt"
	"testing"

	mine "github.com/peerproof/peerproof/reference/codemode"
	"github.com/peerproof/peerproof/spec"
	"github.com/peerproof/peerproof/spec/codewire"
	"github.com/peerproof/peerproof/suites"
	"github.com/peerproof/peerproof/suites/codemode"
	"github.com/peerproof/peerproof/suites/report"
	"github.com/peerproof/peerproof/suites/target"
)

var myHost = codemode.Register("mine", func() (codewire.Host, func()) {
	host := mine.New(mine.Options{})
	return host, host.Close
})

func TestMain(m *testing.M) {
	suites.ServeWorker()
	m.Run()
}

// A Go host is checked from its own test, with no wire.
func ExampleRegister() {
	checked := target.Target{Roles: map[spec.Role]target.Program{spec.CodeMode: myHost}}
	run, err := suites.Run(context.Background(), checked, suites.Options{})
	if err != nil {
		panic(err)
	}
	for _, result := range run.Results {
		if result.Verdict != report.Pass && result.Verdict != report.NotApplicable {
			fmt.Println(result.Finding())
		}
		if result.Rule == "code-mode/teardown/delegate-released-on-close" {
			fmt.Println(result.Rule, result.Verdict)
		}
	}
	// Output: code-mode/teardown/delegate-released-on-close pass
}
