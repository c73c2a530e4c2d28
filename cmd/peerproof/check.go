package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/peerproof/peerproof/cmd/peerproof/internal/formats"
	"github.com/peerproof/peerproof/internal/text"
	"github.com/peerproof/peerproof/schemas"
)

func newCheckCommand() *cobra.Command {
	var as string
	command := &cobra.Command{
		Use:   "check FILE...",
		Short: "Check scripts, targets, baselines, reports and journals without running them",
		Long: `Check scripts, targets, baselines, reports and journals without running them.

The exit status is 0 if every file is valid, 1 if one is not, and 2 if one cannot be read.`,
		RunE: func(command *cobra.Command, paths []string) error {
			if len(paths) == 0 {
				return errors.New("name the files to check")
			}
			check := formats.Check
			if command.Flags().Changed("as") {
				format, err := formats.Find(as)
				if err != nil {
					return err
				}
				check = func(path string) ([]string, error) { return []string{as}, format.Check(path) }
			}
			status := 0
			for _, path := range paths {
				status = max(status, checkFile(path, check))
			}
			return exitStatus(status)
		},
	}
	command.Flags().StringVar(&as, "as", "", "check as this `FORMAT`: "+strings.Join(formats.Names(), ", "))
	return command
}

func checkFile(path string, check func(string) ([]string, error)) (status int) {
	// A pipe could be read only once, and a file is tried as several formats.
	info, err := os.Stat(path)
	if err == nil && !info.Mode().IsRegular() {
		err = fmt.Errorf("%s is not a regular file", path)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "peerproof:", text.Printable(err.Error()))
		return 2
	}
	names, err := check(path)
	switch {
	case err == nil:
		fmt.Println(text.Printable(path) + ": ok (" + strings.Join(names, ", ") + ")")
		return 0
	case errors.Is(err, os.ErrPermission):
		fmt.Fprintln(os.Stderr, "peerproof:", text.Printable(err.Error()))
		return 2
	case names == nil:
		fmt.Fprintln(os.Stderr, text.Printable(err.Error()))
	default:
		fmt.Fprintf(os.Stderr, "%s (read as %s)\n", text.Printable(err.Error()), names[0])
	}
	return 1
}

func newSchemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:       "schema FORMAT",
		Short:     "Print the JSON Schema of a file format, for an editor",
		ValidArgs: formats.Names(),
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return fmt.Errorf("name one format: %s", strings.Join(formats.Names(), ", "))
			}
			if _, err := formats.Find(args[0]); err != nil {
				return err
			}
			schema, err := schemas.Files.ReadFile(args[0] + ".schema.json")
			if err == nil {
				_, err = os.Stdout.Write(schema)
			}
			return err
		},
	}
}
