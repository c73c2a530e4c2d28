package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/peerproof/peerproof/internal/atomicfile"
	"github.com/peerproof/peerproof/internal/text"
	"github.com/peerproof/peerproof/suites"
	"github.com/peerproof/peerproof/suites/target"
)

type initFlags struct {
	target targetFlags
	output string
	force  bool
}

func newInitCommand() *cobra.Command {
	var f initFlags
	command := &cobra.Command{
		Use:   "init ROLE [flags] [-- COMMAND...]",
		Short: "Probe a program and write a target file with the features that it has",
		Example: `  peerproof init exec-server -- ./my-server
  peerproof init exec-server --url ws://127.0.0.1:9000 --token-env TOKEN --output ci/target.yaml`,
		RunE: f.run,
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringVarP(&f.output, "output", "o", "target.yaml", "write this `FILE`, or stdout for -")
	flags.BoolVar(&f.force, "force", false, "replace the file if it exists")
	f.target.attach.register(flags)
	flags.Float64Var(&f.target.timeScale, "time-scale", 1, "multiply every timeout by `F`")
	return command
}

func (f *initFlags) run(command *cobra.Command, args []string) error {
	chosen, roles, err := f.target.choose(command, args)
	if err != nil {
		return err
	}
	if f.target.command == nil && f.target.attach.URL == "" {
		return errors.New("name a role and its program, as in: peerproof init exec-server -- ./my-server")
	}
	if err := f.checkOutput(); err != nil {
		return err
	}
	ctx, stop := interruptible(command.Context())
	defer stop()
	fmt.Fprintf(os.Stderr, "Probing the %s; a missing feature takes some seconds to show.\n", roles[0])
	found, err := suites.Discover(ctx, chosen, roles[0])
	if err != nil {
		return err
	}
	program, err := f.relocate(chosen.Roles[roles[0]])
	if err != nil {
		return err
	}
	written := draft(roles[0], program, found)
	if f.output == standardOutput {
		_, err = os.Stdout.Write(written)
		return err
	}
	if err := atomicfile.Write(f.output, written, 0o666); err != nil {
		return err
	}
	for _, ability := range append(found.Transports, found.Features...) {
		answer := map[bool]string{true: "yes", false: "no"}[ability.Present]
		fmt.Printf("%-4s %-20s %s\n", answer, ability.Name, text.Clip(text.Printable(ability.Note), 100))
	}
	fmt.Printf("\nWrote %s. Next: %s\n", text.Printable(f.output), text.Printable(text.Command(invokedAs(), "run", "--target", f.output)))
	return nil
}

func (f *initFlags) checkOutput() error {
	if f.output == standardOutput {
		return nil
	}
	if _, err := os.Lstat(f.output); err == nil && !f.force {
		return fmt.Errorf("%s exists; use --force to replace it, or --output for another file", f.output)
	}
	return atomicfile.Check(f.output)
}

// relocate makes paths that start here start at the file's folder.
func (f *initFlags) relocate(program target.Program) (target.Program, error) {
	folder, err := filepath.Abs(filepath.Dir(f.output))
	if err != nil {
		return program, err
	}
	here, err := os.Getwd()
	if err != nil {
		return program, err
	}
	back, err := filepath.Rel(folder, here)
	if program.TokenFile != "" && !filepath.IsAbs(program.TokenFile) {
		program.TokenFile = filepath.Join(back, program.TokenFile)
	}
	if program.URL == "" && back != "." {
		program.Dir = back
	}
	return program, err
}
