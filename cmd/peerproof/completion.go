package main

import (
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/peerproof/peerproof/internal/buildinfo"
	"github.com/peerproof/peerproof/internal/text"
	"github.com/peerproof/peerproof/spec"
)

// finishRoot adds --version, the examples and completion to a root that has its commands.
func finishRoot(root *cobra.Command) {
	root.Version = buildinfo.Version()
	root.SetVersionTemplate("peerproof {{.Version}}\n")
	root.Example = `  peerproof run exec-server -- codex exec-server     check a program
  peerproof run --target target.yaml --html r.html   check what a file describes, and write a page
  peerproof rules privacy                            list some of the rules
  source <(peerproof completion bash)                complete commands, roles and rule ids`
	for _, command := range root.Commands() {
		if strings.Contains(command.Use, "ROLE") && command.ValidArgsFunction == nil {
			command.ValidArgsFunction = completeRoles
		}
		for flag, choices := range map[string]func(profile spec.Profile) []string{
			"rule": ruleIDs, "skip": ruleIDs,
			"contract":  func(spec.Profile) []string { return plain(spec.Contracts()) },
			"without":   func(profile spec.Profile) []string { return plain(profile.Features) },
			"transport": func(profile spec.Profile) []string { return plain(profile.Transports) },
		} {
			_ = command.RegisterFlagCompletionFunc(flag, completeFromRoles(choices)) // It fails for a command with no such flag.
		}
	}
}

func completeRoles(_ *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	// Cobra parses the line with a -- of its own, so only the words tell of the user's.
	if slices.Contains(os.Args[:len(os.Args)-1], "--") {
		return nil, cobra.ShellCompDirectiveDefault
	}
	return slices.DeleteFunc(plain(spec.Roles()), func(role string) bool {
		return slices.Contains(args, role) || !strings.HasPrefix(role, typed)
	}), cobra.ShellCompDirectiveNoFileComp
}

// completeFromRoles offers the choices of the roles named so far, or of all, for the last
// item of a list with commas.
func completeFromRoles(choices func(spec.Profile) []string) cobra.CompletionFunc {
	return func(_ *cobra.Command, roles []string, typed string) ([]string, cobra.ShellCompDirective) {
		earlier := typed[:strings.LastIndexByte(typed, ',')+1]
		var offers []string
		for _, profile := range spec.Profiles() {
			if len(roles) > 0 && !slices.Contains(roles, string(profile.Role)) {
				continue
			}
			for _, choice := range choices(profile) {
				if offer := earlier + choice; strings.HasPrefix(offer, typed) && !slices.Contains(offers, offer) {
					offers = append(offers, offer)
				}
			}
		}
		return offers, cobra.ShellCompDirectiveNoFileComp
	}
}

func ruleIDs(profile spec.Profile) []string {
	return slices.DeleteFunc(spec.IDs(), func(id string) bool { return spec.Rule{ID: id}.Role() != profile.Role })
}

func plain[T ~string](names []T) []string { return strings.Fields(text.Join(names, " ")) }
