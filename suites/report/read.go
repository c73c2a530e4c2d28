package report

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/peerproof/peerproof/internal/text"
	"github.com/peerproof/peerproof/spec"
)

// The limits on a report that is read.
const (
	maxReportBytes = 512 << 20
	maxResults     = 10_000
)

// Load reads the JSON report in a file. An error names the file and the cause.
func Load(path string) (Report, error) {
	file, err := os.Open(path)
	if err != nil {
		return Report{}, err
	}
	defer file.Close()
	report, err := Read(file)
	if err != nil {
		return Report{}, fmt.Errorf("%s: %w", path, err)
	}
	return report, nil
}

// Read reads a JSON report of this version or an earlier one, in UTF-8 or UTF-16. It
// ignores the fields that it does not know, and refuses more than 512 MiB or 10,000 results.
func Read(r io.Reader) (Report, error) { return readAtMost(r, maxReportBytes) }

func readAtMost(r io.Reader, limit int) (Report, error) {
	data, err := io.ReadAll(io.LimitReader(r, int64(limit)+1))
	if err != nil {
		return Report{}, err
	}
	if len(data) > limit {
		return Report{}, fmt.Errorf("the report is larger than %d MiB", limit>>20)
	}
	if data, err = toUTF8(data); err != nil {
		return Report{}, err
	}
	if err := checkOutline(data); err != nil {
		return Report{}, err
	}
	var report Report
	if err := json.Unmarshal(data, &report); err != nil {
		return Report{}, describeJSON(err, data)
	}
	return report, report.validate()
}

// toUTF8 undoes what a shell's redirection adds. JSON starts with an ASCII character,
// whose zero half tells UTF-16 even with no mark.
func toUTF8(data []byte) ([]byte, error) {
	fallback := unicode.UTF8
	switch bytes.IndexByte(data[:min(2, len(data))], 0) {
	case 0:
		fallback = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	case 1:
		fallback = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	}
	data, _, err := transform.Bytes(unicode.BOMOverride(fallback.NewDecoder()), data)
	return bytes.TrimLeft(data, "\ufeff"), err
}

// checkOutline goes first, since a later version may give a field another type.
func checkOutline(data []byte) error {
	switch start := bytes.TrimSpace(data); {
	case len(start) == 0:
		return errors.New("the file is empty")
	case start[0] != '{':
		return fmt.Errorf("this is not a report made with --json; it starts with %q", text.Clip(start, 20))
	}
	var outline struct {
		Version *int        `json:"version"`
		Results *[]struct{} `json:"results"`
	}
	err := json.Unmarshal(data, &outline)
	switch version := outline.Version; {
	case version != nil && *version > Version:
		return fmt.Errorf("the report has version %d, and the newest that this Peerproof reads is %d", *version, Version)
	case err != nil:
		return describeJSON(err, data)
	case version == nil || *version < 1 || outline.Results == nil:
		return errors.New(`this is not a report made with --json, which has a "version" of 1 or more and "results"`)
	case len(*outline.Results) > maxResults:
		return fmt.Errorf("the report has more than %d results", maxResults)
	}
	return nil
}

func describeJSON(err error, data []byte) error {
	lineAt := func(offset int64) int { return 1 + bytes.Count(data[:min(int(offset), len(data))], []byte("\n")) }
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		if syntax.Error() == "unexpected end of JSON input" {
			return fmt.Errorf("the report is cut short at line %d", lineAt(syntax.Offset))
		}
		return fmt.Errorf("line %d is not valid JSON: %w", lineAt(syntax.Offset), err)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("line %d: %s cannot be a JSON %s", lineAt(wrong.Offset), wrong.Field, wrong.Value)
	}
	if wrong, ok := errors.AsType[*time.ParseError](err); ok {
		return fmt.Errorf("started is %q, not a time such as 2026-01-02T03:04:05Z", text.Clip(wrong.Value, 60))
	}
	return err
}

// The catalogue is not asked, since another Peerproof may know other rules.
var ruleID = text.Pattern(`^[\w.-]{1,100}/[\w.-]{1,100}/[\w.-]{1,200}$`)

func (r Report) validate() error {
	seen := map[string]bool{}
	for i, result := range r.Results {
		rule := spec.Rule{ID: result.Rule}
		switch {
		case !ruleID().MatchString(rule.ID):
			return fmt.Errorf("result %d: the rule %q is not ROLE/CONTRACT/name", i+1, text.Clip(rule.ID, 100))
		case seen[rule.ID]:
			return fmt.Errorf("%s has two results", rule.ID)
		case result.Role != rule.Role() || result.Contract != rule.Contract():
			return fmt.Errorf("%s: the role and the contract must be those in the rule's id", rule.ID)
		case !slices.Contains(verdicts, result.Verdict):
			return fmt.Errorf("%s: %w", rule.ID, text.CheckName("verdict", result.Verdict, verdicts))
		}
		seen[rule.ID] = true
	}
	if r.Part != nil {
		return r.checkAsPart()
	}
	return nil
}
