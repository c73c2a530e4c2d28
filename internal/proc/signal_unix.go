//go:build unix

package proc

import "syscall"

// SIGUSR2 is for code that must also compile on Windows.
const SIGUSR2 = syscall.SIGUSR2
