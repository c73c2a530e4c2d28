package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/peerproof/peerproof/spec"
	"github.com/peerproof/peerproof/suites/report"
)

const introduction = `# Compatibility

<!-- Generated from real runs by "make compatibility". -->

Each program was run on Linux x86-64 with its target file under ` + "`interop/`" + `, in a network namespace with only loopback,
and without ` + "`--slow`" + `. A deviation is a rule that the program does not keep. Many are our judgement of what is safe (should), and
a program may never have promised a rule at all. ` + "`make compatibility`" + ` installs the programs, after which each command below
shows its deviation.
`

var cell = strings.NewReplacer("|", `\|`, "<", "&lt;", "\n", " ")

func page(runs []run) string {
	var out strings.Builder
	out.WriteString(introduction)
	for _, role := range spec.Roles() {
		fmt.Fprintf(&out, "\n## %s\n\n| Program | Pass | Must broken | Should broken | Not applicable |\n|---|---|---|---|---|\n", role)
		var details strings.Builder
		for _, r := range runs {
			results := slices.DeleteFunc(slices.Clone(r.report.Results), func(result report.Result) bool { return result.Role != role })
			if len(results) > 0 {
				writeCounts(&out, r.name, results)
				writeDeviations(&details, r, results)
			}
		}
		out.WriteString(details.String())
	}
	return out.String()
}

func writeCounts(out *strings.Builder, name string, results []report.Result) {
	broken := map[spec.Level]int{}
	for _, result := range results {
		if result.Verdict == report.Known {
			broken[result.Level]++
		}
	}
	all := report.Report{Results: results}
	fmt.Fprintf(out, "| %s | %d | %d | %d | %d |\n", name, all.Count(report.Pass), broken[spec.Must], broken[spec.Should], all.Count(report.NotApplicable))
}

func writeDeviations(out *strings.Builder, r run, results []report.Result) {
	heading := fmt.Sprintf("\n### %s as %s\n\n| Rule | Level | What was seen | Command |\n|---|---|---|---|\n", r.name, results[0].Role)
	for _, result := range results {
		if result.Verdict == report.Known {
			name := strings.TrimPrefix(result.Rule, string(result.Role)+"/")
			fmt.Fprintf(out, "%s| `%s` | %s | %s | `bin/peerproof run --target %s --rule %[2]s` |\n", heading, name, result.Level, cell.Replace(result.Reason), r.file)
			heading = ""
		}
	}
}
