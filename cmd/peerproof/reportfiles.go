package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/pflag"

	"github.com/peerproof/peerproof/internal/atomicfile"
	"github.com/peerproof/peerproof/suites/report"
)

const standardOutput = "-"

// reportFiles are the flags that ask for a report in a file.
type reportFiles struct{ json, junit string }

type reportFile struct {
	path   string
	format func(report.Report, io.Writer) error
}

func (f *reportFiles) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.json, "json", "", "write the report as JSON to a `FILE`, or to stdout for -")
	flags.StringVar(&f.junit, "junit", "", "write the report as JUnit XML to a `FILE`, or to stdout for -")
}

func (f *reportFiles) wanted() []reportFile {
	return slices.DeleteFunc([]reportFile{
		{f.json, report.Report.WriteJSON},
		{f.junit, report.Report.WriteJUnit},
	}, func(file reportFile) bool { return file.path == "" })
}

// consoleStream leaves stdout to a report that asks for it.
func (f *reportFiles) consoleStream() *os.File {
	if slices.ContainsFunc(f.wanted(), func(file reportFile) bool { return file.path == standardOutput }) {
		return os.Stderr
	}
	return os.Stdout
}

// check refuses, before the run, a report that cannot be written or would replace an input.
func (f *reportFiles) check(inputs ...string) error {
	taken := slices.Clone(inputs)
	for _, file := range f.wanted() {
		if slices.ContainsFunc(taken, func(other string) bool { return isSameFile(file.path, other) }) {
			return fmt.Errorf("%s is named twice; a report needs a file of its own", file.path)
		}
		if taken = append(taken, file.path); file.path != standardOutput {
			if err := atomicfile.Check(file.path); err != nil {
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

func (f *reportFiles) write(result report.Report) error {
	var errs []error
	for _, file := range f.wanted() {
		errs = append(errs, file.write(result))
	}
	return errors.Join(errs...)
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
