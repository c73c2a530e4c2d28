package main

import (
	"errors"
	"fmt"

	"github.com/spf13/pflag"

	"github.com/peerproof/peerproof/spec"
	"github.com/peerproof/peerproof/suites/target"
)

// attachFlags describe a program that is already up. None takes the token itself,
// which would show in the process list and in shell history.
type attachFlags struct{ target.Program }

type stringFlag struct {
	name  string
	value *string
	usage string
}

func (f *attachFlags) table() []stringFlag {
	return []stringFlag{
		{"url", &f.URL, "attach to a server that is already up at this `URL`"},
		{"token-env", &f.TokenEnv, "with --url: send the bearer token that this `VARIABLE` holds"},
		{"token-file", &f.TokenFile, "with --url: send the bearer token that this `FILE` holds"},
		{"workdir", &f.Workdir, "with --url: work below this `FOLDER` on the server's side (default /tmp)"},
		{"collector", &f.Collector, "with --url: receive the server's telemetry at `HOST:PORT`"},
	}
}

func (f *attachFlags) register(flags *pflag.FlagSet) {
	for _, flag := range f.table() {
		flags.StringVar(flag.value, flag.name, "", flag.usage)
	}
}

// args are the flags that were given.
func (f *attachFlags) args() (args []string) {
	for _, flag := range f.table() {
		if *flag.value != "" {
			args = append(args, "--"+flag.name, *flag.value)
		}
	}
	return args
}

func (f *attachFlags) target(roles []spec.Role) (target.Target, error) {
	if f.URL == "" {
		return target.Target{}, fmt.Errorf("%s goes with --url", f.args()[0])
	}
	if len(roles) != 1 {
		return target.Target{}, errors.New("name the one role that the server at --url plays, as in: peerproof run exec-server --url ws://127.0.0.1:9000")
	}
	program := f.Program
	err := program.ReadToken()
	return target.Target{Roles: map[spec.Role]target.Program{roles[0]: program}}, err
}
