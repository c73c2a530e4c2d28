// Peerproof checks programs that speak the Codex runtime protocols, and stands in
// for their peers.
package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/peerproof/peerproof/internal/text"
	refcodemode "github.com/peerproof/peerproof/reference/codemode"
	"github.com/peerproof/peerproof/suites"
	"github.com/peerproof/peerproof/suites/codemode"
)

var commands = []func() *cobra.Command{
	newRunCommand,
	newInitCommand,
	newRulesCommand,
	newReferenceCommand,
	newFakeCommand,
	newRecordCommand,
	newCollectCommand,
	newReportCommand,
	newCheckCommand,
	newSchemaCommand,
}

func main() {
	codemode.Register(codemode.ReferenceName, refcodemode.Start)
	suites.ServeWorker()
	os.Exit(execute(os.Args[1:]))
}

// exitStatus ends a command that has already said all there is to say.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

func execute(args []string) int {
	root := &cobra.Command{
		Use:           "peerproof",
		Short:         "Check programs that speak the Codex runtime protocols",
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	for _, newCommand := range commands {
		root.AddCommand(newCommand())
	}
	finishRoot(root)
	root.SetFlagErrorFunc(suggestFlag)
	root.SetArgs(args)

	err := root.Execute()
	if status, ok := errors.AsType[exitStatus](err); ok || err == nil {
		return int(status)
	}
	fmt.Fprintln(os.Stderr, "peerproof:", text.Printable(err.Error()))
	return 2
}

func suggestFlag(command *cobra.Command, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return err
	}
	var names []string
	command.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
	if nearest, found := text.Nearest(unknown.GetSpecifiedName(), names); found && unknown.GetSpecifiedShortnames() == "" {
		return fmt.Errorf("%w; did you mean --%s?", err, nearest)
	}
	return fmt.Errorf("%w; see `%s --help`", err, command.CommandPath())
}

// group makes a command that only holds others. Naming none of them is bad usage.
func group(use, short string, commands ...*cobra.Command) *cobra.Command {
	parent := &cobra.Command{Use: use, Short: short, RunE: func(_ *cobra.Command, args []string) error {
		var names []string
		for _, command := range commands {
			names = append(names, command.Name())
		}
		if len(args) == 0 {
			return fmt.Errorf("%s needs one of: %s", use, text.Join(names, ", "))
		}
		return text.CheckName("command", args[0], names)
	}}
	parent.AddCommand(commands...)
	return parent
}
