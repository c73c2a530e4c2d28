//go:build linux

package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/peerproof/peerproof/fakes/codeclient"
	"github.com/peerproof/peerproof/fakes/delegate"
	"github.com/peerproof/peerproof/spec/codewire"
)

// The first cells warm the engine up, and are not counted.
const warmUpCells, cellsPerRound = 5, 40

// measureCells runs them back to back, so work that a host puts off still counts.
func measureCells(command []string, into samples) error {
	host, err := start(slices.Concat(command, []string{"--listen", "grpc+stdio://"})...)
	if err != nil {
		return err
	}
	defer host.stop()
	client, err := codeclient.AttachGRPC(host.stdout, host.stdin, codeclient.Options{})
	if err != nil {
		return err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	session, err := client.Open(ctx, codewire.SessionOptions{})
	if err != nil {
		return err
	}
	for i := range warmUpCells + cellsPerRound {
		sent := time.Now()
		execution, err := session.Execute(ctx, codewire.ExecuteRequest{CallID: "call", Source: "text(6*7)"}, delegate.New(delegate.Options{}))
		if err != nil {
			return err
		}
		if outcome, err := execution.Outcome(); err != nil || !slices.Equal(outcome.Texts(), []string{"42"}) {
			return fmt.Errorf("a cell gave %+v: %w", outcome, err)
		}
		if i >= warmUpCells {
			into.add(cell, millisecondsSince(sent))
		}
	}
	return nil
}
