package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/peerproof/peerproof/cmd/peerproof/internal/gate"
	"github.com/peerproof/peerproof/collector"
)

func newCollectCommand() *cobra.Command {
	options := gate.Options{Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}
	var required []string
	var maxMiB int32
	command := &cobra.Command{
		Use:   "collect [flags] [-- COMMAND...]",
		Short: "Receive OpenTelemetry data, and fail if it holds forbidden text",
		Long: `Receive OpenTelemetry data, and fail if it holds forbidden text.

The command runs with OTEL_EXPORTER_OTLP_ENDPOINT set to the collector, and
{endpoint} in an argument stands for the same address. With no command, it prints
the address and shows what arrives until it is interrupted.

The exit status is 1 if forbidden text was exported; 2 if nothing was exported, an
export could not be read or the command failed; and otherwise 0.`,
		Example: `  peerproof collect --forbid hunter2 -- node app.js
  peerproof collect --forbid-env API_KEY --require logs,traces -- ./server --otlp {endpoint}
  peerproof collect --listen 127.0.0.1:4318 --save telemetry.jsonl`,
		RunE: func(command *cobra.Command, args []string) error {
			if err := checkCommandAfterDash(command, args); err != nil {
				return err
			}
			if maxMiB < 1 {
				return errors.New("--max-mib must be at least 1")
			}
			options.Command, options.Require = args, named[collector.Signal](required)
			options.Collector.MaxTotalBytes = int64(maxMiB) << 20
			ctx, stop := interruptible(command.Context())
			defer stop()
			return exitStatus(gate.Run(ctx, options))
		},
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringArrayVar(&options.Forbid.Texts, "forbid", nil, "fail if this `TEXT` is exported; may be repeated")
	flags.StringArrayVar(&options.Forbid.Variables, "forbid-env", nil, "forbid the value of the variable with this `NAME`")
	flags.StringArrayVar(&options.Forbid.Files, "forbid-file", nil, "forbid each line of a `FILE`")
	flags.IntVar(&options.Forbid.MinPart, "min-part", 0, "count any `N` bytes in a row of a secret as a leak")
	flags.BoolVar(&options.Forbid.WholeOnly, "whole-only", false, "count no part of a secret as a leak, not even of a random key")
	flags.StringSliceVar(&required, "require", nil, "exit 2 unless this `SIGNAL` arrived: logs, traces or metrics")
	flags.BoolVar(&options.Show, "show", false, "show what arrives on stderr while the command runs")
	flags.StringVar(&options.Save, "save", "", "write what arrived to a `FILE` as OTLP JSON, without the secrets")
	flags.StringVar(&options.Collector.Address, "listen", "127.0.0.1:0", "the `ADDRESS` to listen on")
	flags.Int32Var(&maxMiB, "max-mib", 512, "keep at most `N` MiB of exports")
	command.SetFlagErrorFunc(withoutQuoting)
	return command
}

func checkCommandAfterDash(command *cobra.Command, args []string) error {
	switch dash := command.ArgsLenAtDash(); {
	case len(args) > 0 && dash != 0:
		// The word is not quoted: it may be the second half of a secret.
		return errors.New("a word before -- belongs to no flag; put the command after --, and quotes round text with spaces")
	case len(args) == 0 && dash == 0:
		return errors.New("no command follows --")
	default:
		return nil
	}
}

// withoutQuoting explains a flag error without the user's words, which may be a secret.
func withoutQuoting(command *cobra.Command, err error) error {
	if _, lacksValue := errors.AsType[*pflag.ValueRequiredError](err); lacksValue {
		return err
	}
	if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		return fmt.Errorf("the value of --%s is not valid; see `%s --help`", invalid.GetFlag().Name, command.CommandPath())
	}
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok && unknown.GetSpecifiedShortnames() == "" {
		// A name that is close to one of ours is a slip of the hand.
		if explained := suggestFlag(command, err); strings.HasSuffix(explained.Error(), "?") {
			return explained
		}
	}
	return fmt.Errorf("an argument before -- is not a flag of this command; see `%s --help`", command.CommandPath())
}
