// Package selfexec lets any executable that links this module, a user's test
// binary included, act as its own helper programs with no install step.
package selfexec

import "os"

// The marker is an argument, not a variable, so that children do not inherit it.
const marker = "--peerproof-helper="

// Register runs main and exits if this process was started as the named helper.
// Call it from an init function.
func Register(name string, main func(args []string) int) {
	if len(os.Args) > 1 && os.Args[1] == marker+name {
		os.Exit(main(os.Args[2:]))
	}
}

// Argv is the command that starts the named helper.
func Argv(name string, args ...string) []string {
	return append([]string{Executable(), marker + name}, args...)
}

// Executable is the path of the running program.
func Executable() string {
	if path, err := os.Executable(); err == nil {
		return path
	}
	return os.Args[0]
}
