package main

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/peerproof/peerproof/internal/text"
	"github.com/peerproof/peerproof/spec"
)

func newRulesCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:   "rules [GLOB]",
		Short: "List the rules",
		Example: `  peerproof rules privacy
  peerproof rules --json 'exec-server/*/tty-*'`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeFromRoles(ruleIDs),
		RunE: func(command *cobra.Command, args []string) error {
			rules, err := spec.Matching(append(args, "*")[0])
			if err != nil {
				return err
			}
			if !asJSON {
				return listRules(command.OutOrStdout(), rules)
			}
			encoder := json.NewEncoder(command.OutOrStdout())
			encoder.SetIndent("", "  ")
			encoder.SetEscapeHTML(false)
			return encoder.Encode(rules)
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "write an array of id, level, features, statement and basis")
	return command
}

func listRules(w io.Writer, rules []spec.Rule) error {
	var out strings.Builder
	for _, rule := range rules {
		needs := ""
		if len(rule.Features) > 0 {
			needs = "  (needs " + text.Join(rule.Features, ", ") + ")"
		}
		fmt.Fprintf(&out, "%-6s %s%s\n       %s\n", rule.Level, rule.ID, needs, rule.Statement)
		if len(rules) == 1 {
			fmt.Fprintf(&out, "       Basis: %s\n", rule.Basis)
		}
	}
	_, err := io.WriteString(w, out.String())
	return err
}
