package engine

import (
	"slices"

	seccomp "github.com/elastic/go-seccomp-bpf"
	"github.com/elastic/go-seccomp-bpf/arch"
)

// confine is a second fence. The first is that the engine is given no function that
// reaches a file, the network or a process, so a kernel with no seccomp is no error.
func confine() {
	native, err := arch.GetInfo("")
	if err != nil {
		return
	}
	denied := slices.DeleteFunc([]string{
		"open", "openat", "openat2", "creat", "truncate", "unlink", "unlinkat", "rename", "renameat", "renameat2",
		"mkdir", "mkdirat", "rmdir", "link", "linkat", "symlink", "symlinkat", "chmod", "fchmodat",
		"socket", "connect", "io_uring_setup", "execve", "execveat", "fork", "vfork", "kill", "ptrace", "process_vm_writev",
	}, func(name string) bool {
		_, exists := native.SyscallNames[name]
		return !exists
	})
	_ = seccomp.LoadFilter(seccomp.Filter{NoNewPrivs: true, Flag: seccomp.FilterFlagTSync, Policy: seccomp.Policy{
		DefaultAction: seccomp.ActionAllow,
		Syscalls:      []seccomp.SyscallGroup{{Action: seccomp.ActionErrno, Names: denied}},
	}})
}
