package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/peerproof/peerproof/fakes/clientscript"
	"github.com/peerproof/peerproof/fakes/transcript"
)

func newFakeOrchestratorCommand() *cobra.Command {
	return clientCommand("orchestrator", "SERVER", "an exec server", "websocket or stdio", clientscript.LoadOrchestrator)
}

func newFakeDelegateCommand() *cobra.Command {
	return clientCommand("delegate", "HOST", "a code-mode host", "grpc, grpc-tcp or framed", clientscript.LoadDelegate)
}

type clientFlags struct {
	script, transport string
	verbose           bool
	attach            attachFlags
}

func clientCommand(name, placeholder, peer, transports string, load func(string) (*clientscript.Script, error)) *cobra.Command {
	var f clientFlags
	command := &cobra.Command{
		Use:   fmt.Sprintf("%s --script FILE -- %s...", name, placeholder),
		Short: "Play a script as the client of " + peer,
		Long: "Play a script as the client of " + peer + ".\n\n" +
			"The exit status is 0 if every step was met, 1 at the first that was not, and 2 if\nthe script could not be played.",
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) > 0 && command.ArgsLenAtDash() != 0 {
				return fmt.Errorf("put the command after --, as in: %s", command.UseLine())
			}
			program, err := f.program(args)
			if err != nil {
				return err
			}
			loaded, err := load(f.script)
			if err != nil {
				return err
			}
			return f.play(command.Context(), loaded, program)
		},
	}
	command.DisableFlagsInUseLine = true
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.script, "script", "", "the YAML or JSON `FILE` to play")
	flags.StringVar(&f.transport, "transport", "", "use this `TRANSPORT` in place of the script's: "+transports)
	flags.BoolVarP(&f.verbose, "verbose", "v", false, "print the transcript on stderr")
	f.attach.register(flags)
	return command
}

func (f *clientFlags) program(command []string) (clientscript.Program, error) {
	var err error
	switch at := &f.attach; {
	case f.script == "":
		err = errors.New("name the script with --script FILE")
	case at.URL == "" && at.args() != nil:
		err = fmt.Errorf("%s goes with --url", at.args()[0])
	case (at.URL == "") == (len(command) == 0):
		err = errors.New("give either a command after --, or --url")
	case at.URL != "" && f.transport != "":
		err = errors.New("--transport goes with a command; a URL says how it is reached")
	default:
		err = at.ReadToken()
	}
	return clientscript.Program{
		Command: command, Transport: f.transport, Transcript: transcript.New(),
		URL: f.attach.URL, Token: f.attach.Token, Collector: f.attach.Collector, Workdir: f.attach.Workdir,
	}, err
}

func (f *clientFlags) play(ctx context.Context, loaded *clientscript.Script, program clientscript.Program) error {
	ctx, stop := interruptible(ctx)
	defer stop()
	err := loaded.Play(ctx, program)
	if f.verbose {
		fmt.Fprint(os.Stderr, program.Transcript)
	}
	if unmet, isUnmet := errors.AsType[*clientscript.Unmet](err); isUnmet && ctx.Err() == nil {
		fmt.Println(unmet)
		return exitStatus(1)
	}
	if err == nil {
		fmt.Printf("ok: every step of %s was met\n", f.script)
	}
	return err
}
