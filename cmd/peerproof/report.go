package main

import (
	"errors"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/peerproof/peerproof/internal/text"
	"github.com/peerproof/peerproof/suites/report"
)

func newReportCommand() *cobra.Command {
	command := group("report", "Merge, compare and convert JSON reports",
		newMergeCommand(), newDiffCommand(),
		newConvertCommand("html", "one self-contained HTML page", "report.html", report.Report.WriteHTML),
		newConvertCommand("markdown", "a Markdown summary", "summary.md", report.Report.WriteMarkdown),
		newConvertCommand("junit", "JUnit XML", "report.xml", report.Report.WriteJUnit))
	command.Example = `  peerproof report html report.json -o report.html
  peerproof report merge part-*.json --json report.json
  peerproof report diff before.json after.json`
	return command
}

func newMergeCommand() *cobra.Command {
	var files reportFiles
	command := &cobra.Command{
		Use:   "merge PART...",
		Short: "Join the reports of a run's shards",
		Long: `Join the JSON reports of a run's shards, given in any order.

The exit status is that of the whole run. It is 2, and nothing is written, if a
part is missing, repeated or from another run.`,
		Example: `  peerproof report merge part-*.json --json report.json --html report.html
  peerproof report merge part-*.json --markdown - >> "$GITHUB_STEP_SUMMARY"`,
		Args:              wantReports(1, report.MaxShards, "name the JSON report of each shard"),
		ValidArgsFunction: completeReports,
		RunE: func(_ *cobra.Command, paths []string) error {
			if err := files.check(paths...); err != nil {
				return err
			}
			parts, err := loadReports(paths)
			if err != nil {
				return err
			}
			merged, err := report.Merge(parts...)
			if err != nil {
				return err
			}
			return files.conclude(merged, nil)
		},
	}
	command.Flags().SortFlags = false
	files.register(command.Flags())
	return command
}

func newDiffCommand() *cobra.Command {
	var format string
	formats := []string{"text", "markdown", "json"}
	command := &cobra.Command{
		Use:   "diff BEFORE AFTER",
		Short: "Show the verdicts that changed between two reports",
		Long: `Show the verdicts that changed between two JSON reports.

The exit status is 1 if a rule is newly broken or can no longer be run, 2 if a
report cannot be read, and otherwise 0.`,
		Example: `  peerproof report diff before.json after.json
  peerproof report diff main.json branch.json --format markdown >> "$GITHUB_STEP_SUMMARY"`,
		Args:              wantReports(2, 2, "name two JSON reports, the earlier one first"),
		ValidArgsFunction: completeReports,
		RunE: func(_ *cobra.Command, paths []string) error {
			reports, err := loadReports(paths)
			if err = errors.Join(text.CheckName("format", format, formats), err); err != nil {
				return err
			}
			diff := report.Compare(reports[0].Report, reports[1].Report)
			switch format {
			case "markdown":
				err = diff.WriteMarkdown(os.Stdout)
			case "json":
				err = diff.WriteJSON(os.Stdout)
			default:
				err = diff.WriteText(os.Stdout, takesColour(os.Stdout))
			}
			if err != nil {
				return err
			}
			return exitStatus(diff.ExitStatus())
		},
	}
	command.Flags().StringVar(&format, "format", formats[0], "write it as `FORMAT`: "+text.Join(formats, ", "))
	_ = command.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp)) // The flag exists.
	return command
}

func newConvertCommand(name, product, example string, format func(report.Report, io.Writer) error) *cobra.Command {
	file := reportFile{format: format}
	command := &cobra.Command{
		Use:               name + " REPORT",
		Short:             "Turn a JSON report into " + product,
		Example:           "  peerproof report " + name + " report.json -o " + example,
		Args:              wantReports(1, 1, "name one JSON report; the output goes to -o FILE, or else to stdout"),
		ValidArgsFunction: completeReports,
		RunE: func(_ *cobra.Command, paths []string) error {
			if err := checkOutputs([]string{file.path}, paths); err != nil {
				return err
			}
			reports, err := loadReports(paths)
			if err != nil {
				return err
			}
			return file.write(reports[0].Report)
		},
	}
	command.Flags().StringVarP(&file.path, "output", "o", standardOutput, "write to a `FILE`, or to stdout for -")
	return command
}

func wantReports(least, most int, advice string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return errors.New(advice)
		}
		return nil
	}
}

var completeReports = cobra.FixedCompletions([]string{"json"}, cobra.ShellCompDirectiveFilterFileExt)

// loadReports reads stdin for the path -.
func loadReports(paths []string) ([]report.Named, error) {
	reports := make([]report.Named, len(paths))
	for i, path := range paths {
		var err error
		if reports[i].Name = path; path == "-" {
			reports[i].Report, err = report.Read(os.Stdin)
		} else {
			reports[i].Report, err = report.Load(path)
		}
		if err != nil {
			return nil, err
		}
	}
	return reports, nil
}
