//go:build unix

package harness_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/peerproof/peerproof/suites/internal/harness"
	"github.com/peerproof/peerproof/suites/target"
)

func TestStderrIsSearchedUpToItsLimitAndNeverPassesBeyond(t *testing.T) {
	const limit = 32 << 20
	var canaries harness.Canaries
	canary := canaries.New("the input")
	for _, test := range []struct {
		filler  int
		last    string
		status  harness.Status
		message string
	}{
		{limit, "", harness.Held, ""},
		{limit - len(canary), canary, harness.Broken, "planted   the input"},
		{limit + 1, "", harness.Errored, "more than 32 MiB to stderr"},
	} {
		program := target.Program{Command: []string{"sh", "-c", `exec >&2; head -c "$0" /dev/zero; printf %s "$1"`, fmt.Sprint(test.filler), test.last}}
		got := execute(t.Context(), privacyRule, program, func(ctx context.Context, c *harness.Case) {
			c.Wait.Stop = c.Wait.Bulk
			process := c.Launch(harness.Launch{})
			process.AwaitFlush(ctx)
			process.ExpectNoLeaksOnStderr(canaries)
		})
		if got.Status != test.status || !strings.Contains(got.Message, test.message) {
			t.Errorf("%d bytes and %q: status %d, %q", test.filler, test.last, got.Status, got.Message)
		}
	}
}

func TestTheFirstLineOfStdoutHasALimit(t *testing.T) {
	const limit = 4 << 10
	for length, want := range map[int]string{limit: "", limit + 1: "the target is not usable: it flooded stdout"} {
		line := strings.Repeat("x", length-len("\n"))
		got := execute(t.Context(), protocolRule, target.Program{Command: []string{"echo", line}}, func(ctx context.Context, c *harness.Case) {
			process := c.Launch(harness.Launch{})
			if read, err := process.Announcement(ctx); err != nil || read != line {
				process.Unusable(ctx, err)
			}
		})
		if (got.Status == harness.Held) != (want == "") || !strings.HasPrefix(got.Message, want) {
			t.Errorf("%d bytes: status %d, %q", length, got.Status, got.Message)
		}
	}
}

func TestAFindingHasTheEndOfStderr(t *testing.T) {
	got := execute(t.Context(), protocolRule, target.Program{Command: []string{"sh", "-c", "seq 16 >&2"}}, func(ctx context.Context, c *harness.Case) {
		c.Launch(harness.Launch{}).AwaitFlush(ctx)
		c.Broken("wrong")
	})
	if lines := strings.Fields(got.Evidence.Stderr); len(lines) != 15 || lines[14] != "16" {
		t.Errorf("got %q", lines)
	}
}

func TestACaseThatOutlastsItsLimitIsAnError(t *testing.T) {
	suite := &harness.Suite{Role: "exec-server"}
	suite.Add(protocolRule, func(ctx context.Context, _ *harness.Case) { <-ctx.Done() })
	got := suite.Execute(t.Context(), harness.Job{Role: suite.Role, Rule: protocolRule, TimeScale: 0.001})
	if got.Status != harness.Errored || !strings.Contains(got.Message, "the case took more than 120ms") {
		t.Errorf("%+v", got)
	}
}
