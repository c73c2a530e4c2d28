package main

import "github.com/spf13/cobra"

var fakeCommands []func() *cobra.Command

func newFakeCommand() *cobra.Command {
	var children []*cobra.Command
	for _, newCommand := range fakeCommands {
		children = append(children, newCommand())
	}
	return group("fake", "Stand in for a peer, following a script", children...)
}
