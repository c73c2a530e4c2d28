package report

import (
	"encoding/xml"
	"fmt"
	"io"
	"strings"

	"github.com/peerproof/peerproof/internal/text"
)

type junitCounts struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
	Skipped  int `xml:"skipped,attr"`
}

type junitFile struct {
	XMLName xml.Name `xml:"testsuites"`
	Name    string   `xml:"name,attr"`
	junitCounts
	Time   string        `xml:"time,attr"`
	Suites []*junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	junitCounts
	Cases []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name      string     `xml:"name,attr"`
	ClassName string     `xml:"classname,attr"`
	Time      string     `xml:"time,attr"`
	Failure   *junitNote `xml:"failure"`
	Error     *junitNote `xml:"error"`
	Skipped   *junitNote `xml:"skipped"`
	Output    string     `xml:"system-out,omitempty"`
}

type junitNote struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// WriteJUnit writes a test suite for each role and a test case for each rule. A
// known or inapplicable rule is skipped; a warning passes, with its finding as
// output, unless the run is strict.
func (r Report) WriteJUnit(w io.Writer) error {
	file := junitFile{Name: "peerproof", Time: fmt.Sprintf("%.3f", r.Seconds)}
	for _, result := range r.Results {
		if len(file.Suites) == 0 || file.Suites[len(file.Suites)-1].Name != string(result.Role) {
			file.Suites = append(file.Suites, &junitSuite{Name: string(result.Role)})
		}
		suite, entry := file.Suites[len(file.Suites)-1], junitCaseOf(result, r.Strict)
		suite.Cases = append(suite.Cases, entry)
		suite.count(entry)
		file.count(entry)
	}
	data, err := xml.MarshalIndent(file, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, data)
	}
	return err
}

func junitCaseOf(result Result, strict bool) junitCase {
	entry := junitCase{
		Name: result.Rule, ClassName: fmt.Sprintf("%s.%s", result.Role, result.Contract), Time: fmt.Sprintf("%.3f", result.Seconds),
	}
	note := func(summary string) *junitNote {
		summary, _, _ = strings.Cut(text.Printable(summary), "\n")
		return &junitNote{Message: string(result.Verdict) + ": " + summary, Text: result.Finding()}
	}
	switch {
	case result.Fails(strict):
		entry.Failure = note(result.Statement)
	case result.Verdict == Error:
		entry.Error = note(result.Message)
	case result.Verdict == Known:
		entry.Skipped = note(result.Reason)
	case result.Verdict == NotApplicable:
		entry.Skipped = note(result.Message)
	case result.Verdict == Warn:
		entry.Output = result.Finding()
	}
	return entry
}

func (c *junitCounts) count(entry junitCase) {
	c.Tests++
	switch {
	case entry.Failure != nil:
		c.Failures++
	case entry.Error != nil:
		c.Errors++
	case entry.Skipped != nil:
		c.Skipped++
	}
}
