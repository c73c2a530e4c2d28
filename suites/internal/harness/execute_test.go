//go:build unix

package harness_test

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/peerproof/peerproof/collector"
	"github.com/peerproof/peerproof/spec"
	"github.com/peerproof/peerproof/suites/internal/harness"
	"github.com/peerproof/peerproof/suites/target"
)

const (
	protocolRule = "exec-server/protocol/status-is-ready"
	privacyRule  = "exec-server/privacy/logs-carry-no-payload"
)

func execute(ctx context.Context, rule string, program target.Program, body harness.Body, options ...harness.Option) harness.Outcome {
	suite := &harness.Suite{Role: spec.ExecServer}
	suite.Add(rule, body, options...)
	return suite.Execute(ctx, harness.Job{Role: spec.ExecServer, Rule: rule, Program: program})
}

func export(c *harness.Case, url, body string) {
	response, err := http.Post(url, "application/json", strings.NewReader(body))
	c.Must(err)
	c.Must(response.Body.Close())
}

func TestHowACaseEnds(t *testing.T) {
	for name, test := range map[string]struct {
		rule    string
		body    func(*harness.Case)
		status  harness.Status
		message string
	}{
		"own matcher":    {protocolRule, func(*harness.Case) { Expect("\x1b").To(harness.Be("a"), "the word") }, harness.Broken, "checked   the word\nexpected  \"a\"\nactual    \"\\x1b\""},
		"Gomega matcher": {protocolRule, func(*harness.Case) { Expect(1).To(BeNumerically(">", 2)) }, harness.Broken, "expected  to be > 2\nactual    1"},
		"mixed types":    {protocolRule, func(*harness.Case) { Expect(1).To(harness.Be("1")) }, harness.Errored, "the case itself failed"},
		"protocol step":  {protocolRule, func(c *harness.Case) { c.Unmet("no start") }, harness.Broken, "stopped   before the check: no start"},
		"privacy step":   {privacyRule, func(c *harness.Case) { c.Unmet("no start") }, harness.Errored, "stopped   before the check: no start"},
		"doubt":          {privacyRule, func(c *harness.Case) { c.Doubt("no proof") }, harness.Errored, "no proof"},
		"leak despite doubt": {privacyRule, func(c *harness.Case) {
			var canaries harness.Canaries
			c.Doubt("no proof")
			export(c, c.Collector.URL()+"/elsewhere", canaries.New("the input"))
			c.ExpectNoLeaks(canaries, collector.Logs)
		}, harness.Broken, "planted   the input\nfound     the raw body"},
		"unreadable export": {privacyRule, func(c *harness.Case) {
			export(c, c.Collector.Endpoint(collector.Logs), "\x1f\x8b")
			c.ExpectNoLeaks(harness.Canaries{collector.NewCanary("the input")})
		}, harness.Errored, "the collector could not keep everything"},
	} {
		got := execute(t.Context(), test.rule, target.Program{}, func(_ context.Context, c *harness.Case) { test.body(c) })
		if got.Status != test.status || !strings.HasPrefix(got.Message, test.message) {
			t.Errorf("%s: status %d, %q", name, got.Status, got.Message)
		}
	}
}

func TestAnInterruptedCaseNeverPasses(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	if got := execute(ctx, protocolRule, target.Program{}, func(context.Context, *harness.Case) { cancel() }); got.Status != harness.Errored {
		t.Errorf("%+v", got)
	}
}

func TestALaunchGetsASmallEnvironmentAndLeavesNothing(t *testing.T) {
	t.Setenv("PASSED", "yes")
	t.Setenv("PRIVATE", "no")
	program := target.Program{
		Command:    []string{"sh", "-c", `echo "$PASSED/$PRIVATE/$OTEL_LOGS_EXPORTER/${tmp}/$OWN/$1/$(cat $CODEX_HOME/config.toml)"; read line`, "sh"},
		InheritEnv: []string{"PASSED"}, Env: map[string]*string{"OTEL_LOGS_EXPORTER": nil, "OWN": new("{home}")},
		Args: map[string][]string{"stdio": {"{collector}"}}, Config: new("at {collector}"),
	}
	var server harness.Member
	var line, want, folder string
	got := execute(t.Context(), protocolRule, program, func(ctx context.Context, c *harness.Case) {
		folder = c.Folder("mine")
		want = fmt.Sprintf("yes////%shome/%s/at %[2]s", strings.TrimSuffix(folder, "mine"), c.Collector.URL())
		process := c.Launch(harness.Launch{Purposes: []string{"stdio"}})
		line, _ = process.Announcement(ctx)
		server = process.Member("the server", process.PID())
	})
	if _, err := os.Stat(folder); got.Status != harness.Held || line != want || server.Alive() || err == nil {
		t.Errorf("%+v: got %q, want %q; alive %v; folder %v", got, line, want, server.Alive(), err)
	}
}

func TestAForeignPidIsNeverWatched(t *testing.T) {
	got := execute(t.Context(), protocolRule, target.Program{Command: []string{"cat"}}, func(_ context.Context, c *harness.Case) {
		c.Launch(harness.Launch{}).Member("the child", os.Getpid())
	})
	if got.Status != harness.Errored || !strings.Contains(got.Message, "--without host-processes") {
		t.Errorf("%+v", got)
	}
}

func TestAFixedAddressServesEachCaseInTurn(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	program := target.Program{URL: "ws://127.0.0.1:1", Collector: listener.Addr().String()}
	send := func(_ context.Context, c *harness.Case) {
		export(c, "http://"+program.Collector+"/v1/logs?q", `{"resourceLogs":[{"scopeLogs":[{"logRecords":[{}]}]}]}`)
		Expect(len(c.Collector.Logs())).To(harness.Be(1))
		Expect(c.Collector.Requests()[0].URL).To(harness.Be("/v1/logs?q"))
	}
	if got := execute(t.Context(), privacyRule, program, send); !strings.Contains(got.Message, "cannot receive telemetry at") {
		t.Errorf("while the port is taken: %+v", got)
	}
	_ = listener.Close()
	for range 2 {
		if got := execute(t.Context(), privacyRule, program, send); got.Status != harness.Held {
			t.Errorf("%+v", got)
		}
	}
}

func TestWhyARuleDoesNotApply(t *testing.T) {
	attached := target.Program{URL: "ws://127.0.0.1:1"}
	for want, test := range map[string]struct {
		rule    string
		program target.Program
		option  harness.Option
	}{
		"the feature telemetry":    {privacyRule, target.Program{Features: []spec.Feature{}}, harness.Lengthy},
		"the transport stdio":      {protocolRule, target.Program{Transports: []spec.Transport{spec.WebSocket}}, harness.Over(spec.Stdio)},
		"needs --slow":             {protocolRule, target.Program{}, harness.WaitsOut("closed-process")},
		"needs --collector":        {privacyRule, attached, harness.Lengthy},
		"has to start":             {protocolRule, attached, harness.NeedsLaunch},
		"attached to by URL":       {protocolRule, attached, harness.Lengthy},
		"watches processes by pid": {"exec-server/teardown/terminate-kills-the-group", attached, harness.Lengthy},
	} {
		got := execute(t.Context(), test.rule, test.program, func(_ context.Context, c *harness.Case) { c.Launch(harness.Launch{}) }, test.option)
		if got.Status != harness.Inapplicable || !strings.Contains(got.Message, want) {
			t.Errorf("%s: %+v", want, got)
		}
	}
}

// The server is behind a launcher that dies at once, and its stderr goes elsewhere.
func TestAFlushWaitsForTheServerBehindALauncher(t *testing.T) {
	const server = `trap 'read line <"$0"; exit' TERM; echo ready; while :; do sleep 1 & wait; done`
	got := execute(t.Context(), privacyRule, target.Program{}, func(ctx context.Context, c *harness.Case) {
		c.Wait.Stop = c.Wait.Courtesy
		c.Program.Command = []string{"sh", "-c", `mkfifo "$1"; sh -c "$0" "$1" 2>/dev/null; :`, server, c.Folder("work") + "/never"}
		process := c.Launch(harness.Launch{})
		_, err := process.Announcement(ctx)
		c.Must(err)
		process.Send(syscall.SIGTERM)
		process.AwaitFlush(ctx)
	})
	if got.Status != harness.Errored || !strings.Contains(got.Message, "may not have flushed") {
		t.Errorf("%+v", got)
	}
}
