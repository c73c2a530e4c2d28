package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/pflag"

	"github.com/peerproof/peerproof/internal/atomicfile"
	"github.com/peerproof/peerproof/suites/report"
	"github.com/peerproof/peerproof/suites/target"
)

const standardOutput = "-"

// reportFiles are the flags that ask for a report, or a baseline, in a file.
type reportFiles struct{ json, junit, html, markdown, baseline string }

type reportFile struct {
	path   string
	format func(report.Report, io.Writer) error
}

func (f *reportFiles) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.json, "json", "", "write the report as JSON to a `FILE`, or to stdout for -")
	flags.StringVar(&f.junit, "junit", "", "write the report as JUnit XML to a `FILE`, or to stdout for -")
	flags.StringVar(&f.html, "html", "", "write the report as one self-contained page to a `FILE`, or to stdout for -")
	flags.StringVar(&f.markdown, "markdown", "", "write a Markdown summary to a `FILE`, or to stdout for -")
	flags.StringVar(&f.baseline, "write-baseline", "", "list the broken rules in a baseline `FILE`, keeping the reasons that it has")
}

func (f *reportFiles) wanted() []reportFile {
	return slices.DeleteFunc([]reportFile{
		{f.json, report.Report.WriteJSON},
		{f.junit, report.Report.WriteJUnit},
		{f.html, report.Report.WriteHTML},
		{f.markdown, report.Report.WriteMarkdown},
	}, func(file reportFile) bool { return file.path == "" })
}

func (f *reportFiles) paths() (paths []string) {
	for _, file := range f.wanted() {
		paths = append(paths, file.path)
	}
	return paths
}

// consoleStream leaves stdout to a report that asks for it.
func (f *reportFiles) consoleStream() *os.File {
	if slices.Contains(f.paths(), standardOutput) {
		return os.Stderr
	}
	return os.Stdout
}

// check refuses, before the run, a file that cannot be written or would replace an input.
func (f *reportFiles) check(inputs ...string) error {
	if f.baseline == "" {
		return checkOutputs(f.paths(), inputs)
	}
	if err := checkOutputs(append(f.paths(), f.baseline), inputs); err != nil {
		return err
	}
	_, err := f.oldBaseline()
	return err
}

func checkOutputs(outputs, inputs []string) error {
	// As an input, - is stdin.
	taken := slices.DeleteFunc(slices.Clone(inputs), func(path string) bool { return path == standardOutput })
	for _, path := range outputs {
		if path == "" {
			return errors.New("the name of the output file is empty")
		}
		if slices.ContainsFunc(taken, func(other string) bool { return isSameFile(path, other) }) {
			return fmt.Errorf("%s is named twice; a report needs a file of its own", path)
		}
		if taken = append(taken, path); path != standardOutput {
			if err := atomicfile.Check(path); err != nil {
				return err
			}
		}
	}
	return nil
}

func isSameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return filepath.Clean(a) == filepath.Clean(b) || (errA == nil && errB == nil && os.SameFile(first, second))
}

// reserve replaces an earlier run's reports, so that a killed run cannot leave a pass.
func (f *reportFiles) reserve(planned report.Report) {
	for _, file := range f.wanted() {
		if info, err := os.Lstat(file.path); err == nil && info.Mode().IsRegular() && file.path != standardOutput {
			_ = file.write(planned) // The final write reports any trouble.
		}
	}
}

// conclude shows the report, writes every file that it can, and gives the exit status.
func (f *reportFiles) conclude(result report.Report, inUse target.Baseline) error {
	var errs []error
	for _, file := range f.wanted() {
		errs = append(errs, file.write(result))
	}
	errs = append(errs, result.WriteText(f.consoleStream(), takesColour(f.consoleStream())))
	if f.baseline != "" {
		errs = append(errs, f.writeBaseline(result, inUse))
	}
	return cmp.Or[error](errors.Join(errs...), exitStatus(result.ExitStatus()))
}

func (f reportFile) write(result report.Report) error {
	if f.path == standardOutput {
		return f.format(result, os.Stdout)
	}
	var data bytes.Buffer
	if err := f.format(result, &data); err != nil {
		return err
	}
	return atomicfile.Write(f.path, data.Bytes(), 0o666)
}
