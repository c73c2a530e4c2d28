package main

import (
	"github.com/spf13/cobra"

	"github.com/peerproof/peerproof/reference"
)

func newReferenceCommand() *cobra.Command {
	var commands []*cobra.Command
	for _, program := range reference.Programs() {
		commands = append(commands, &cobra.Command{
			Use:   program.Name,
			Short: program.Summary,
			// Each takes the flags of the program that it stands in for.
			DisableFlagParsing: true,
			RunE:               func(_ *cobra.Command, args []string) error { return exitStatus(program.Main(args)) },
		})
	}
	return group("reference", "Run a reference implementation", commands...)
}
