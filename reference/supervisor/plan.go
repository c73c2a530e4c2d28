package supervisor

import (
	"slices"
	"strconv"
)

// host is what a launch depends on besides the server.
type host struct {
	// system is a value of [runtime.GOOS].
	system string
	// owner is the pid whose death ends the server.
	owner int
	// supervisor is a command that runs [Main].
	supervisor []string
}

// launch is how to start a server.
type launch struct {
	argv []string
	// supervised means that argv is a supervisor. It must be started detached, in a
	// session of its own, so that what kills the owner's group leaves it to clean up.
	supervised bool
}

// plan says how to start the server. It has no effects and reads no state.
func plan(on host, server []string, options Options) launch {
	if on.system == "windows" {
		return launch{argv: slices.Clone(server)}
	}
	options = options.withDefaults()
	flags := []string{
		"--owner=" + strconv.Itoa(on.owner),
		"--lifetime=" + string(options.Lifetime),
		"--drain=" + options.Graces.Drain.String(),
		"--term-grace=" + options.Graces.Term.String(),
		"--reap-grace=" + options.Graces.Reap.String(),
	}
	if options.NoOwnerDrain {
		flags = append(flags, "--no-owner-drain")
	}
	return launch{argv: slices.Concat(on.supervisor, flags, []string{"--"}, server), supervised: true}
}
