//go:build unix

package suites

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/onsi/ginkgo/v2"

	"github.com/peerproof/peerproof/internal/selfexec"
	"github.com/peerproof/peerproof/spec"
	"github.com/peerproof/peerproof/suites/target"
)

// The suite fails, so it runs in a copy of this test.
func TestRegisterHidesCredentials(t *testing.T) {
	const variable, token = "PEERPROOF_TEST_TOKEN", "Hq27vLx95TzcB3"
	if os.Getenv(variable) != "" {
		program := target.Program{Command: []string{"sh", "-c", `echo "bad token $` + variable + `" >&2`}, InheritEnv: []string{variable}}
		Register(target.Target{Roles: map[spec.Role]target.Program{spec.ExecServer: program}}, Filter{Rules: []string{"status-is-ready"}})
		ginkgo.RunSpecs(t, "echoing")
		return
	}
	command := exec.CommandContext(t.Context(), selfexec.Executable(), "-test.run=^"+t.Name()+"$")
	command.Env = append(os.Environ(), variable+"="+token)
	output, err := command.CombinedOutput()
	if got := string(output); err == nil || !strings.Contains(got, "bad token REDACTED") || strings.Contains(got, token) {
		t.Errorf("%v\n%s", err, got)
	}
}
