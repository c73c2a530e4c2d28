package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/peerproof/peerproof/fakes/model"
	"github.com/peerproof/peerproof/internal/proc"
	"github.com/peerproof/peerproof/internal/text"
)

type modelFlags struct{ script, home, journal, listen string }

func newFakeModelCommand() *cobra.Command {
	var f modelFlags
	command := &cobra.Command{
		Use:   "model [--script FILE] [flags] [-- COMMAND...]",
		Short: "Serve the Responses API from a script, so that real Codex runs offline",
		Long: `Serve the Responses API from a script, so that real Codex runs offline.

The command runs with CODEX_HOME set to a home that leads Codex to the fake, and
{endpoint} in an argument stands for the fake's address. With no command, it prints
the address and serves until it is interrupted.

The exit status is 1 if a step failed or was not used, 2 if the command failed, and
otherwise 0.`,
		Example: `  peerproof fake model --script model.yaml -- npm test
  peerproof fake model --script model.yaml --home ./codex-home --journal requests.jsonl`,
		RunE: f.run,
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.script, "script", "", `play a YAML or JSON `+"`FILE`"+`; with none, every answer is "done"`)
	flags.StringVar(&f.home, "home", "", "write Codex's offline configuration to this `DIR` (default with a command: a temporary one)")
	flags.StringVar(&f.journal, "journal", "", "write each request to a `FILE` as a line of JSON")
	flags.StringVar(&f.listen, "listen", "127.0.0.1:0", "the `ADDRESS` to listen on")
	return command
}

func (f *modelFlags) run(command *cobra.Command, args []string) (err error) {
	if err := checkCommandAfterDash(command, args); err != nil {
		return err
	}
	var script model.Script
	if command.Flags().Changed("script") {
		if script, err = model.Load(f.script); err != nil {
			return err
		}
	}
	options := model.Options{Address: f.listen}
	if f.journal != "" {
		if isSameFile(f.journal, f.script) {
			return fmt.Errorf("%s is named twice; the journal needs a file of its own", f.journal)
		}
		journal, err := os.OpenFile(f.journal, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
		if err != nil {
			return err
		}
		defer journal.Close()
		options.Journal = journal
	}
	ctx, stop := interruptible(command.Context())
	defer stop()
	fake, err := model.New(script, options)
	if err != nil {
		return err
	}
	err = f.serve(ctx, fake, args)
	fake.Close()

	// If the command failed with no request made, that is the news, not the unused script.
	if problems := fake.Verify(); problems != nil && (err == nil || len(fake.Requests()) > 0) {
		fmt.Fprintln(os.Stderr, text.Printable(errors.Join(problems, err).Error()))
		return exitStatus(1)
	}
	return err
}

func (f *modelFlags) serve(ctx context.Context, fake *model.Model, argv []string) (err error) {
	home, env := f.home, []string(nil)
	if home == "" && len(argv) > 0 {
		if home, err = os.MkdirTemp("", "peerproof-codex-"); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, proc.RemoveAll(home)) }()
	}
	if home != "" {
		if env, err = fake.WriteHome(home); err != nil {
			return err
		}
	}
	if len(argv) > 0 {
		return proc.Foreground{
			Argv: argv, Endpoint: fake.URL(), Env: append(os.Environ(), env...),
			Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr,
		}.Run(ctx)
	}
	fmt.Println(fake.URL())
	if home != "" {
		fmt.Fprintln(os.Stderr, "peerproof: start Codex with:", text.Printable(text.Command(append(append([]string{"env"}, env...), "codex", "app-server")...)))
	}
	<-ctx.Done()
	return nil
}
