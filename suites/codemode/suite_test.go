package codemode_test

import (
	"context"
	"net"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/peerproof/peerproof/internal/selfexec"
	"github.com/peerproof/peerproof/reference"
	refcodemode "github.com/peerproof/peerproof/reference/codemode"
	"github.com/peerproof/peerproof/spec"
	"github.com/peerproof/peerproof/suites/codemode"
	"github.com/peerproof/peerproof/suites/internal/harness"
	"github.com/peerproof/peerproof/suites/internal/suitetest"
	"github.com/peerproof/peerproof/suites/target"
)

func init() {
	selfexec.Register(suitetest.ReferenceHelper, reference.Main)
	codemode.Register(codemode.ReferenceName, refcodemode.Start)
}

func TestCodeMode(t *testing.T) { suitetest.Run(t, spec.CodeMode) }

// expectAllHold runs every rule that applies, and wants at least so many to.
func expectAllHold(t *testing.T, program target.Program, atLeast int) {
	held := 0
	for _, rule := range spec.Rules() {
		if rule.Role() != spec.CodeMode {
			continue
		}
		switch got := harness.SuiteOf(spec.CodeMode).Execute(t.Context(), harness.Job{Role: spec.CodeMode, Rule: rule.ID, Program: program}); got.Status {
		case harness.Held:
			held++
		case harness.Broken, harness.Errored:
			t.Errorf("%s\n%s", rule.ID, got.Message)
		}
	}
	if held < atLeast {
		t.Errorf("only %d rules held", held)
	}
}

// Most cases use only the preferred transport, which for the reference is gRPC on stdio.
func TestTheReferenceOverFramedJSON(t *testing.T) {
	program := suitetest.Reference().Roles[spec.CodeMode]
	program.Transports = []spec.Transport{spec.Framed}
	expectAllHold(t, program, 50)
}

func TestTheReferenceAttachedToByURL(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	host := refcodemode.New(refcodemode.Options{})
	defer host.Close()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	go host.Serve(ctx, listener) //nolint:errcheck // The rules would fail.

	expectAllHold(t, target.Program{URL: "http://" + listener.Addr().String()}, 65)
}

func TestATransportThatTheTargetCannotHaveIsAnError(t *testing.T) {
	for want, program := range map[string]target.Program{
		"codemode.Register": {Command: []string{"true"}, Transports: []spec.Transport{spec.Direct}},
		"needs a command":   {InProcess: codemode.ReferenceName},
	} {
		got := harness.SuiteOf(spec.CodeMode).Execute(t.Context(), harness.Job{Role: spec.CodeMode, Program: program})
		if got.Status != harness.Errored || !strings.Contains(got.Message, want) {
			t.Errorf("status %d, %q; want an error with %q", got.Status, got.Message, want)
		}
	}
}
