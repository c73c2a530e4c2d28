package supervisor

import (
	"slices"
	"strconv"
)

// Host is what a launch depends on besides the server.
type Host struct {
	// OS is a value of [runtime.GOOS].
	OS string
	// Owner is the pid whose death ends the server.
	Owner int
	// Supervisor is a command that runs [Main], such as peerproof reference supervise.
	Supervisor []string
}

// Launch is how to start a server.
type Launch struct {
	Argv []string
	// Supervised means that Argv is a supervisor. It must be started detached, in a
	// session of its own, so that what kills the owner's group leaves it to clean up.
	Supervised bool
}

// Plan says how to start the server. It has no effects and reads no state.
func Plan(host Host, server []string, options Options) Launch {
	if host.OS == "windows" {
		return Launch{Argv: slices.Clone(server)}
	}
	options = options.withDefaults()
	flags := []string{
		"--owner=" + strconv.Itoa(host.Owner),
		"--lifetime=" + string(options.Lifetime),
		"--drain=" + options.Graces.Drain.String(),
		"--term-grace=" + options.Graces.Term.String(),
		"--reap-grace=" + options.Graces.Reap.String(),
	}
	if options.NoOwnerDrain {
		flags = append(flags, "--no-owner-drain")
	}
	return Launch{Argv: slices.Concat(host.Supervisor, flags, []string{"--"}, server), Supervised: true}
}
