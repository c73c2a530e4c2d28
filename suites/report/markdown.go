package report

import (
	"fmt"
	"html"
	"io"
	"strings"

	"github.com/peerproof/peerproof/internal/text"
)

// GitHub refuses a job summary of more than 1 MiB.
const (
	maxMarkdownBytes = 900 << 10
	maxFindingBytes  = 16 << 10
)

// WriteMarkdown writes a summary for a CI job's page: the verdicts by role and
// contract, and each finding folded under its name.
func (r Report) WriteMarkdown(w io.Writer) error {
	var out strings.Builder
	headline, _ := r.headline()
	fmt.Fprintf(&out, "## Peerproof: %s\n\n%s\n", strings.ToLower(headline), strings.ReplaceAll(r.summary(false), "\n", "\n\n"))
	r.writeTable(&out)
	findings := r.findings()
	for i, group := range findings {
		if out.Len() > maxMarkdownBytes {
			fmt.Fprintf(&out, "\nThis summary leaves out %s.\n", text.Count(len(findings)-i, "more finding"))
			break
		}
		lead, subject := leadOf(group)
		body := strings.ReplaceAll("\n"+strings.TrimSuffix(lead.details(), "\n"), "\n"+indent, "\n")
		body = text.Clip(body, maxFindingBytes)
		fence := fenceFor(body, "```")
		fmt.Fprintf(&out, "\n<details><summary><b>%s</b> <code>%s</code></summary>\n\n%stext%s\n%[3]s\n\n</details>\n",
			lead.Verdict.Label(), html.EscapeString(oneLine(subject)), fence, body)
	}
	_, err := io.WriteString(w, out.String())
	return err
}

func (r Report) writeTable(out *strings.Builder) {
	columns := r.tallies()
	if columns == nil {
		return
	}
	out.WriteString("\n| Role | Contract |")
	for _, column := range columns {
		fmt.Fprintf(out, " %s |", column.Verdict)
	}
	out.WriteString("\n|---|---|" + strings.Repeat("--:|", len(columns)) + "\n")
	for _, row := range r.cells() {
		fmt.Fprintf(out, "| %s | %s |", codeSpan(string(row.Role)), codeSpan(string(row.Contract)))
		for _, column := range columns {
			fmt.Fprintf(out, " %d |", row.Count(column.Verdict))
		}
		out.WriteString("\n")
	}
}

// fenceFor lengthens a fence until the text cannot close it.
func fenceFor(s, fence string) string {
	for strings.Contains(s, fence) {
		fence += fence
	}
	return fence
}

func oneLine(s string) string { return strings.ReplaceAll(text.Printable(s), "\n", " ") }

// codeSpan suits a cell of a table.
func codeSpan(s string) string {
	return "`" + strings.NewReplacer("`", "'", "|", `\|`).Replace(oneLine(s)) + "`"
}
