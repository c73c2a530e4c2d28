package main

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/peerproof/peerproof/internal/selfexec"
	"github.com/peerproof/peerproof/internal/text"
	"github.com/peerproof/peerproof/spec"
	"github.com/peerproof/peerproof/suites"
	"github.com/peerproof/peerproof/suites/target"
)

// targetFlags choose the target and adjust it.
type targetFlags struct {
	file, baseline            string
	transports, without, skip []string
	strict, slow              bool
	timeScale                 float64
	attach                    attachFlags
	// command is what follows --.
	command []string
}

func (f *targetFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.file, "target", "", "read roles, commands and settings from a `FILE`")
	f.attach.register(flags)
	flags.StringSliceVar(&f.transports, "transport", nil, "use only this transport, by `NAME`")
	flags.StringSliceVar(&f.without, "without", nil, "the target lacks a `FEATURE`, so its rules do not apply")
	flags.StringVar(&f.baseline, "baseline", "", "read the rules known to be broken, with reasons, from a `FILE`")
	flags.BoolVar(&f.strict, "strict", false, "fail on a broken should-rule too")
	flags.BoolVar(&f.slow, "slow", false, "also run the rules that wait out a long timing")
	flags.Float64Var(&f.timeScale, "time-scale", 1, "multiply every timeout by `F`")
	flags.StringSliceVar(&f.skip, "skip", nil, "leave out the rules that match a `GLOB`")
}

func (f *targetFlags) choose(command *cobra.Command, args []string) (target.Target, []spec.Role, error) {
	if dash := command.ArgsLenAtDash(); dash >= 0 {
		if args, f.command = args[:dash], args[dash:]; len(f.command) == 0 {
			return target.Target{}, nil, errors.New("no command follows --")
		}
	}
	roles := named[spec.Role](args)
	for i, role := range roles {
		if err := text.CheckName("role", role, spec.Roles()); err != nil && i > 0 && f.command == nil {
			return target.Target{}, nil, fmt.Errorf("%w (a command goes after --)", err)
		} else if err != nil {
			return target.Target{}, nil, err
		}
	}
	// An unset shell variable must not turn a check of the user's program into one of ours.
	for _, name := range []string{"target", "url", "baseline", "rule", "contract"} {
		if flag := command.Flags().Lookup(name); flag != nil && flag.Changed && strings.Trim(flag.Value.String(), "[]") == "" {
			return target.Target{}, nil, fmt.Errorf("--%s is empty", name)
		}
	}
	chosen, err := f.load(roles)
	if err == nil {
		err = f.adjust(&chosen, roles, command.Flags())
	}
	return chosen, roles, err
}

func (f *targetFlags) load(roles []spec.Role) (target.Target, error) {
	switch {
	case f.command != nil && f.file != "", f.attach.URL != "" && (f.command != nil || f.file != ""):
		return target.Target{}, errors.New("give only one of --target, --url and a command after --")
	case len(f.attach.args()) > 0:
		return f.attach.target(roles)
	case f.command != nil && len(roles) != 1:
		return target.Target{}, fmt.Errorf("name the one role that the command plays, as in: peerproof run %s -- %s ...", spec.Roles()[0], text.Command(f.command[0]))
	case f.command != nil:
		return target.Target{Roles: map[spec.Role]target.Program{roles[0]: {Command: f.command}}}, nil
	case f.file != "":
		return target.Load(f.file)
	default:
		return suites.Reference(selfexec.Executable(), "reference"), nil
	}
}

// adjust lays the flags over what a file says.
func (f *targetFlags) adjust(chosen *target.Target, roles []spec.Role, flags *pflag.FlagSet) (err error) {
	chosen.Skip = append(chosen.Skip, f.skip...)
	if flags.Changed("strict") {
		chosen.Strict = f.strict
	}
	if flags.Changed("slow") {
		chosen.Slow = f.slow
	}
	if flags.Changed("time-scale") {
		if chosen.TimeScale = f.timeScale; f.timeScale == 0 {
			return errors.New("--time-scale must be more than zero")
		}
	}
	if f.baseline != "" {
		if chosen.Baseline, err = target.LoadBaseline(f.baseline); err != nil {
			return err
		}
	}
	if len(roles) == 0 {
		roles = slices.Collect(maps.Keys(chosen.Roles))
	}
	return f.adjustPrograms(chosen.Roles, roles)
}

// adjustPrograms gives each role the names that are its own. Every name must be some role's.
func (f *targetFlags) adjustPrograms(programs map[spec.Role]target.Program, roles []spec.Role) error {
	var features []spec.Feature
	var transports []spec.Transport
	for _, role := range roles {
		profile, _ := spec.ProfileOf(role)
		features, transports = append(features, profile.Features...), append(transports, profile.Transports...)
		if program, present := programs[role]; present {
			program.Without = append(program.Without, among(f.without, profile.Features)...)
			if own := among(f.transports, profile.Transports); len(own) > 0 {
				program.Transports = own
			}
			programs[role] = program
		}
	}
	return errors.Join(checkNames("feature", f.without, features), checkNames("transport", f.transports, transports))
}

func among[T ~string](names []string, known []T) []T {
	return slices.DeleteFunc(named[T](names), func(name T) bool { return !slices.Contains(known, name) })
}

func checkNames[T ~string](kind string, names []string, known []T) error {
	for _, name := range named[T](names) {
		if err := text.CheckName(kind, name, slices.Compact(slices.Sorted(slices.Values(known)))); err != nil {
			return err
		}
	}
	return nil
}

// rerun repeats just the flags that can change what a rule's case sees.
func (f *targetFlags) rerun(rule spec.Rule) string {
	profile, _ := spec.ProfileOf(rule.Role())
	argv := []string{invokedAs(), "run", string(rule.Role()), "--rule", rule.ID}
	add := func(flag, value string) {
		if value != "" {
			argv = append(argv, flag, value)
		}
	}
	add("--target", f.file)
	argv = append(argv, f.attach.args()...)
	add("--transport", text.Join(among(f.transports, profile.Transports), ","))
	add("--without", text.Join(among(f.without, profile.Features), ","))
	if f.timeScale != 1 {
		add("--time-scale", strconv.FormatFloat(f.timeScale, 'g', -1, 64))
	}
	if f.slow {
		argv = append(argv, "--slow")
	}
	if f.command != nil {
		argv = append(append(argv, "--"), f.command...)
	}
	return text.Command(argv...)
}

// invokedAs keeps a relative path such as bin/peerproof, which is not on PATH. An
// absolute one is usually a temporary file of `go run`.
func invokedAs() string {
	if filepath.IsAbs(os.Args[0]) {
		return "peerproof"
	}
	return os.Args[0]
}
