package main

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/peerproof/peerproof/internal/text"
	"github.com/peerproof/peerproof/spec"
	"github.com/peerproof/peerproof/suites"
	"github.com/peerproof/peerproof/suites/target"
)

// draft writes a commented target file for a program that has been probed. Of the
// program it keeps the command and folder, or the attachment.
func draft(role spec.Role, program target.Program, found suites.Abilities) []byte {
	var out strings.Builder
	line := func(format string, args ...any) { fmt.Fprintf(&out, format+"\n", args...) }
	line("# A Peerproof target. Check it with: peerproof run --target THIS-FILE")
	line("# Relative paths start at this file's folder.")
	line("version: 1\nroles:\n  %s:", role)
	if program.URL == "" {
		line("    command: %s", yamlList(program.Command))
	}
	for _, setting := range [][2]string{
		{"dir", program.Dir}, {"url", program.URL}, {"token-env", program.TokenEnv}, {"token-file", program.TokenFile},
		{"workdir", program.Workdir}, {"collector", program.Collector},
	} {
		if setting[1] != "" {
			line("    %s: %s", setting[0], yamlText(setting[1]))
		}
	}
	draftAbilities(line, "transports", "The transports that answered, preferred first.", found.Transports)
	draftAbilities(line, "features", "The rules of a feature that is left out do not apply. Add it back once it works.", found.Features)
	draftDefaults(line, role, program)
	line(`
# The rules known to be broken, each with its reason.
# baseline: baseline.yaml

# Fail on a broken should-rule too.
# strict: true

# Multiply every timeout, for a slow program or machine.
# time-scale: 2`)
	return []byte(out.String())
}

func draftAbilities(line func(string, ...any), key, comment string, abilities []suites.Ability) {
	if len(abilities) == 0 {
		return
	}
	line("\n    # %s", comment)
	if slices.ContainsFunc(abilities, func(a suites.Ability) bool { return a.Present }) {
		line("    %s:", key)
	} else {
		line("    %s: []  # to add one, remove the brackets", key)
	}
	for _, ability := range abilities {
		marker := "# -"
		if ability.Present {
			marker = "-"
		}
		line("      %s %s  # %s", marker, ability.Name, text.Clip(strings.ReplaceAll(text.Printable(ability.Note), "\n", " "), 160))
	}
}

func draftDefaults(line func(string, ...any), role spec.Role, program target.Program) {
	profile, _ := spec.ProfileOf(role)
	if program.URL == "" {
		line("\n    # The program gets PATH, private folders and the telemetry settings, and nothing else.")
		line("    # env: {NAME: value}\n    # inherit-env: [JAVA_HOME]")
	}
	if program.URL == "" && len(profile.Args) > 0 {
		line("\n    # What is appended to the command for each purpose. These are the defaults.\n    # args:")
		for _, purpose := range slices.Sorted(maps.Keys(profile.Args)) {
			line("    #   %s: %s", purpose, yamlList(profile.Args[purpose]))
		}
	}
	if len(profile.Timings) > 0 {
		line("\n    # The program's own deadlines, which some rules wait out. These are the defaults.\n    # timings:")
		for _, name := range slices.Sorted(maps.Keys(profile.Timings)) {
			line("    #   %s: %gs", name, profile.Timings[name].Seconds())
		}
	}
}

var plainText = regexp.MustCompile(`^(--?\w|[\w./])[\w./=-]*$`)

// yamlText quotes all but the plainest text. Go's escapes are all YAML's too.
func yamlText(s string) string {
	if plainText.MatchString(s) && !strings.EqualFold(s, "null") {
		return s
	}
	return strconv.Quote(s)
}

func yamlList(items []string) string {
	quoted := make([]string, len(items))
	for i, item := range items {
		quoted[i] = yamlText(item)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}
