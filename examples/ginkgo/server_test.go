//go:build unix

// Package ginkgo_test is a Ginkgo suite for an exec server: some of Peerproof's rules, and
// a regression script of your own. The reference server stands for yours.
package ginkgo_test

import (
	"os"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/peerproof/peerproof/fakes/clientscript"
	"github.com/peerproof/peerproof/reference/execserver"
	"github.com/peerproof/peerproof/spec"
	"github.com/peerproof/peerproof/suites"
	"github.com/peerproof/peerproof/suites/target"
)

// TestMain lets the test binary be the server too, so there is nothing to build first.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "serve" {
		os.Exit(execserver.Main(os.Args[2:]))
	}
	os.Exit(m.Run())
}

func TestServer(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "exec server")
}

var _ = Describe("our exec server", func() {
	executable, err := os.Executable()
	Expect(err).NotTo(HaveOccurred())
	command := []string{executable, "serve"}

	suites.Register(
		target.Target{Roles: map[spec.Role]target.Program{spec.ExecServer: {Command: command}}},
		suites.Filter{Rules: []string{"terminate-after-exit", "logs-have-no-body"}})

	It("keeps a process and its trace across a resume", func(ctx SpecContext) {
		regression, err := clientscript.LoadOrchestrator("../scripts/resume.orchestrator.yaml")
		Expect(err).NotTo(HaveOccurred())

		Expect(regression.Play(ctx, clientscript.Program{Command: command})).To(Succeed())
	})
})
