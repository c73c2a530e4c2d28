package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/peerproof/peerproof/fakes/ready"
)

var fakeCommands = []func() *cobra.Command{
	newFakeInstallCommand,
	newFakeVerifyCommand,
	newFakeShowCommand,
	newFakeOrchestratorCommand,
	newFakeDelegateCommand,
	newFakeModelCommand,
}

func newFakeCommand() *cobra.Command {
	var children []*cobra.Command
	for _, newCommand := range fakeCommands {
		children = append(children, newCommand())
	}
	parent := group("fake", "Stand in for a peer, following a script; alone, list the ready scripts", children...)
	refuse := parent.RunE
	parent.RunE = func(command *cobra.Command, args []string) error {
		switch {
		case len(args) == 0:
			return listFakes(children)
		case slices.Contains(readyNames(), args[0]):
			return showReady(args)
		default:
			return refuse(command, args)
		}
	}
	return parent
}

func listFakes(commands []*cobra.Command) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "Ready scripts for the fake app-server:")
	for _, script := range ready.All() {
		fmt.Fprintf(table, "  %s\t%s\n", script.Name, script.Summary)
	}
	fmt.Fprintln(table, "\nTo start from one:\n  peerproof fake show rate-limit > script.yaml\n  peerproof fake install DIR --script script.yaml\n\nCommands:")
	for _, command := range commands {
		fmt.Fprintf(table, "  %s\t%s\n", command.Name(), command.Short)
	}
	return table.Flush()
}

func newFakeShowCommand() *cobra.Command {
	return &cobra.Command{
		Use:       "show NAME",
		Short:     "Print a ready script, to start from",
		ValidArgs: readyNames(),
		RunE:      func(_ *cobra.Command, args []string) error { return showReady(args) },
	}
}

func showReady(args []string) error {
	if len(args) != 1 {
		return errors.New("name one ready script; `peerproof fake` lists them")
	}
	script, err := ready.Find(args[0])
	if err == nil {
		_, err = fmt.Print(script.Source)
	}
	return err
}

func readyNames() (names []string) {
	for _, script := range ready.All() {
		names = append(names, script.Name)
	}
	return names
}
