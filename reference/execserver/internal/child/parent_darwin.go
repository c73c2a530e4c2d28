package child

import "syscall"

// dieWithParent has no counterpart on macOS.
func dieWithParent(*syscall.SysProcAttr) {}
