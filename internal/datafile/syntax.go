package datafile

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/peerproof/peerproof/internal/text"
)

var (
	openingFence = text.Pattern("^\\s*```\\w* *\n")
	yamlError    = text.Pattern(`^yaml: (?:line (\d+): )?(.*)`)
	jsonStart    = text.Pattern(`^\s*\{\s*"`)
)

// unfenced drops a Markdown fence round the whole file, and keeps the line numbers.
func unfenced(data []byte) []byte {
	opening := openingFence().Find(data[:min(len(data), 100)])
	inside, isClosed := bytes.CutSuffix(bytes.TrimRight(data[len(opening):], " \t\n"), []byte("\n```"))
	if opening == nil || !isClosed {
		return data
	}
	return append(append(bytes.Repeat([]byte("\n"), bytes.Count(opening, []byte("\n"))), inside...), '\n')
}

// withoutComments blanks the comments and the trailing commas that editors allow in JSON.
func withoutComments(data []byte) []byte {
	out, comma := bytes.Clone(data), -1
	for i := 0; i < len(out); i++ {
		switch rest := out[i:]; {
		case bytes.HasPrefix(rest, []byte("//")):
			i += blankThrough(rest, "\n") - 1
		case bytes.HasPrefix(rest, []byte("/*")) && !bytes.Contains(rest, []byte("*/")):
			return out
		case bytes.HasPrefix(rest, []byte("/*")):
			i += blankThrough(rest, "*/") - 1
		case rest[0] == ' ' || rest[0] == '\t' || rest[0] == '\n':
		case rest[0] == ',':
			comma = i
		case rest[0] == '"':
			i, comma = i+stringEnd(rest), -1
		case comma >= 0 && (rest[0] == ']' || rest[0] == '}'):
			out[comma], comma = ' ', -1
		default:
			comma = -1
		}
	}
	return out
}

func stringEnd(data []byte) (i int) {
	for i = 1; i < len(data) && data[i] != '"'; i++ {
		if data[i] == '\\' {
			i++
		}
	}
	return i
}

func blankThrough(data []byte, end string) (size int) {
	size = len(data)
	if at := bytes.Index(data, []byte(end)); at >= 0 {
		size = at + len(end)
	}
	for i, b := range data[:size] {
		if b != '\n' {
			data[i] = ' '
		}
	}
	return size
}

func (f *File) parse(data []byte) (*yaml.Node, error) {
	if json.Valid(data) {
		return f.parseJSON(data)
	}
	plain := withoutComments(data)
	if json.Valid(plain) {
		return f.parseJSON(plain)
	}
	root, err := f.parseYAML(data)
	// YAML's flow style may begin in the same way, so it had its chance.
	if wrong, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(plain, new(struct{}))); ok && err != nil && jsonStart().Match(plain) {
		if strings.Contains(wrong.Error(), "max depth") {
			return nil, err
		}
		return nil, f.errorf(1+bytes.Count(plain[:max(wrong.Offset, 1)-1], []byte("\n")), "not valid JSON: %w", wrong)
	}
	return root, err
}

func (f *File) parseYAML(data []byte) (root *yaml.Node, _ error) {
	if err := f.checkMarks(data); err != nil {
		return nil, err
	}
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF) && root == nil:
			return nil, f.errorf(0, "the file is empty")
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, f.syntaxError(err, data)
		case len(document.Content) == 0 || document.Content[0].Tag == "!!null":
		case root != nil:
			return nil, f.errorf(document.Line, "a second document starts here; a file holds only one")
		default:
			root = document.Content[0]
		}
	}
}

const noBreakSpace = "this line has a no-break space (U+00A0) where YAML needs a plain one; retype it, or put quotes round the text"

// slips are what makes the YAML library complain of something else, often on another line.
var slips = []struct {
	line  *regexp.Regexp
	cause string
}{
	{regexp.MustCompile("^```"), "this line is a Markdown fence; keep only what is between the fences"},
	{regexp.MustCompile(`^ *\t`), "not valid YAML: indent with spaces, not tabs"},
	{regexp.MustCompile(`^[ -]*([\w-]+:)?\x{a0}`), noBreakSpace},
	{regexp.MustCompile(`^ *(//|/\*)`), "a comment in YAML begins with #"},
}

var unquotedVariable = text.Pattern(`[{\[][^"'\n]*\$\{`)

func (f *File) syntaxError(err error, data []byte) error {
	match := yamlError().FindStringSubmatch(err.Error())
	if match == nil {
		return f.errorf(0, "not valid YAML or JSON: %w", err)
	}
	line, _ := strconv.Atoi(match[1])
	line = max(line, 1) // The library leaves out line 1.
	if strings.Contains(match[2], "max depth") {
		return f.errorf(line, "nested more than %d levels deep", MaxDepth)
	}
	// Only lines near the blamed one: further off, the same may be a part of a long text.
	lines := bytes.SplitN(data, []byte("\n"), line+2)
	for _, near := range []int{line, line + 1, line - 1} {
		for _, slip := range slips {
			if near >= 1 && near <= len(lines) && slip.line.Match(lines[near-1]) {
				return f.errorf(near, "%s", slip.cause)
			}
		}
	}
	if strings.Contains(match[2], "did not find expected ','") && unquotedVariable().Match(data) {
		return f.errorf(line, `not valid YAML: inside {...} or [...], a variable needs quotes, as in "${name}"`)
	}
	if strings.HasPrefix(match[2], "mapping values are not allowed") {
		return f.errorf(line, `not valid YAML: put quotes round text that holds ": ", or mend this line's indentation`)
	}
	return f.errorf(line, "not valid YAML or JSON: %s", match[2])
}

var (
	misspaced   = text.Pattern(`^(-|[\w-]+:)?\x{a0}|\x{a0}$`)
	curlyQuoted = text.Pattern(`^(“[^“”]*”|‘[^‘’]*’)$`)
)

// checkTyping refuses what a word processor or a web page does to a file, where YAML would
// quietly take it for a part of the text.
func (f *File) checkTyping(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode && node.Style == 0 && strings.ContainsAny(node.Value, "\u00a0“‘") {
		if misspaced().MatchString(node.Value) {
			return f.errorf(node.Line, noBreakSpace)
		}
		if curlyQuoted().MatchString(node.Value) {
			return f.errorf(node.Line, "%s has curly quotes; use straight ones, round the curly ones if they belong to the text", text.Clip(node.Value, 80))
		}
	}
	for _, child := range node.Content {
		if err := f.checkTyping(child); err != nil {
			return err
		}
	}
	return nil
}
