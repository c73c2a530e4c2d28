package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/peerproof/peerproof/fakes/appserver"
)

func newFakeInstallCommand() *cobra.Command {
	var scriptPath string
	command := &cobra.Command{
		Use:   "install DIR [--script FILE]",
		Short: "Make DIR/codex, a stand-in for `codex app-server` that logs to DIR/journal.jsonl",
		Args:  oneFolder,
		RunE: func(command *cobra.Command, args []string) error {
			if command.Flags().Changed("script") && scriptPath == "" {
				return errors.New("--script is empty")
			}
			fake, err := appserver.InstallFile(args[0], scriptPath)
			if err == nil {
				fmt.Println(fake.Path)
			}
			return err
		},
	}
	command.Flags().StringVar(&scriptPath, "script", "", "play a YAML or JSON `FILE`, which says what differs from a healthy server")
	return command
}

func newFakeVerifyCommand() *cobra.Command {
	var stop bool
	command := &cobra.Command{
		Use:   "verify DIR",
		Short: "Report the failed steps, unmet expectations and unused steps of an installed fake",
		Args:  oneFolder,
		RunE: func(_ *cobra.Command, args []string) error {
			fake, err := appserver.Attach(args[0])
			if err == nil && stop {
				err = fake.Close()
			}
			if err == nil {
				err = fake.Verify()
			}
			if problems, found := errors.AsType[appserver.Problems](err); found {
				fmt.Println(problems)
				return exitStatus(1)
			}
			return err
		},
	}
	command.Flags().BoolVar(&stop, "stop", false, "first kill the fake's launches and descendants that still run")
	return command
}

func oneFolder(command *cobra.Command, args []string) error {
	if len(args) != 1 || args[0] == "" {
		return fmt.Errorf("name one folder, as in: %s DIR", command.CommandPath())
	}
	return nil
}
