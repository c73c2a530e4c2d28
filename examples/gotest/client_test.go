//go:build unix

// Package gotest_test tests a client with the fake app-server and plain `go test`. The
// reference client stands for yours. There is nothing to install: the fake `codex` is made
// from the test binary.
package gotest_test

import (
	"context"
	"encoding/json"
	"errors"
	"testing"
	"time"

	"github.com/peerproof/peerproof/fakes/appserver"
	"github.com/peerproof/peerproof/fakes/ready"
	"github.com/peerproof/peerproof/fakes/script"
	"github.com/peerproof/peerproof/reference/appclient"
)

func request(codex *appserver.Fake) appclient.Request {
	return appclient.Request{Codex: codex.Path, APIKey: "made-up", Model: "any", Prompt: "What time is it?", Grace: new(50 * time.Millisecond)}
}

func TestTheClientRunsATool(t *testing.T) {
	// A step that is unmet or unused fails the test when it ends.
	codex := appserver.Install(t, appserver.Script{Turns: []script.Steps{{
		appserver.Tool{Name: "clock", Result: `{"success":true}`, As: "clock"},
		appserver.Say{Text: "It is ${clock.result.contentItems.0.text}."},
	}}})
	asked := request(codex)
	asked.Tools = []appclient.Tool{{Name: "clock", Run: func(context.Context, json.RawMessage) (appclient.ToolResult, error) {
		return appclient.ToolResult{Content: []appclient.Block{{Text: "noon"}}}, nil
	}}}

	result, err := appclient.Run(t.Context(), asked)

	if err != nil || result.Output != "It is noon." {
		t.Errorf("got %q, %v", result.Output, err)
	}
}

func TestTheClientLeavesNothingOfAWedgedServer(t *testing.T) {
	wedged, err := ready.Load("wedged-server")
	if err != nil {
		t.Fatal(err)
	}
	codex := appserver.Install(t, wedged)
	ctx, cancel := context.WithCancelCause(t.Context())
	gaveUp := errors.New("the user gave up")
	go func() {
		// In place of a sleep: the journal tells when the server's child is running.
		_, _ = codex.Await(ctx, appserver.Spawned, nil)
		cancel(gaveUp)
	}()

	if _, err := appclient.Run(ctx, request(codex)); !errors.Is(err, gaveUp) {
		t.Fatal(err)
	}

	journal, err := codex.Journal()
	processes := append(journal.Of(appserver.Started), journal.Of(appserver.Spawned)...)
	if err != nil || len(processes) != 2 || processes[0].Alive() || processes[1].Alive() {
		t.Errorf("the server or its child is left: %v", err)
	}
}
