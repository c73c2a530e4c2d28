package proc

import "syscall"

// SIGUSR2 cannot be sent on Windows.
const SIGUSR2 = syscall.Signal(-1)
